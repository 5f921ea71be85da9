"""Where a poll cycle stands, going by the heartbeats that it has left."""

from collections.abc import Collection
from datetime import datetime

from bot.app.timing import CYCLE_DEADLINE
from bot.domain.fleet.snapshot import Heartbeat


def is_settled(beats: Collection[Heartbeat], closed_cycle: datetime | None, now: datetime) -> bool:
    """Whether the newest cycle is over. News waits for that, so that a cycle makes one card."""
    newest = max((beat.cycle for beat in beats if beat.cycle), default=None)
    if newest is None:
        return False
    closed = closed_cycle is not None and closed_cycle >= newest
    return closed or now - newest > CYCLE_DEADLINE or all_answered(beats, newest)


def is_running(beats: Collection[Heartbeat], now: datetime) -> bool:
    return any(beat.cycle for beat in beats) and not is_settled(beats, None, now)


def all_answered(beats: Collection[Heartbeat], cycle: datetime) -> bool:
    return all(beat.tried_at and beat.tried_at >= cycle for beat in beats)
