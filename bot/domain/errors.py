"""Errors that are the asker's to hear of. `bot.app.wording.errors.message_of` words them."""

from collections.abc import Iterable
from enum import StrEnum, auto

from msgspec import Struct


class BadRequest(Exception):
    """What was asked cannot be answered as it stands."""


class Refused(Exception):
    """What was asked is clear, but this person may not do it, or not now."""


class MissCode(StrEnum):
    NO_CLUSTER = auto()
    NO_CLUSTER_FOR_ALL = auto()  # Each word matches a cluster, but no cluster matches them all.
    NO_CLUSTER_ON_MINOR = auto()
    NO_CLUSTER_WITH_ADDON = auto()
    NO_ADDON = auto()


class Miss(Struct, frozen=True):
    """Typed words that name nothing."""

    code: MissCode
    typed: str
    nearest: tuple[str, ...] = ()


class NoMatch(BadRequest):
    """The one bad request that the rules raise. It has a code where the others have a message."""

    def __init__(self, code: MissCode, typed: str, nearest: Iterable[str] = ()) -> None:
        super().__init__(code)
        self.miss = Miss(code, typed, tuple(nearest))
