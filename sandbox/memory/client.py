"""A stand-in for an SDK client, which hands each call to a service in this process.

It validates, pages and retries as the SDK does. It leaves out what takes the SDK's time: resolving
endpoints, signing, HTTP, the pauses between attempts, and validating the same call twice.
"""

import pickle
from collections.abc import Callable
from functools import cache, lru_cache, partial
from types import SimpleNamespace
from typing import Any

from botocore import xform_name
from botocore.exceptions import ClientError, ConnectionClosedError
from botocore.hooks import BaseEventHooks
from botocore.model import OperationModel, ServiceModel
from botocore.paginate import Paginator
from botocore.validate import validate_parameters
from msgspec import Struct
from msgspec.structs import replace

from sandbox.session import MODELS

SdkReply = dict[str, Any]

REMEMBERED = 8192  # Each poll repeats the calls of the last, some thousands for a large fleet.
_RETRIED = (429, 500, 502, 503, 504)


class SdkCall(Struct, frozen=True):
    model: OperationModel
    params: dict[str, Any]
    region: str
    access_key: str
    events: BaseEventHooks
    attempt: int = 1

    def emit(self, event: str, **details: Any) -> None:
        """Runs the hooks that were registered with the SDK for this event."""
        self.events.emit(f"{event}.{_event_subject(self.model)}", **details)

    def refused(self, code: str, message: str, **details: Any) -> ClientError:
        error: Any = {"Error": {"Code": code, "Message": message}, **details}
        return ClientError(error | {"ResponseMetadata": {"HTTPStatusCode": 400}}, self.model.name)


Service = Callable[[SdkCall], SdkReply]


def by_method(service: object) -> Service:
    """For a service that has a method for each operation, named as the SDK names it."""

    def answer(call: SdkCall) -> SdkReply:
        if not (method := getattr(service, xform_name(call.model.name), None)):
            raise NotImplementedError(f"{call.model.name} is not simulated in memory")
        reply: SdkReply = method(call)
        return reply

    return answer


class DirectClient:
    def __init__(
        self,
        name: str,
        service: Service,
        region: str,
        access_key: str,
        attempts: int,
        events: BaseEventHooks,
    ) -> None:
        self.meta = SimpleNamespace(events=events, region_name=region)
        self._name, self._service = name, service
        self._access_key, self._attempts = access_key, attempts

    def __getattr__(self, method: str) -> Callable[..., SdkReply]:
        if not (model := _operations(self._name).get(method)):
            raise AttributeError(f"the in-memory {self._name} client has no {method}")
        return partial(self._call, model)

    def get_paginator(self, method: str) -> "Paginator[Any]":
        model = _operations(self._name)[method]
        paging = MODELS.load_service_model(self._name, "paginators-1")["pagination"]
        return Paginator(getattr(self, method), paging[model.name], model)

    def send(self, call: SdkCall) -> SdkReply:
        """One attempt. Tests patch this where they would otherwise patch an HTTP connection."""
        return self._service(call)

    def _call(self, model: OperationModel, /, **params: Any) -> SdkReply:
        call = SdkCall(model, params, self.meta.region_name, self._access_key, self.meta.events)
        context: dict[str, Any] = {}
        call.emit("before-parameter-build", params=params, model=model, context=context)
        _validate(model, pickle.dumps(params))
        reply = self._send_with_retries(call)
        call.emit("after-call", parsed=reply, model=model, context=context)
        return reply

    def _send_with_retries(self, call: SdkCall) -> SdkReply:
        while True:
            try:
                return self.send(call)
            except ConnectionClosedError:
                if call.attempt == self._attempts:
                    raise
            except ClientError as error:
                metadata = error.response["ResponseMetadata"]
                metadata["RetryAttempts"] = call.attempt - 1
                if call.attempt == self._attempts or metadata["HTTPStatusCode"] not in _RETRIED:
                    raise
            call = replace(call, attempt=call.attempt + 1)


@lru_cache(REMEMBERED)
def _validate(model: OperationModel, pickled_params: bytes) -> None:
    if model.input_shape:
        validate_parameters(pickle.loads(pickled_params), model.input_shape)


@cache
def _event_subject(model: OperationModel) -> str:
    return f"{model.service_model.service_id.hyphenize()}.{model.name}"


@cache
def _operations(name: str) -> dict[str, OperationModel]:
    model = ServiceModel(MODELS.load_service_model(name, "service-2"), name)
    return {xform_name(each): model.operation_model(each) for each in model.operation_names}
