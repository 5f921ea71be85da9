"""Slack on the wire: how arguments arrive, and what makes a message unacceptable."""

import json
from datetime import datetime
from typing import Any
from urllib.parse import parse_qsl

from msgspec import Struct

from sandbox.services.server import Request
from sandbox.services.slack.blocks import TOO_LONG, violations

Json = dict[str, Any]


class Call(Struct, frozen=True):
    method: str  # A Web API method, or "response_url".
    params: Json
    at: datetime

    def flag(self, name: str) -> bool:
        return self.params.get(name) in (True, "1", "true")


class Refused(Struct, frozen=True):
    method: str
    error: str
    problems: tuple[str, ...]
    payload: Json


class SlackError(Exception):
    def __init__(self, name: str, **details: Any) -> None:
        super().__init__(name)
        self.name, self.details = name, details


class BadPayload(SlackError):
    """The sender's own mistake, which no retry will cure."""

    def __init__(self, name: str, *problems: str) -> None:
        super().__init__(name, errors=list(problems))
        self.problems = problems


def read_params(request: Request) -> Json:
    params: Json = {name: values[0] for name, values in request.query.items()}
    if "json" not in request.headers.get("content-type", ""):
        return params | dict(parse_qsl(request.body.decode(errors="replace"), True))
    try:
        return {**params, **request.json()}
    except (ValueError, TypeError):
        raise SlackError("invalid_json") from None


def read_content(params: Json) -> tuple[str, list[Json]]:
    """The text and blocks of a message, if Slack would take them."""
    text = str(params.get("text") or "")
    blocks = structured(params.get("blocks") or [])
    if not isinstance(blocks, list):
        raise BadPayload("invalid_blocks_format", "blocks: must be a list")
    if problems := violations(blocks):
        only_size = all(problem.startswith(TOO_LONG) for problem in problems)
        raise BadPayload(TOO_LONG if only_size else "invalid_blocks", *problems)
    if not text and not blocks:
        raise BadPayload("no_text", "there is neither text nor a block")
    return text, blocks


def structured(value: Any) -> Any:
    """In a form, and optionally in JSON too, a structure arrives as a string of JSON."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value
