"""A record of any kind with every field filled in, made from its type alone."""

import msgspec
from msgspec import inspect

_SCALARS = {
    inspect.BoolType: True,
    inspect.IntType: 1,
    inspect.FloatType: 1.5,
    inspect.StrType: "arn:aws:eks:us-east-1:0:cluster/text",  # A run's key is made from one.
    inspect.BytesType: "Ynl0ZXM=",
    inspect.DateType: "2026-03-02",
    inspect.DateTimeType: "2026-03-02T09:00:00Z",
    inspect.TimeDeltaType: "PT60S",
}


def sample_of(kind):
    return msgspec.convert(_value(inspect.type_info(kind)), kind)


def _value(info):
    match info:
        case inspect.DataclassType() | inspect.StructType(array_like=False):
            return {field.encode_name: _value(field.type) for field in info.fields}
        case inspect.NamedTupleType() | inspect.StructType():
            return [_value(field.type) for field in info.fields]
        case inspect.UnionType():
            return _value(next(t for t in info.types if not isinstance(t, inspect.NoneType)))
        case inspect.DictType():
            return {_value(info.key_type): _value(info.value_type)}
        case inspect.TupleType():
            return [_value(each) for each in info.item_types]
        case inspect.CollectionType(item_type=inspect.EnumType(cls=enum)):
            return [member.value for member in enum]
        case inspect.CollectionType():
            return [_value(info.item_type)]
        case inspect.EnumType():
            return next(iter(info.cls)).value
    return _SCALARS[type(info)]
