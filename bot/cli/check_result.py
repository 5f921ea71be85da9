"""One line of what `doctor` prints."""

from msgspec import Struct


class Check(Struct, frozen=True):
    name: str
    ok: bool
    detail: str = ""
    fix: str = ""
