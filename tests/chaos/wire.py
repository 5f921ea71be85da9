"""The place where every request leaves a function, and so where a fault can meet it."""

import re
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace
from unittest.mock import patch
from urllib.parse import unquote, urlsplit

from botocore.exceptions import ClientError, ConnectionClosedError
from botocore.httpsession import URLLib3Session
from msgspec import Struct
from slack_sdk import WebClient, WebhookClient

from bot.adapters.github.transport import Transport
from sandbox.memory.client import DirectClient
from sandbox.services.eks.protocol import ROUTES
from sandbox.services.github.operations import route


class Call(Struct, frozen=True):
    service: str
    operation: str
    resent: bool = False  # By the SDK itself.
    params: dict | None = None  # Only from the in-memory clients, as is the key.
    access_key: str = ""
    region: str = ""


def tapped(carry, clock):
    """Passes each request to `carry(call, send)`, and leaves nothing to threads or real time."""
    aws, direct, web, hook, git = (
        URLLib3Session.send,
        DirectClient.send,
        WebClient._perform_urllib_http_request_internal,
        WebhookClient._perform_http_request,
        Transport._exchange,
    )

    def to_aws(session, request):
        return carry(_aws_call(request), lambda: aws(session, request))

    def to_memory(client, sent):
        service = sent.model.service_model.signing_name
        details = (sent.params, sent.access_key, sent.region)
        call = Call(service, sent.model.name, sent.attempt > 1, *details)
        return carry(call, lambda: direct(client, sent))

    def to_slack(client, url, request):
        return carry(Call("slack", url.rpartition("/")[2]), lambda: web(client, url, request))

    def to_presser(client, **request):
        return carry(Call("slack", "response_url"), lambda: hook(client, **request))

    def to_github(transport, method, url, *rest):
        operation, _ = route(method, unquote(urlsplit(url).path))
        return carry(Call("github", operation), lambda: git(transport, method, url, *rest))

    stack = ExitStack()
    for replacement in (
        patch.object(URLLib3Session, "send", to_aws),
        patch.object(DirectClient, "send", to_memory),
        patch.object(WebClient, "_perform_urllib_http_request_internal", to_slack),
        patch.object(WebhookClient, "_perform_http_request", to_presser),
        patch.object(Transport, "_exchange", to_github),
        patch.object(ThreadPoolExecutor, "submit", _at_once),
        patch("botocore.endpoint.time", SimpleNamespace(sleep=lambda _: clock.advance(1))),
    ):
        stack.enter_context(replacement)
    return stack


def failure(call, kind):
    """What the SDK raises for one attempt at DynamoDB or SQS. It tries each of these again."""
    if kind in ("lose-reply", "hang-up"):
        return ConnectionClosedError(endpoint_url=call.service)
    status, code = (429, "ThrottlingException") if kind == "throttle" else (500, "InternalError")
    error = {"Code": code, "Message": "injected"}
    return ClientError(
        {"Error": error, "ResponseMetadata": {"HTTPStatusCode": status}}, call.operation
    )


def _aws_call(request):
    def header(name):
        value = request.headers.get(name, "")
        return value.decode() if isinstance(value, bytes) else value

    service = re.search(r"/(\w+)/aws4_request", header("Authorization"))[1]
    operation = header("X-Amz-Target").rpartition(".")[2]
    if service == "eks":
        line = f"{request.method} {urlsplit(request.url).path}"
        operation = next(name for name, route in ROUTES.items() if route.fullmatch(line))
    elif service == "sts":
        operation = "AssumeRole"
    return Call(service, operation, not header("amz-sdk-request").startswith("attempt=1"))


def _at_once(_pool, work, *args, **options):
    future = Future()
    try:
        future.set_result(work(*args, **options))
    except Exception as error:
        future.set_exception(error)
    return future
