"""Runs that have stopped moving, held against what the polls have seen since."""

from datetime import datetime

from bot.app.advance.preflight import Preflight
from bot.app.advance.rollout import Rollout
from bot.app.ports import Eks
from bot.domain.fleet.policy import Apply
from bot.domain.rollout import steps
from bot.domain.rollout.gates import Void
from bot.domain.rollout.runs import Phase


def review_failures(rollout: Rollout, eks: Eks, until: datetime) -> None:
    """Ends each failed run that Resume could only void, so that Resume promises no such retry."""
    plan, clock = rollout.plan, rollout.ctx.clock
    if not (failed := plan.in_phase(Phase.FAILED)):
        return
    reader = eks.as_writer(plan.session_name) if plan.apply is Apply.API else eks
    preflight = Preflight(reader, rollout)
    for change in steps.in_rotation(failed, clock.now()):
        at = rollout.situation()
        verdict, live = preflight.stored(at, change)
        if isinstance(verdict, Void) and (end := steps.after_gates(at, change, verdict, live)):
            rollout.record(at, {change: end})
        if clock.now() >= until:
            return
