"""Why something was not read, or cannot be relied on. Codes are stored: keep them."""

from datetime import timedelta
from enum import StrEnum, auto

from msgspec import Struct


class ReadCode(StrEnum):
    # A source: an account and region, a catalogue, the organization or an image repository.
    NOT_POLLED = auto()
    STALE = auto()
    FAILING = auto()  # The last read failed, and older data is shown.
    LOST = auto()  # Its stored data is missing or damaged.
    NO_TIME = auto()
    NO_TIME_AFTER_LISTING = auto()
    NO_ACCOUNTS = auto()
    TOO_LARGE = auto()
    LEFT_OUT = auto()  # Some clusters of one scope.
    LEFT_OUT_IN_ALL = auto()
    LACKS_ADDONS = auto()  # A catalogue reply looks cut short, as for the next.
    LACKS_VERSIONS = auto()
    MALFORMED_ENTRY = auto()

    # A cluster.
    VANISHED = auto()  # It was listed, and deleted before it was described.
    MOVED = auto()  # Its facts were read on an earlier Kubernetes minor.
    NOT_FOUND = auto()

    # These say which part was not read, and `cause` says why.
    PART = auto()  # The cluster or add-on in `names`.
    CLUSTER = auto()
    CATALOGUE = auto()
    ALARMS = auto()
    MINORS = auto()
    AMIS = auto()
    INSIGHTS = auto()
    NODE_GROUPS = auto()
    MANIFESTS = auto()

    # Advisories, images, release notes and defaults.
    NOT_YET = auto()
    NOT_YET_OR_DAMAGED = auto()
    TURNED_OFF = auto()
    TABLE_UNREAD = auto()
    NO_RELEASE_NOTES = auto()
    BINARY_TOO_OLD = auto()
    BINARY_CUT_SHORT = auto()
    BINARY_UNRELEASED_GO = auto()
    SCHEMA_NOT_JSON = auto()
    SCHEMA_NOT_AN_OBJECT = auto()
    SCHEMA_TOO_LARGE = auto()
    SCHEMA_OUTSIDE_REFERENCE = auto()
    SCHEMA_BROKEN_REFERENCE = auto()

    UNEXPECTED = auto()  # An exception that nothing foresaw, of the type in `names`.


class ReadProblem(Struct, frozen=True):
    code: ReadCode
    names: tuple[str, ...] = ()
    cause: "Why | None" = None
    age: timedelta = timedelta()
    number: int = 0


# A string is an adapter's own message, such as what AWS answered. Nothing may depend on its text.
Why = str | ReadProblem


def rounded_age(age: timedelta) -> timedelta:
    """As precise as people are told, so that sources that stopped together have equal problems."""
    if age < timedelta(hours=2):
        return age - age % timedelta(minutes=1)
    return age - age % (timedelta(hours=1) if age < timedelta(days=2) else timedelta(days=1))
