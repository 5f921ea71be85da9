"""The gates that need nothing but the store. `gates.GATES` says when each applies."""

from dataclasses import replace

from bot.domain.fleet.clusters import Cluster, cluster_name
from bot.domain.fleet.halts import VersionHalt
from bot.domain.fleet.policy import Policy
from bot.domain.rollout.decisions import changed_setting, removed_environment
from bot.domain.rollout.reasons import Code, Reason
from bot.domain.rollout.runs import Change, Phase
from bot.domain.rollout.situation import Live, Situation

_NAMES_KEPT = 10  # A reason is stored once for each cluster that waits on it.


def plan_is_over(at: Situation) -> Reason | None:
    """What stops every cluster before its next step, whatever else is true."""
    plan = at.plan
    if plan.cancelled_by:
        return Reason(Code.CANCELLED, names=(plan.cancelled_by.name,))
    for halt in at.halts:
        # Only a new approval, given with the rollback on the card, brings a version back.
        if halt.rolled_back and not at.was_shown(halt) and halt.id not in plan.waived:
            return halt_reason(halt, holds=False)
    if plan.expires_at and at.now > plan.expires_at:
        return Reason(Code.EXPIRED)
    changed = removed_environment(plan, at.environments) or changed_setting(plan, at.policy)
    return changed or at.bundle_ended


def halt_reason(halt: VersionHalt, holds: bool = True) -> Reason:
    if holds:
        code = Code.HALTED_BY_ROLLBACK if halt.rolled_back else Code.HALTED_BY_FAILURE
    else:
        code = Code.ROLLED_BACK if halt.rolled_back else Code.FAILED_BEFORE
    names = tuple(map(cluster_name, halt.clusters[:_NAMES_KEPT]))
    return Reason(code, halt.versions[0], names, halt.environment)


def plan_is_halted(at: Situation) -> Reason | None:
    """What only Resume, Cancel or a rollback gets past."""
    plan = at.plan
    if at.holding:
        return halt_reason(at.holding[0])
    if at.failed:
        version, name = plan.version(at.failed[0]), at.failed[0].name
        return Reason(Code.HALTED_BY_FAILURE, version, (name,), plan.environment)
    if plan.paused_by:
        return Reason(Code.PAUSED, names=(plan.paused_by.name,))
    return next(iter(at.dropouts.values()), None)


def not_polled(at: Situation, change: Change, live: Live) -> Reason | None:
    """If the cluster was deleted, the live read that `doubted_by_poll` asks for says so first."""
    known = change.cluster in at.fleet.by_arn or at.fleet.may_hide(change.cluster)
    return None if known else Reason(Code.NOT_POLLED)


def fleet_unread(at: Situation, change: Change, live: Live) -> Reason | None:
    """Without the cluster's tags, nobody can tell which blocks and freezes apply to it."""
    unread = change.cluster not in at.fleet.by_arn
    return Reason(Code.FLEET_UNREAD, place=str(change.scope)) if unread else None


def plan_unread(at: Situation, change: Change, live: Live) -> Reason | None:
    """It may be a failure in this round, or the unfinished rollout in the earlier environment."""
    plan = at.plan
    for other in at.unreadable_plans:
        in_round = other.addon != plan.addon and other.card in plan.bundle
        may_lead = (other.team, other.addon) == (plan.team, plan.addon) and at.terms.after
        if in_round or (may_lead and not _is_past_soak(at, change)):
            return Reason(Code.PLAN_UNREAD, detail=other.addon)
    return None


def blocked(at: Situation, change: Change, live: Live) -> Reason | None:
    if not (cluster := _cluster(at, change, live)):
        return None
    blocks = at.controls.blocked(at.plan.addon, cluster, at.membership(cluster).teams)
    version = next((v for v in at.plan.remaining(change) if v in blocks), None)
    return Reason(Code.BLOCKED, version, detail=blocks[version]) if version else None


def frozen(at: Situation, change: Change, live: Live) -> Reason | None:
    if not (cluster := _cluster(at, change, live)):
        return None
    teams = at.membership(cluster).teams
    if freeze := at.renamed_controls.freeze_on(cluster, at.plan.environment, teams, at.now):
        return Reason(
            Code.FROZEN, names=(freeze.by.name,), detail=freeze.reason, until=freeze.until
        )
    return None


def soak_impossible(at: Situation, change: Change, live: Live) -> Reason | None:
    """Soaking on this environment's first cluster is only for a plan that showed it."""
    if _is_past_soak(at, change) or change.target in at.terms.soaks_here:
        return None
    if at.plan.runs and change.cluster in at.pins().unsoaked and at.soaks[change.target].wait:
        return Reason(Code.PIN_NOW_SHARED)
    if at.soaks[change.target].here:
        return Reason(Code.SOAK_IMPOSSIBLE, change.target, place=at.terms.after or "")
    return None


def not_soaked(at: Situation, change: Change, live: Live) -> Reason | None:
    soak = at.soaks[change.target]
    if _is_past_soak(at, change):
        return None
    if not soak.needs_first_cluster or not soak.wait:
        return soak.wait
    runs = [at.plan.run(c) for c in at.canaries.soaking(change.target) if c is not change]
    ends = [r.ended_at for r in runs if r.phase is Phase.DONE and r.started_ill and r.ended_at]
    if len(ends) < len(runs):
        return soak.wait
    # An ill cluster earns no soak, so another may go first in its turn, but no sooner.
    if ends and at.now < (until := min(ends) + at.terms.soak):
        return replace(soak.wait, code=Code.SOAKING, until=until)
    return None


def _is_past_soak(at: Situation, change: Change) -> bool:
    run = at.plan.run(change)
    return bool(run.step or run.attempt or run.failed) or moves_with_earlier(at, change)


def moves_with_earlier(at: Situation, change: Change) -> bool:
    """A shared pin does away with the soak, if the card said so and for as long as it is shared."""
    shown = not at.plan.approves_itself
    return shown and change.cluster in at.terms.unsoaked and change.cluster in at.pins().unsoaked


def unhealthy_elsewhere(at: Situation, change: Change, live: Live) -> Reason | None:
    for version, other in at.in_grace:
        if version in change.path or other.target == change.target:
            return Reason(Code.UNHEALTHY_ELSEWHERE, version, (other.name,))
    return at.canaries.spreading(change)


def other_addon_failed(at: Situation, change: Change, live: Live) -> Reason | None:
    """A person may upgrade one add-on beside another that eksbot has broken. eksbot may not."""
    if not at.plan.approves_itself or not (cluster := _cluster(at, change, live)):
        return None
    for halt in at.controls.setbacks:
        failed_here = not halt.rolled_back and change.cluster in halt.clusters
        addon = cluster.addon(halt.addon) if failed_here and halt.addon != at.plan.addon else None
        if addon and addon.state.ill and not halt.is_below(addon.version):
            return Reason(Code.OTHER_ADDON_FAILED, detail=halt.addon)
    return None


def retry_first(at: Situation, change: Change, live: Live) -> Reason | None:
    return at.canaries.retry_first(change)


def canary_first(at: Situation, change: Change, live: Live) -> Reason | None:
    return at.canaries.turn(change)


def no_slot(at: Situation, change: Change, live: Live) -> Reason | None:
    if lock := at.locks.held.get(change.cluster):
        return None if lock.plan == at.plan.id else Reason(Code.CLUSTER_LOCKED)
    most = (at.policy or Policy()).max_parallel
    full = at.slots_taken >= most
    return Reason(Code.MAX_PARALLEL, detail=str(most)) if full else None


def backing_off(at: Situation, change: Change, live: Live) -> Reason | None:
    """Only a write can tell whether it is still refused, and it is not tried every minute."""
    codes = (Code.ROLE_NOT_PASSABLE, Code.PULL_REFUSED)
    refusals = (reason for reason in at.plan.run(change).reasons if reason.code in codes)
    return next((reason for reason in refusals if reason.until and at.now < reason.until), None)


def _cluster(at: Situation, change: Change, live: Live) -> Cluster | None:
    """Tags decide whose blocks and freezes apply, so the live ones count once they are read."""
    return live.cluster or at.fleet.by_arn.get(change.cluster)
