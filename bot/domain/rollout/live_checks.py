"""The gates that hold a plan against AWS as it is now. `gates.GATES` says when each applies."""

from collections.abc import Mapping, Sequence

from bot.domain.fleet.clusters import Scope
from bot.domain.risk.hazards import hazards_on, threats
from bot.domain.rollout.reasons import Code, Reason
from bot.domain.rollout.runs import Change
from bot.domain.rollout.situation import Live, Situation
from bot.domain.rollout.updates import AlarmState, UpdateStatus
from bot.domain.versions.ordering import above


def way_back_unread(at: Situation, change: Change, live: Live) -> Reason | None:
    """An upgrade must not begin without a record of the way back."""
    return Reason(Code.WAY_BACK_UNREAD, detail=live.unreadable) if live.unreadable else None


def changed_fact(at: Situation, change: Change, live: Live) -> Reason | None:
    plan, cluster = at.plan, live.cluster
    if cluster is None:
        return Reason(Code.CLUSTER_DELETED)
    addon, run = cluster.addon(plan.addon), plan.run(change)
    if cluster.error or (addon and addon.error):
        return None
    if addon is None or not addon.managed:
        return Reason(Code.ADDON_REMOVED, names=(plan.addon,))
    if addon.arn != change.addon_arn:
        return Reason(Code.RECREATED)
    if cluster.kubernetes != change.kubernetes:
        return Reason(Code.KUBERNETES_CHANGED, change.kubernetes, detail=cluster.kubernetes)
    # Whoever has taken the version off since Resume does not expect eksbot to put it on again.
    before = () if run.had_landed else (change.before(run.step),)
    # An update that failed, or whose reply was lost, may have taken effect after all.
    if addon.version not in (*before, *run.sent[run.step :]):
        # A rollback can be approved during an update, which may then never take effect.
        is_back = plan.rollback and addon.version == change.target
        return Reason(Code.ALREADY_BACK if is_back else Code.VERSION_CHANGED, addon.version or "")
    if addon.role != change.role:
        return Reason(Code.ROLE_CHANGED)
    if addon.config_hash != change.config_hash:
        return Reason(Code.CONFIGURATION_CHANGED)
    return Reason(Code.ADDON_STUCK, state=addon.state) if addon.state.stuck else None


def changed_membership(at: Situation, change: Change, live: Live) -> Reason | None:
    if not live.cluster or live.cluster.error:
        return None
    membership = at.membership(live.cluster)
    if membership.environment != at.plan.environment:
        return Reason(Code.LEFT_ENVIRONMENT, place=at.plan.environment)
    if membership.owner != at.plan.team:
        return Reason(Code.LEFT_TEAM, place=at.plan.team)
    return None


def hazard_not_shown(at: Situation, change: Change, live: Live) -> Reason | None:
    """A deploy can bring a hazard that was not known when the plan was approved."""
    addon = live.cluster.addon(at.plan.addon) if live.cluster else None
    if not live.cluster or not addon or addon.error:
        return None
    ahead = threats(hazards_on(at.hazards, live.cluster, addon, at.plan.remaining(change)))
    shown = {hazard.id for hazard in change.hazards}
    new = next((hazard for hazard in ahead if hazard.id not in shown), None)
    return Reason(Code.HAZARD_NOT_SHOWN, detail=new.problem.rstrip(".")) if new else None


def withdrawn(at: Situation, change: Change, live: Live) -> Reason | None:
    missing = [
        version for version, may_be_hidden in _missing(at, change, live) if not may_be_hidden
    ]
    return Reason(Code.WITHDRAWN, missing[0]) if missing else None


def catalogue_unreadable(at: Situation, change: Change, live: Live) -> Reason | None:
    missing = _missing(at, change, live)
    return Reason(Code.CATALOGUE_UNREADABLE, missing[0][0]) if missing else None


def _missing(at: Situation, change: Change, live: Live) -> list[tuple[str, bool]]:
    """The steps that are not offered, and whether a malformed entry could be the cause."""
    if not (available := live.available):
        return []
    steps = (version for version in at.plan.remaining(change) if version not in available.offered)
    return [(version, available.catalogue.may_hide(at.plan.addon, version)) for version in steps]


def busy(at: Situation, change: Change, live: Live) -> Reason | None:
    if live.cluster and live.cluster.status != "ACTIVE":
        return Reason(Code.CLUSTER_BUSY, detail=live.cluster.status)
    for addon in live.cluster.addons if live.cluster else ():
        if addon.managed and addon.error:
            return Reason(Code.UNREADABLE, names=(addon.name,), detail=addon.error)
        if addon.state.busy:
            return Reason(Code.ADDON_BUSY, names=(addon.name,), detail=addon.status)
    return None


def not_healed(at: Situation, change: Change, live: Live) -> Reason | None:
    """A failed step that left its version installed is not sent again: it has to heal."""
    state, run = live.state_of(at.plan.addon), at.plan.run(change)
    if not state or not state.ill or state.update_failed or not run.attempt:
        return None
    landed = state.version == at.plan.version(change)
    worse = not state.no_worse_than(run.started_ill)
    return Reason(Code.NOT_HEALED, state=state) if landed and worse else None


def turned_ill(at: Situation, change: Change, live: Live) -> Reason | None:
    """A step may start from the ill health that its approvers saw, and from no other."""
    state, run = live.state_of(at.plan.addon), at.plan.run(change)
    if not state or not state.ill:
        return None
    if run.attempt and (state.update_failed or state.version == at.plan.version(change)):
        return None
    if state.no_worse_than(run.may_start_ill(change)):
        return None
    return Reason(Code.TURNED_ILL, names=(at.plan.addon,), state=state)


def canary_in_doubt(at: Situation, change: Change, live: Live) -> Reason | None:
    addon = at.plan.addon
    for canary in at.canaries.vouching(change):
        if not (state := live.canaries.get(canary)):
            continue
        if above(canary.target, state.version):
            return Reason(Code.PUT_BACK, canary.target, (canary.name,))
        if state.busy:  # A put-back looks like this until it has landed.
            return Reason(Code.ADDON_BUSY, names=(addon,), place=canary.name, detail=state.status)
        if state.ill and state.version in change.path:
            return Reason(Code.UNHEALTHY_ELSEWHERE, state.version or "", (canary.name,))
    return None


def update_running(at: Situation, change: Change, live: Live) -> Reason | None:
    updates = (*live.addon_updates, *live.cluster_updates)
    running = any(update.outcome is UpdateStatus.RUNNING for update in updates)
    return Reason(Code.UPDATE_RUNNING) if running else None


def misfit(at: Situation, change: Change, live: Live) -> Reason | None:
    if live.settings and live.settings.config_hash != change.config_hash:
        return Reason(Code.CONFIGURATION_CHANGED)
    if live.settings and live.settings.misfits:
        return Reason(Code.CONFIGURATION_MISFITS, names=live.settings.misfits)
    return None


def alarms_not_quiet(at: Situation, change: Change, live: Live) -> Reason | None:
    scopes = at.canaries.alarm_scopes(change)
    troubles = (alarm_trouble(at.terms.alarms, live.alarms.get(s, {}), s) for s in scopes)
    return next(filter(None, troubles), None)


def alarm_trouble(
    names: Sequence[str], states: Mapping[str, AlarmState], scope: Scope
) -> Reason | None:
    """Only OK is quiet: silence from an alarm that is missing or has no data proves nothing."""
    for state, code in (
        (AlarmState.FIRING, Code.ALARM_FIRING),
        (None, Code.ALARM_MISSING),
        (AlarmState.NO_DATA, Code.ALARM_NO_DATA),
    ):
        if found := tuple(name for name in names if states.get(name) is state):
            return Reason(code, names=found, place=str(scope))
    return None
