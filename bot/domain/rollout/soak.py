"""Whether a version has run well for long enough to move on to the next environment."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from bot.domain.fleet.clusters import Addon
from bot.domain.fleet.health import AddonState
from bot.domain.rollout.applied import AlarmFailure
from bot.domain.rollout.reasons import Code, Reason
from bot.domain.versions.ordering import above


class SoakEvidence(Struct, frozen=True):
    """A cluster on which the version has run, or could."""

    name: str
    addon: Addon
    read_at: datetime
    offered: bool
    reliable: bool = True
    started_ill: AddonState | None = None  # The ill health from which eksbot upgraded it.
    rolled_back: bool = False  # By eksbot, which has halted later environments until Resume.
    alarm: AlarmFailure | None = None  # Of the version in question.

    @property
    def in_doubt(self) -> bool:
        alarming = self.alarm is not None and not self.alarm.passed_at
        return alarming or not self.reliable or not self.addon.healthy

    @property
    def healthy_since(self) -> datetime | None:
        since, passed_at = self.addon.healthy_since, self.alarm.passed_at if self.alarm else None
        return since and max(since, passed_at or since)

    def healthy_time(self, version: str) -> timedelta | None:
        """After an alarm, only the time since a bake has passed counts."""
        time = self.addon.healthy_time(version, self.read_at)
        if time is None or not self.alarm:
            return time
        until = self.read_at if self.addon.version == version else self.addon.since
        return min(time, until - self.alarm.passed_at) if until and self.alarm.passed_at else None

    def was_put_back(self, version: str) -> bool:
        return above(version, self.addon.version) and not self.rolled_back

    def says_nothing_of(self, version: str) -> bool:
        """It was ill before it took the version, and is no better or worse for it."""
        state = self.addon.state
        return state.version == version and state.ill and state.no_worse_than(self.started_ill)


class Soak(Struct, frozen=True):
    wait: Reason | None = None  # None: it is earned.
    here: bool = False  # It cannot be earned in the earlier environment, so this one does it.

    @property
    def needs_first_cluster(self) -> bool:
        return self.here and self.wait is not None and self.wait.code is Code.SOAK_NOT_BEGUN


def soak(
    version: str,
    length: timedelta,
    after: str,
    earlier: Sequence[SoakEvidence],
    environment: str,
    own: Sequence[SoakEvidence],
) -> Soak:
    earlier, own = ([e for e in each if not e.says_nothing_of(version)] for each in (earlier, own))
    wait = _wait(version, length, after, earlier)
    if not wait or any(_could_earn(evidence, version) for evidence in earlier):
        return Soak(wait)
    return Soak(_wait(version, length, environment, own), here=True)


def _could_earn(evidence: SoakEvidence, version: str) -> bool:
    installed = evidence.addon.version
    could_take_it = evidence.offered and not above(installed, version)
    return installed == version or could_take_it or not evidence.reliable


def _wait(
    version: str, length: timedelta, place: str, clusters: Sequence[SoakEvidence]
) -> Reason | None:
    running = [each for each in clusters if each.addon.version == version]
    if doubtful := [each.name for each in running if each.in_doubt]:
        return Reason(Code.SOAK_UNHEALTHY, version, tuple(doubtful[:1]), place)
    kept = (each for each in clusters if not each.was_put_back(version))
    times = (each.healthy_time(version) for each in kept)
    if any(time is not None and time >= length for time in times):
        return None
    if starts := [each.healthy_since for each in running if each.healthy_since]:
        return Reason(Code.SOAKING, version, place=place, until=min(starts) + length)
    return Reason(Code.SOAK_NOT_BEGUN, version, place=place, length=length)
