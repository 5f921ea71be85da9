"""What every request passes: the guard against other sites, routing, and errors as replies."""

import logging
import re
from collections.abc import Mapping

from msgspec.structs import replace

from sandbox.services.server import Handle, Request, Response

Table = Mapping[str, tuple[str, Handle]]  # Path: its method and what answers.

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

log = logging.getLogger("eksbot.sandbox")


class BadInput(Exception):
    """Becomes a 400 with this text."""


class Door:
    def __init__(self) -> None:
        self._table: Table = {}

    def open(self, table: Table) -> None:
        self._table = table

    def handle(self, request: Request) -> Response:
        response = self._answer(request)
        return replace(response, headers={**response.headers, **_HEADERS})

    def _answer(self, request: Request) -> Response:
        if _is_foreign(request.headers):
            return _error(403, "The demo answers only its own page, and scripts on this machine.")
        if not self._table:
            return _error(503, "The demo is still starting.", {"Retry-After": "1"})
        if request.path not in self._table:
            return _error(404, "There is no such route.")
        method, handle = self._table[request.path]
        if method != ("GET" if request.method == "HEAD" else request.method):
            return _error(405, f"This route takes {method}.", {"Allow": method})
        try:
            return handle(request)
        except BadInput as error:
            return _error(400, str(error))
        except Exception:
            log.exception("%s failed", request.path)
            return _error(500, "The demo failed; its terminal has the cause.")


def _is_foreign(headers: Mapping[str, str]) -> bool:
    """Any site can make a browser call loopback, but it cannot choose these three headers."""
    host = headers.get("host", "localhost")
    return (
        not _LOOPBACK.fullmatch(host)
        or headers.get("origin", f"http://{host}") != f"http://{host}"
        or headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    )


def _error(status: int, text: str, headers: Mapping[str, str] | None = None) -> Response:
    return Response.json({"error": text}, status, headers)
