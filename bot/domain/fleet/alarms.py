"""What CloudWatch says of an environment's alarms, and what successive polls add up to."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from enum import StrEnum

from msgspec import Struct


class AlarmState(StrEnum):
    OK = "OK"
    FIRING = "ALARM"
    NO_DATA = "INSUFFICIENT_DATA"


class Alarm(Struct, frozen=True):
    state: AlarmState | None = None  # None: it is missing, or could not be read.
    silent_at: datetime | None = None  # The last poll that found it not firing.


def after_poll(
    known: Mapping[str, Alarm], names: Iterable[str], read: Mapping[str, AlarmState], now: datetime
) -> dict[str, Alarm]:
    def alarm(name: str) -> Alarm:
        is_silent = read.get(name) in (AlarmState.OK, AlarmState.NO_DATA)
        return Alarm(read.get(name), now if is_silent else known.get(name, Alarm()).silent_at)

    return {name: alarm(name) for name in names}


def are_quiet(alarms: Iterable[Alarm]) -> bool | None:
    """None if no alarm is firing, but one is missing or has no data."""
    states = {alarm.state for alarm in alarms}
    if AlarmState.FIRING in states:
        return False
    return True if states <= {AlarmState.OK} else None
