"""The calls that a team has had about trouble. They are what keeps an incident to one call."""

from datetime import datetime

from msgspec import Struct


class Stop(Struct, frozen=True):
    """A plan, or its votes, that trouble ended."""

    plan: str
    team: str
    addon: str
    environment: str
    left: int  # How many clusters it had not finished.
    clusters: tuple[str, ...]  # The first few of those.
    was_approved: bool


class CallTopic(Struct, frozen=True):
    """What one call says of one hold. An incident is named by its place in the hold."""

    addon: str
    version: str
    lead: int  # The incident that the call begins with.
    incidents: tuple[int, ...] = ()  # Those on the team's own clusters.
    stops: tuple[Stop, ...] = ()  # The team's own, and one each of the first few other teams.
    more_teams: int = 0  # How many others had a plan stopped.


class Call(Struct, frozen=True):
    key: str  # Of its message.
    at: datetime
    topics: tuple[CallTopic, ...]
    closed_at: datetime | None = None  # When it was drawn for the last time.


class Calls(Struct, frozen=True):
    team: str
    calls: tuple[Call, ...] = ()
    rev: int = 0
