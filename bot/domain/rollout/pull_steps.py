"""Which event a look at a proposed step amounts to. The team applies it, merged or not."""

from collections.abc import Sequence
from datetime import timedelta

from bot.domain.fleet.clusters import Addon
from bot.domain.rollout.endings import plan_is_over
from bot.domain.rollout.gates import GateVerdict, Void, Wait
from bot.domain.rollout.live_checks import withdrawn
from bot.domain.rollout.reasons import Code, Reason
from bot.domain.rollout.runs import Change
from bot.domain.rollout.situation import Live, Situation
from bot.domain.rollout.steps import if_gone
from bot.domain.rollout.stored_checks import blocked
from bot.domain.rollout.transitions import RunEvent, Trigger
from bot.domain.rollout.updates import Update, UpdateStatus
from bot.domain.versions.eligible import EligibleVersions

APPLY_DUE = timedelta(hours=24)


def looks_untouched(at: Situation, change: Change) -> bool:
    """The poll says when a cluster is worth a live read."""
    cluster = at.fleet.by_arn.get(change.cluster)
    addon = cluster.addon(at.plan.addon) if cluster else None
    earlier = (change.from_version, *change.path[: at.run(change).step])
    return bool(addon and addon.version in earlier and not addon.state.update_failed)


def after_apply(
    at: Situation, change: Change, addon: Addon | None, updates: Sequence[Update]
) -> RunEvent | None:
    """None: nobody has applied it yet.

    `updates` are those since it was proposed, and matter only if the add-on says that one failed.
    """
    if not addon or addon.arn != change.addon_arn:
        return if_gone(at, change, addon)
    run, seen, version = at.run(change), addon.state, at.run(change).version
    if seen.update_failed:
        ours = (u for u in updates if u.version == version)
        failed = next((update for update in ours if update.outcome is UpdateStatus.FAILED), None)
        # The status may be left from before the step, as in a retry.
        if failed or run.seen != seen:
            errors = failed.errors if failed else seen.issues
            why = Reason(Code.UPDATE_FAILED, names=errors, detail=UpdateStatus.FAILED)
            return RunEvent(Trigger.FAILED, at.now, (why,), seen)
        return None
    if seen.version == version:
        return RunEvent(Trigger.LANDED, at.now, seen=seen)
    if seen.version != run.version_before:
        return RunEvent.stop(at.now, Reason(Code.VERSION_CHANGED, seen.version or ""), seen=seen)
    return None


def barred(at: Situation, change: Change, available: EligibleVersions | None) -> Reason | None:
    """A block, or a withdrawal by the last poll, for a step that is past the gates."""
    found = (check(at, change, Live(available=available)) for check in (blocked, withdrawn))
    return next((why for why in found if why and why.version == at.run(change).version), None)


def not_applied_yet(at: Situation, change: Change, available: EligibleVersions | None) -> RunEvent:
    """For a step whose version is on the base branch, where only a person can stop it."""
    left = Reason(Code.PIN_LEFT, at.run(change).version)
    if over := plan_is_over(at):
        return RunEvent.stop(at.now, over, left)
    if objection := barred(at, change, available):
        return RunEvent(Trigger.HELD, at.now, (objection, left))
    ahead = (why for why in at.run(change).reasons if why.code is Code.PIN_AHEAD)
    why = next(ahead, Reason(Code.PULL_MERGED))
    if at.plan.merged_at and at.now - at.plan.merged_at >= APPLY_DUE:
        why = Reason(Code.PULL_NOT_APPLIED, at.run(change).version, length=APPLY_DUE)
    return RunEvent(Trigger.HELD, at.now, (why,))


def closes_pull_request(verdict: GateVerdict) -> Reason | None:
    """A freeze or a closed window leaves it open: when to merge is the team's to decide."""
    if isinstance(verdict, Wait):
        return next((r for r in verdict.reasons if r.code is Code.BLOCKED), None)
    return verdict.reason if isinstance(verdict, Void) else None
