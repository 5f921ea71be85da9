"""Trouble that a poll shows: on a cluster that took a higher version, or that went back."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from bot.domain.fleet.alarms import Alarm, AlarmState
from bot.domain.fleet.clusters import Addon
from bot.domain.fleet.holds import Cause, Holds, Incident
from bot.domain.rollout.effects import state_before
from bot.domain.rollout.history import History
from bot.domain.rollout.reasons import Code, Reason
from bot.domain.rollout.runs import ACTIVE, Phase
from bot.domain.versions.ordering import above


class Look(Struct, frozen=True):
    """One add-on on one cluster, as a poll found it."""

    cluster: str
    environment: str | None
    team: str | None
    addon: Addon
    polled_at: datetime
    alarms: Mapping[str, Alarm]
    history: History
    grace: timedelta
    watch: timedelta
    is_relied_on: Callable[[], bool]  # By an approved plan, which keeps the watch going.

    def incident(self, cause: Cause) -> Incident:
        place = (self.environment, self.team)
        return Incident(cause, self.cluster, self.polled_at, *place, seen=self.addon.state)


def trouble_on(look: Look, holds: Holds) -> Iterator[tuple[str, Incident]]:
    """Each version that goes on hold, with an incident that its hold does not have yet."""
    # A step judges its own cluster, and a poll that began before it ended may be out of date.
    runs = look.history.runs
    if any(run.phase in ACTIVE for run in runs) or look.history.is_newer_than(look.polled_at):
        return
    yield from _way_back(look, holds)
    if look.addon.version and (fault := _fault(look)):
        hold = holds.on(look.addon.name, look.addon.version)
        if incident := _unless_known(look, fault, hold.on(look.cluster) if hold else []):
            yield look.addon.version, incident


def _way_back(look: Look, holds: Holds) -> Iterator[tuple[str, Incident]]:
    """The higher version was seen by a poll or, if it came and went between two, by a run."""
    addon, last = look.addon, look.history.last
    sightings = [(past.seen_at, past.version) for past in addon.past[:1] if past.seen_at]
    if last and last.reached and last.changed_at:
        sightings.append((last.changed_at, last.reached))
    if not sightings:
        return
    seen_at, version = max(sightings)
    rollbacks = (r for r in look.history.runs if r.change.goes_back and addon.version in r.sent)
    is_ours = any(run.changed_at and run.changed_at >= seen_at for run in rollbacks)
    if not above(version, addon.version) or is_ours:
        return
    hold = holds.on(addon.name, version)
    known = (i for i in (hold.on(look.cluster) if hold else ()) if i.cause is Cause.WENT_BACK)
    if not any(incident.at >= seen_at for incident in known):
        yield version, look.incident(Cause.WENT_BACK)


def _fault(look: Look) -> Incident | None:
    addon, run = look.addon, look.history.bringing(look.addon.version)
    if not addon.past or not addon.since or not above(addon.version, addon.past[0].version):
        return None
    past, since = addon.past[0], addon.since
    before, changed_at = past.state, since
    if run and run.started_at and run.changed_at and run.changed_at >= (past.seen_at or since):
        before, changed_at = state_before(run), run.started_at  # Its live read is the later one.

    def began_in_watch(after: datetime | None) -> bool:
        """Between polls, it may have begun as soon as the earlier one had ended."""
        return after is not None and (after - since < look.watch or look.is_relied_on())

    fault = replace(look.incident(Cause.UNHEALTHY), changed_at=changed_at, before=before)
    is_worse = addon.state.is_worse_than(before) and not _is_excused(look)
    fired = tuple(
        name
        for name, alarm in look.alarms.items()
        if alarm.state is AlarmState.FIRING
        and _was_silent_since(look, alarm, past.seen_at or since)
        if began_in_watch(alarm.silent_at)
    )
    fault = replace(fault, why=Reason(Code.ALARM_FIRED, names=fired)) if fired else fault
    if is_worse and began_in_watch(addon.health_changed_after):
        return fault
    return replace(fault, cause=Cause.ALARM) if fired else None


def _is_excused(look: Look) -> bool:
    """Missing replicas have their grace, and an update to another version leaves its own mark."""
    since = look.addon.lacking_since
    is_in_grace = since is not None and look.polled_at - since < look.grace
    return is_in_grace or look.history.accounts_for(look.addon.state)


def _was_silent_since(look: Look, alarm: Alarm, upgrade: datetime) -> bool:
    """An alarm that was firing before the upgrade says nothing of it, unless a bake has passed."""
    last = look.history.last
    has_baked = last is not None and last.phase is Phase.DONE and last.version == look.addon.version
    return alarm.silent_at is not None and (alarm.silent_at >= upgrade or has_baked)


def _unless_known(look: Look, fault: Incident, known: list[Incident]) -> Incident | None:
    """A cluster has one fault for each time that it takes a version or passes a bake on it."""
    last = look.history.last
    passed_at = (
        last.changed_at if last and last.phase is not Phase.FAILED and last.reached else None
    )
    since = max(filter(None, (look.addon.past[0].seen_at, passed_at)), default=None)
    earlier = [i for i in known if i.is_fault and (since is None or i.at >= since)]
    if not earlier:
        return fault
    has_worsened = earlier[-1].cause is Cause.ALARM and fault.cause is Cause.UNHEALTHY
    return replace(fault, at=earlier[-1].at) if has_worsened else None
