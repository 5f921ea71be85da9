"""A loopback HTTP server for the simulators."""

import json
import socket
import ssl
import sys
import threading
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qs, urlsplit

import msgspec
from msgspec import Struct, field

MAX_BODY = 8 * 1024 * 1024


class Request(Struct, frozen=True):
    method: str
    path: str
    query: Mapping[str, list[str]]
    headers: Mapping[str, str]  # Names are in lower case.
    body: bytes

    def param(self, name: str) -> str | None:
        return self.query.get(name, [None])[0]

    def json(self) -> Any:
        return json.loads(self.body or b"{}")


class Response(Struct, frozen=True):
    status: int = 200
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def json(cls, value: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Self:
        merged = {"Content-Type": "application/json", **(headers or {})}
        return cls(status, msgspec.json.encode(value), merged)


class HangUp(Exception):
    """Raise it to close the connection without a reply."""


Handle = Callable[[Request], Response]


class Server(ThreadingHTTPServer):
    """Serves `handle` on 127.0.0.1 from a thread, for as long as the `with` block lasts."""

    request_queue_size = 256

    def __init__(self, handle: Handle, port: int = 0, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", port), _Connection)
        self.handle = handle
        self._open, self._accepting = True, threading.Thread(target=self._accept, daemon=True)
        if tls:
            self.socket = tls.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"

    def __enter__(self) -> Self:
        self._accepting.start()
        return self

    def __exit__(self, *_: object) -> None:
        # A last connection wakes the thread at once, whereas `shutdown` would wait for a poll.
        self._open = False
        with socket.create_connection(("127.0.0.1", self.server_port)):
            self._accepting.join()
        self.server_close()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._open

    def _accept(self) -> None:
        while self._open:
            self.handle_request()

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A client that goes away, or distrusts the certificate, is no fault of the server.
        if not isinstance(sys.exception(), ConnectionError | ssl.SSLError):
            super().handle_error(request, client_address)


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def serve(self) -> None:
        length = int(self.headers.get("Content-Length") or 0)
        if not 0 <= length <= MAX_BODY:
            self.send_error(413)
            return
        url = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        query = parse_qs(url.query, keep_blank_values=True)
        try:
            response = self.server.handle(
                Request(self.command, url.path, query, headers, self.rfile.read(length))
            )
        except HangUp:
            self.close_connection = True
            return
        self.send_response(response.status)
        for name, value in {"Content-Length": str(len(response.body)), **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(response.body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = serve  # noqa: N815

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: each simulator keeps a log that tests can read."""
