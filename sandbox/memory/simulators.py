"""Calls a simulator that speaks HTTP, with the SDK's own serializer and parser but no socket.

What those two make of an input is remembered. Pickles serve as keys, and give each caller a copy.
"""

import pickle
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qs

from botocore.awsrequest import HeadersDict
from botocore.exceptions import ClientError, ConnectionClosedError
from botocore.model import OperationModel
from botocore.parsers import create_parser
from botocore.serialize import create_serializer
from botocore.utils import percent_encode_sequence

from sandbox.memory.client import REMEMBERED, SdkCall, SdkReply, Service
from sandbox.services.server import Handle, HangUp, Request


def without_a_socket(handle: Handle) -> Service:
    def answer(call: SdkCall) -> SdkReply:
        request = _request(call.model, pickle.dumps(call.params), call.access_key, call.region)
        try:
            response = handle(request)
        except HangUp:
            service = call.model.service_model.service_name
            raise ConnectionClosedError(endpoint_url=service) from None
        received = {
            "status_code": response.status,
            "headers": dict(response.headers),
            "body": response.body,
        }
        added: SdkReply = {}
        call.emit("before-parse", response_dict=received, customized_response_dict=added)
        reply = pickle.loads(_parse(call.model, pickle.dumps(received)))
        if response.status >= 300:
            raise ClientError(reply, call.model.name)
        return {**reply, **added}

    return answer


@lru_cache(REMEMBERED)
def _request(model: OperationModel, pickled_params: bytes, access_key: str, region: str) -> Request:
    service = model.service_model
    serializer = create_serializer(service.protocol, include_validation=False)
    sent = serializer.serialize_to_request(pickle.loads(pickled_params), model)
    # The simulators read the caller and the region from here, and check no signature.
    scope = f"{access_key}/20260101/{region}/{service.signing_name}/aws4_request"
    headers = {name.lower(): value for name, value in sent["headers"].items()}
    headers["authorization"] = f"AWS4-HMAC-SHA256 Credential={scope}"
    query = parse_qs(percent_encode_sequence(sent["query_string"] or {}), keep_blank_values=True)
    return Request(sent["method"], sent["url_path"], query, headers, sent["body"])


@lru_cache(REMEMBERED)
def _parse(model: OperationModel, pickled_response: bytes) -> bytes:
    received = pickle.loads(pickled_response)
    received["headers"] = HeadersDict(received["headers"])
    parser: Any = create_parser(model.service_model.protocol)
    return pickle.dumps(parser.parse(received, model.output_shape))
