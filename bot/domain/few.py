"""A long list of names, cut down to what is shown of it, so that it is small enough to store."""

from collections.abc import Iterable

from msgspec import Struct

_KEPT = 3


class Few(Struct, frozen=True):
    first: tuple[str, ...] = ()
    more: int = 0

    @classmethod
    def of(cls, names: Iterable[str]) -> "Few":
        listed = tuple(names)
        return cls(listed[:_KEPT], len(listed[_KEPT:]))
