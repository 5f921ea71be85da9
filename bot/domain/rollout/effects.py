"""What a run's event means for the records that plans share. They are committed together."""

from msgspec.structs import replace

from bot.domain.fleet.health import AddonState
from bot.domain.fleet.holds import Cause, Incident
from bot.domain.fleet.policy import Apply
from bot.domain.rollout.locks import Lock, Locks
from bot.domain.rollout.plans import Plan
from bot.domain.rollout.runs import IN_FLIGHT, Run
from bot.domain.rollout.transitions import RunEvent, Trigger
from bot.domain.versions.ordering import above


def locks_after(locks: Locks, plan: Plan, run: Run) -> Locks:
    """A cluster is locked for exactly as long as a step through the API is in flight on it."""
    ours = Lock(run.change.cluster, plan.id, plan.environment, plan.rollback)
    if run.phase in IN_FLIGHT and plan.apply is Apply.API:
        return locks if ours in locks.held else replace(locks, held=(*locks.held, ours))
    return replace(locks, held=tuple(lock for lock in locks.held if lock != ours))


def trouble_in(plan: Plan, run: Run, event: RunEvent) -> tuple[str, Incident] | None:
    """The version that an event puts on hold, and why. `run` is from before the event.

    A rollback that fails says nothing against the version that it goes to, which ran before.
    """
    if plan.rollback:
        return None
    incident = Incident(
        Cause.FAILED,
        run.change.cluster,
        event.at,
        plan.environment,
        plan.team,
        changed_at=run.started_at,
        before=state_before(run),
        seen=event.seen or run.seen,
        plan=plan.id,
    )
    if event.trigger is Trigger.FAILED:
        return run.version, replace(incident, why=event.reasons[0])
    # Stored with the end of the run, or the next cluster would start before a poll had seen it.
    is_lower = event.seen is not None and above(run.reached, event.seen.version)
    if event.trigger is Trigger.STOPPED and run.reached and is_lower:
        return run.reached, replace(incident, cause=Cause.WENT_BACK)
    return None


def state_before(run: Run) -> AddonState:
    """The version from before the whole upgrade, with the health that its step started from."""
    return replace(run.started_ill or AddonState(None), version=run.change.from_version)
