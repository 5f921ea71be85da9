"""One plan, on a card or in `/eks status`: its state, who approved it, and each cluster."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from bot.app.wording.cards import FATES
from bot.app.wording.phrases import count, some
from bot.app.wording.reasons import explain, health_of, waiting_word
from bot.domain.fleet.health import AddonState
from bot.domain.news.cards import Fate
from bot.domain.rollout.plans import MOST_CLUSTERS, Plan
from bot.domain.rollout.progress import (
    UNWELL,
    ClusterProgress,
    ClusterState,
    PlanProgress,
    PlanState,
)
from bot.domain.rollout.reasons import Code, Reason
from bot.domain.rollout.runs import Phase
from bot.slack.views.text import code, dotted, escape, lines, link, local_time, names, who

Fates = Mapping[tuple[str, str], Fate]  # By cluster and version.

SAYINGS = {
    ClusterState.FAILED: "🔴 failed",
    ClusterState.UNHEALTHY: "🔴 in trouble",
    ClusterState.ROLLING_BACK: "↩️ to be rolled back",
    ClusterState.WAITING: "⏳ waiting",
    ClusterState.STILL_ILL: "🟠 on it, and still not healthy",
    ClusterState.UNSEEN: "❔ on it, health not known now",
    ClusterState.ROLLED_BACK: "↩️ rolled back",
    ClusterState.STOPPED: "⚪ stopped",
    ClusterState.MOVED_ON: "⚪ on a later version",
    ClusterState.GONE: "⚪ deleted or re-created",
    ClusterState.HEALTHY: "✅ done",
}
_STEPS = {
    Phase.SENDING: "🔄 starting",
    Phase.UPDATING: "🔄 updating",
    Phase.BAKING: "🔄 baking",
    Phase.PROPOSED: "🔄 proposed",
}
_TURNS = (
    Code.TROUBLED_FIRST,
    Code.CANARY_FIRST,
    Code.HEALTHY_CANARY_FIRST,
    Code.ROUND_ORDER,
    Code.MAX_PARALLEL,
)
_SAME_FOR_EACH_TARGET = (Code.SOAK_NOT_BEGUN, Code.SOAKING, Code.EARLIER_ROLLOUT)
_FATES = {Code.BLOCKED: Fate.BLOCKED, Code.WITHDRAWN: Fate.WITHDRAWN}
_LINES_A_PLAN, _NAMES_A_LINE = 6, 3


def plan_heading(progress: PlanProgress) -> str:
    plan = progress.plan
    subject = f"*{escape(plan.environment)} ({len(plan.changes):,})*"
    voters = ", ".join(who(vote.by) for vote in plan.votes)
    if progress.state is PlanState.OFFERED:
        if plan.auto:
            return f"🟡 {subject}: starts by itself (auto: patch)"
        missing = plan.approvals - len(plan.votes)
        needs = count(missing, "more approval" if plan.votes else "approval")
        return dotted(
            f"🟡 {subject}: {'the rollback ' if plan.rollback else ''}needs {needs}",
            voters and f"{voters} approved",
        )
    mark, state = _state(progress)
    return dotted(
        f"{mark} {subject}: {state}",
        f"approved by {voters or ('on_failure: rollback' if plan.rollback else 'auto: patch')}",
        plan.ending and plan.ending.by and f"cancelled by {who(plan.ending.by)}",
    )


def plan_text(progress: PlanProgress, fates: Fates) -> str:
    """One line, and one more for each thing that sets some of its clusters apart."""
    if progress.state is PlanState.OFFERED:
        return lines(offer_line(progress), *cautions(progress))
    alike: dict[str, list[str]] = {}
    for cluster in sorted(progress.clusters, key=lambda each: each.state.value):
        if not _goes_without_saying(cluster, fates):
            brief = replace(cluster, reasons=_briefly(cluster.reasons))
            text = cluster_text(brief, fates, progress.plan)
            alike.setdefault(text, []).append(cluster.change.name)
    shown = [f"{names(clusters, _NAMES_A_LINE)}: {text}" for text, clusters in alike.items()]
    more = len(shown) > _LINES_A_PLAN and "The card's Details has the other clusters."
    return lines(plan_heading(progress), *shown[:_LINES_A_PLAN], more)


def offer_line(offer: PlanProgress) -> str:
    changes = offer.plan.changes
    return dotted(
        plan_heading(offer),
        len(changes) <= _NAMES_A_LINE and names(change.name for change in changes),
        len(changes) == MOST_CLUSTERS
        and f"{names([changes[0].name])} to {names([changes[-1].name])}",
        say(*_briefly(offer.waits)[:_LINES_A_PLAN]),
        offer.not_before and f"starts {local_time(offer.not_before)} at the earliest",
    )


def say(*reasons: Reason) -> str:
    return explain(*reasons, quote=escape, when=local_time)


def _briefly(reasons: Sequence[Reason]) -> tuple[Reason, ...]:
    """Without what the rest of the card says already. Details has them in full."""
    brief = (
        replace(
            reason,
            version="" if reason.code in _SAME_FOR_EACH_TARGET else reason.version,
            until=None if reason.code is Code.WINDOW_CLOSED else reason.until,
        )
        for reason in reasons
        if reason.code not in _TURNS
    )
    return tuple(dict.fromkeys(brief))


def _goes_without_saying(cluster: ClusterProgress, fates: Fates) -> bool:
    """It has finished well, or only waits for its turn."""
    run = cluster.run
    if cluster.state is ClusterState.HEALTHY:
        lost = (cluster.change.cluster, cluster.change.target) in fates
        return run.phase is Phase.DONE and not lost
    codes = {reason.code for reason in cluster.reasons}
    in_line = codes <= {*_TURNS, *([Code.CLUSTER_LOCKED] if Code.ROUND_ORDER in codes else [])}
    return cluster.state is ClusterState.WAITING and in_line and not run.sent


def cluster_text(cluster: ClusterProgress, fates: Fates, plan: Plan) -> str:
    change, run, state, installed = cluster.change, cluster.run, cluster.state, cluster.installed
    under_way = state in (ClusterState.RUNNING, ClusterState.FAILED)
    on_its_path = len(change.path) > 1 and (under_way or (run.step and run.phase is Phase.WAITING))
    ours = installed.version if installed and cluster.runs_what_was_sent else None
    fate = fates.get((change.cluster, ours)) if ours else None
    reasons = () if state in _SAY_NO_REASON else cluster.reasons
    reasons = tuple(r for r in reasons if (r.code, r.version) != (Code.PIN_LEFT, ours))
    fate_is_a_reason = any(r.version == ours and _FATES.get(r.code) is fate for r in reasons)
    saying = _STEPS[run.phase] if state is ClusterState.RUNNING else SAYINGS[state]
    if state is ClusterState.HEALTHY and (fate or run.phase is not Phase.DONE):
        saying = f"{'🟠' if fate else '✅'} on it, and healthy"
    return dotted(
        saying,
        (under_way or state is ClusterState.HEALTHY) and code(change.path[run.step]),
        on_its_path and f"step {run.step + 1} of {len(change.path)}",
        cluster.rolled_back_by
        and ("to be rolled back " if state in UNWELL else "")
        + f"by {', '.join(map(who, cluster.rolled_back_by))}",
        run.healthy_since
        and f"{'no worse' if run.started_ill else 'healthy'} since {local_time(run.healthy_since)}",
        cluster.slow and "this is slow",
        _has_pull_request(cluster, plan) and link(plan.pull_url or "", "pull request"),
        say(*reasons),
        cluster.firing and f"alarm {names(cluster.firing, 3)} is firing",
        cluster.not_before and f"starts {local_time(cluster.not_before)} at the earliest",
        _installed(cluster),
        fate and not fate_is_a_reason and f"{code(ours)} is {FATES[fate]}",
    )


# Why the run ended is no longer the point, or is said by the state itself.
_SAY_NO_REASON = (ClusterState.ROLLING_BACK, ClusterState.ROLLED_BACK, ClusterState.MOVED_ON)


def _has_pull_request(cluster: ClusterProgress, plan: Plan) -> bool:
    """Not for a step whose pull request is still to open, or whose pin needed none."""
    is_opening = plan.proposal is not None and plan.proposal.number is None
    is_ahead = cluster.run.has_reason(Code.PIN_AHEAD)
    return bool(plan.pull_url) and cluster.run.has_asked and not (is_opening or is_ahead)


def _installed(cluster: ClusterProgress) -> str:
    """Said wherever the state alone would leave it in doubt."""
    installed, state = cluster.installed, cluster.state
    short = state in (ClusterState.STOPPED, ClusterState.WAITING) and cluster.runs_what_was_sent
    unwell = state in (ClusterState.FAILED, ClusterState.UNHEALTHY, ClusterState.STILL_ILL)
    unwell |= state is ClusterState.ROLLED_BACK and installed is not None and installed.ill
    if not installed or not (short or unwell):
        return ""
    is_said = any(reason.state == installed for reason in cluster.reasons)
    if is_said or (installed.healthy and cluster.firing):
        return f"now on {code(installed.version)}"
    return now_on(installed)


def now_on(installed: AddonState) -> str:
    health = "healthy" if installed.healthy else escape(health_of(installed))
    return f"now on {code(installed.version)}, {health}"


def _state(progress: PlanProgress) -> tuple[str, str]:
    plan, clusters = progress.plan, progress.clusters
    unhealthy = progress.in_state(*UNWELL)
    match progress.state:
        case PlanState.RUNNING:
            finished = sum(cluster.run.phase is Phase.DONE for cluster in clusters)
            doing = "rolling back" if plan.rollback else "upgrading"
            doing = "ending after this step" if plan.ending else doing
            return "🔄", f"{doing}, {finished:,} of {len(plan.changes):,} finished"
        case PlanState.WAITING:
            return "🔴" if unhealthy else "⏳", waiting_word(progress.waits)
        case PlanState.ROLLED_BACK:
            back = progress.in_state(ClusterState.ROLLED_BACK)
            part = len(back) < len(plan.changes)
            return "↩️", f"rolled back{f' on {len(back):,}' if part else ''}"
        case PlanState.DONE:
            return "✅", f"{'rolled back' if plan.rollback else 'upgraded'} and healthy"
        case _:
            mark = "🔴" if unhealthy else "⚪"
            return mark, f"ended, with {progress.changed:,} changed"


def cautions(offer: PlanProgress) -> Iterator[str]:
    """All that approving would go on despite."""
    ill: dict[str, list[str]] = {}
    for change in offer.plan.changes:
        if change.ill_health and not change.troubled:
            ill.setdefault(health_of(change.ill_health), []).append(change.name)
    for health, clusters in ill.items():
        yield f"⚠️ Approving lets {names(clusters)} start from ill health: {escape(health)}"
    yield from (f"⚠️ {say(reason)}" for reason in offer.cautions[:_LINES_A_PLAN])
    if first := [change.name for change in offer.plan.changes if change.troubled]:
        yield f"{names(first, _NAMES_A_LINE)} must pass first"
    if offer.plan.terms.rolls_back and offer.ways_back:
        versions, barred = some(map(code, offer.ways_back)), names(offer.no_way_back, 3)
        unless = f", but for {barred}, where that is barred" if barred else ""
        yield f"↩️ The first cluster to fail goes back to {versions}{unless}"
