"""One GET with a bounded reply, for the services that have no SDK here."""

from collections.abc import Mapping
from typing import TypeVar

import msgspec
import urllib3
from msgspec import Struct
from urllib3 import exceptions

from bot.app.ports import Unavailable

LARGEST_REPLY = 4 * 1024 * 1024

T = TypeVar("T")


class Reply(Struct, frozen=True):
    status: int
    headers: Mapping[str, str]
    body: bytes

    def decode(self, shape: type[T], what: str) -> T:
        try:
            return msgspec.json.decode(self.body, type=shape)
        except (ValueError, RecursionError) as error:
            raise Unavailable(f"{what} was cut short or malformed") from error


def fetch(pool: urllib3.PoolManager, url: str, headers: Mapping[str, str], who: str) -> Reply:
    """No retry and no redirect: the caller decides where its token may go."""
    try:
        response = pool.request(
            "GET", url, headers=headers, retries=False, redirect=False, preload_content=False
        )
        body = b""
        for chunk in response.stream():
            body += chunk
            if len(body) > LARGEST_REPLY:
                response.close()
                raise Unavailable(f"{who} sent a reply of more than {LARGEST_REPLY >> 20} MB")
    except exceptions.HTTPError as error:
        raise Unavailable(f"{who} {cause_of(error)}") from error
    return Reply(response.status, response.headers, body)


def cause_of(error: exceptions.HTTPError) -> str:
    """urllib3's own messages hold memory addresses, which would make every failure a change."""
    match error:
        case exceptions.MaxRetryError(reason=exceptions.HTTPError() as reason):
            return cause_of(reason)
        case exceptions.SSLError():
            return "could not be reached over trusted TLS"
        case exceptions.NewConnectionError() | exceptions.LocationValueError():
            return "could not be reached"
        case exceptions.TimeoutError():
            return "did not answer in time"
        case _:
            return "broke off its reply"
