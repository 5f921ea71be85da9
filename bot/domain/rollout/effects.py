"""What a run's event means for the records that plans share. They are committed together."""

from dataclasses import replace

from msgspec import structs

from bot.domain.fleet.controls import Controls
from bot.domain.fleet.halts import VersionHalt
from bot.domain.fleet.policy import Apply
from bot.domain.rollout.applied import AlarmFailure, Applied, Lock, Locks
from bot.domain.rollout.plans import Plan
from bot.domain.rollout.runs import ACTIVE, IN_FLIGHT, Change
from bot.domain.rollout.situation import Situation
from bot.domain.rollout.transitions import RunEvent, Trigger

PASSED = (Trigger.STEP_PASSED, Trigger.FINISHED)
_ALARMS_KEPT = 5


def locks_after(locks: Locks, after: Plan, change: Change) -> Locks:
    """A cluster is locked for exactly as long as a step through the API is in flight on it."""
    held, ours = {**locks.held}, Lock(after.id, after.environment)
    if after.run(change).phase in IN_FLIGHT and after.apply is Apply.API:
        held[change.cluster] = ours
    elif held.get(change.cluster) == ours:
        del held[change.cluster]
    return replace(locks, held=held)


def controls_after(controls: Controls, before: Plan, change: Change, event: RunEvent) -> Controls:
    """A failure halts its version. Only that cluster running it well lifts the halt for all."""
    version = before.version(change)
    if event.trigger is Trigger.FAILED:
        versions, clusters = tuple(dict.fromkeys((version, change.target))), (change.cluster,)
        halt = VersionHalt(
            before.id, before.addon, versions, clusters, before.environment, False, event.at
        )
        return structs.replace(controls, setbacks=(*controls.setbacks, halt))
    if event.trigger in PASSED and event.seen and event.seen.healthy:
        return controls.after_success(before.addon, version, change.cluster)
    return controls


def declines_target(at: Situation, event: RunEvent) -> bool:
    """Whether a run ends that a person had stopped, or that only Resume could have gone on with."""
    plan, trigger = at.plan, event.trigger
    stopped = event.put_back or plan.cancelled_by or plan.paused_by or at.dropouts
    ends = trigger is Trigger.CANCELLED or (trigger is Trigger.VOIDED and bool(stopped))
    return ends and not plan.rollback


def begins_or_ends_step(before: Plan, after: Plan, change: Change) -> bool:
    return (before.run(change).phase in ACTIVE) != (after.run(change).phase in ACTIVE)


def applied_after(
    known: Applied | None, after: Plan, change: Change, event: RunEvent
) -> Applied | None:
    """For an event that begins or ends a step. None: a later plan has taken the record over."""
    run = after.run(change)
    if run.phase not in ACTIVE:
        if not known or known.plan != after.id:
            return None
        return replace(
            known,
            ended_at=event.at,
            succeeded=event.trigger in PASSED,
            left_on=run.seen.version if run.seen else None,
            alarms=_alarms_after(known, event),
        )
    earlier = known if known and known.addon_arn == change.addon_arn else None
    inherited = earlier.trusted_in if earlier else None
    return Applied(
        cluster=change.cluster,
        addon=after.addon,
        addon_arn=change.addon_arn,
        plan=after.id,
        before=change.from_version,
        sent=run.sent,
        target=change.target,
        rollback=after.rollback,
        by_api=after.apply is Apply.API,
        trusted_in=after.environment if after.votes and not after.rollback else inherited,
        started_ill=run.started_ill,
        alarms=earlier.alarms if earlier else (),
        before_that=_before_that(earlier, after, change),
        rev=known.rev if known else 0,
    )


def _alarms_after(known: Applied, event: RunEvent) -> tuple[AlarmFailure, ...]:
    version = known.sent[-1]
    others = tuple(alarm for alarm in known.alarms if alarm.version != version)
    if event.fails_on_an_alarm:
        return (*others, AlarmFailure(version))[-_ALARMS_KEPT:]
    # A rollback's bake reads no alarm.
    if event.trigger in PASSED and AlarmFailure(version) in known.alarms and not known.rollback:
        return (*others, AlarmFailure(version, event.at))
    return known.alarms


def _before_that(earlier: Applied | None, plan: Plan, change: Change) -> str | None:
    if earlier and earlier.plan == plan.id:
        return earlier.before_that
    return earlier.way_back_from(change.from_version) if earlier else None
