"""A simulated ECR Public: anonymous tokens, tags in no order, and four kinds of manifest."""

import base64
import json
import re
import threading
from collections.abc import Sequence
from hashlib import sha256
from typing import Any
from urllib.parse import urlencode

from msgspec import Struct

from sandbox.services.faults import FaultPlan
from sandbox.services.server import HangUp, Request, Response

KINDS = {
    "oci-index": "application/vnd.oci.image.index.v1+json",
    "docker-list": "application/vnd.docker.distribution.manifest.list.v2+json",
    "oci": "application/vnd.oci.image.manifest.v1+json",
    "docker": "application/vnd.docker.distribution.manifest.v2+json",
}
FAULTS = ("throttle", "500", "hang-up")
_ROUTE = re.compile(r"/v2/(.+)/(tags|manifests|blobs)/([^/]+)")


class Call(Struct, frozen=True):
    operation: str  # token, tags, manifests, blobs or cdn.
    repository: str | None = None
    reference: str | None = None
    page: str | None = None  # Of a list of tags, counted from "1".


class SimRegistry:
    def __init__(self, page_size: int = 1000) -> None:
        self.page_size = page_size
        self.link_base = ""  # Empty: links to the next page are relative.
        self.retry_after: str | None = None
        self.calls: list[Call] = []
        self._repositories: dict[str, dict[str, tuple[str, bytes]]] = {}
        self._blobs: dict[str, bytes] = {}
        self._tokens: set[str] = set()
        self._plan = FaultPlan()
        self._lock = threading.Lock()

    def push(
        self,
        repository: str,
        *tags: str,
        architectures: Sequence[str] = ("amd64", "arm64"),
        kind: str = "oci-index",
    ) -> None:
        """A kind that holds a single image takes the first architecture."""
        with self._lock:
            images = self._repositories.setdefault(repository, {})
            for tag in tags:
                content = self._content(f"{repository}:{tag}", architectures, kind)
                manifest = {"schemaVersion": 2, "mediaType": KINDS[kind], **content}
                images[tag] = KINDS[kind], json.dumps(manifest).encode()

    def delete(self, repository: str, tag: str) -> None:
        with self._lock:
            del self._repositories[repository][tag]

    def digest(self, repository: str, tag: str) -> str:
        return _digest(self._repositories[repository][tag][1])

    def expire_tokens(self) -> None:
        self._tokens.clear()

    def fail(
        self, operation: str | None, kind: str, times: int | None = 1, page: int | None = None
    ) -> None:
        if kind not in FAULTS:
            raise ValueError(f"{kind!r} is not one of {FAULTS}")
        self._plan.add(kind, times, operation=operation, page=str(page) if page else None)

    def heal(self) -> None:
        self._plan.clear()

    def count(self, operation: str | None = None) -> int:
        return sum(operation in (None, call.operation) for call in self.calls)

    def handle(self, request: Request) -> Response:
        if not (call := _read_call(request)):
            return _error(404, "NOT_FOUND")
        self.calls.append(call)
        match self._plan.take(call):
            case "hang-up":
                raise HangUp
            case "500":
                return _error(500, "UNKNOWN")
            case "throttle":
                wait = {"Retry-After": self.retry_after} if self.retry_after else {}
                return _error(429, "TOOMANYREQUESTS", wait)
        with self._lock:
            return self._answer(call, request)

    def _answer(self, call: Call, request: Request) -> Response:
        if call.operation == "token":
            self._tokens.add(token := f"anonymous-{len(self.calls)}")
            return Response.json({"token": token})
        if call.operation == "cdn":
            # A signed URL takes no second means of authentication.
            blob = self._blobs.get(call.reference or "")
            refused = "authorization" in request.headers or not blob
            return Response(400) if refused else Response(200, blob or b"")
        if request.headers.get("authorization", "").removeprefix("Bearer ") not in self._tokens:
            realm = f"http://{request.headers.get('host')}/token/"
            challenge = f'Bearer realm="{realm}",service="public.ecr.aws",scope="aws"'
            return _error(401, "DENIED", {"WWW-Authenticate": challenge})
        images = self._repositories.get(call.repository or "")
        if images is None:
            return _error(404, "NAME_UNKNOWN")
        if call.operation == "tags":
            return self._tags(call, request, list(images))
        if call.operation == "blobs":
            return Response(307, headers={"Location": f"/cdn/{call.reference}"})
        media, body = images.get(call.reference or "", ("", b""))
        if not body or media not in request.headers.get("accept", ""):
            return _error(404, "MANIFEST_UNKNOWN")
        return Response(200, body, {"Content-Type": media, "Docker-Content-Digest": _digest(body)})

    def _tags(self, call: Call, request: Request, tags: list[str]) -> Response:
        asked = request.param("n") or "1000"
        if not call.page or not asked.isdecimal() or not 1 <= int(asked) <= 1000:
            return _error(400, "UNSUPPORTED")
        size, page = min(int(asked), self.page_size), int(call.page)
        tags.sort(key=lambda tag: _digest(tag.encode()))
        headers = {"Content-Type": "text/plain; charset=utf-8"}
        if page * size < len(tags):
            last = base64.b64encode(f"page {page + 1}".encode()).decode()
            query = urlencode({"last": last, "n": asked})
            headers["Link"] = f'<{self.link_base}{request.path}?{query}>; rel="next"'
        shown = tags[(page - 1) * size : page * size]
        return Response.json({"name": call.repository, "tags": shown}, headers=headers)

    def _content(self, image: str, architectures: Sequence[str], kind: str) -> dict[str, Any]:
        if kind in ("oci", "docker"):
            blob = json.dumps({"architecture": architectures[0], "os": "linux", "comment": image})
            self._blobs[digest := _digest(blob.encode())] = blob.encode()
            return {"config": {"digest": digest, "size": len(blob)}, "layers": []}
        platforms = [{"architecture": name, "os": "linux"} for name in architectures]
        if kind == "oci-index":  # As BuildKit lists an attestation.
            platforms.append({"architecture": "unknown", "os": "unknown"})
        entries = [{"digest": _digest(f"{image}{p}".encode()), "platform": p} for p in platforms]
        return {"manifests": entries}


def _read_call(request: Request) -> Call | None:
    if request.path.rstrip("/") == "/token":
        return Call("token")
    if request.path.startswith("/cdn/"):
        return Call("cdn", reference=request.path.removeprefix("/cdn/"))
    if not (found := _ROUTE.fullmatch(request.path)):
        return None
    repository, operation, reference = found.groups()
    page = _page(request.param("last")) if operation == "tags" else None
    return Call(operation, repository, reference, page)


def _page(last: str | None) -> str | None:
    try:
        return str(int(base64.b64decode(last).removeprefix(b"page "))) if last else "1"
    except ValueError:
        return None


def _digest(content: bytes) -> str:
    return f"sha256:{sha256(content).hexdigest()}"


def _error(status: int, code: str, headers: dict[str, str] | None = None) -> Response:
    return Response.json({"errors": [{"code": code, "message": code.lower()}]}, status, headers)
