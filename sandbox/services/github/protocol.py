"""What a call to the simulator is, and how it is refused."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from sandbox.services.server import Response

Json = dict[str, Any]


class Call(Struct, frozen=True):
    operation: str  # As in `operations.ROUTES`, such as `create-pull`.
    method: str
    path: str
    repository: str | None
    at: datetime


class GitHubError(Exception):
    def __init__(
        self, status: int, message: str, detail: str = "", headers: dict[str, str] | None = None
    ) -> None:
        super().__init__(message)
        body: Json = {"message": message, "status": str(status)}
        if detail:
            body["errors"] = [{"code": "custom", "message": detail}]
        self.response = Response.json(body, status, headers)


def not_found() -> GitHubError:
    return GitHubError(404, "Not Found")


def invalid(detail: str) -> GitHubError:
    return GitHubError(422, "Validation Failed", detail)
