"""One plan, on a card or in `/eks status`: its state, who approved it, and each cluster."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from bot.app.explain import explain, health_of, waiting_word
from bot.domain.fleet.health import AddonState
from bot.domain.news.cards import Fate
from bot.domain.rollout.plans import MOST_CLUSTERS
from bot.domain.rollout.progress import ClusterProgress, ClusterState, PlanProgress, PlanState
from bot.domain.rollout.reasons import HALTS, Code, Reason
from bot.domain.rollout.runs import Phase
from bot.domain.wording import count
from bot.slack.views.text import code, dotted, escape, lines, link, local_time, names, who

Fates = Mapping[tuple[str, str], Fate]  # By cluster and version.

SAYINGS = {
    ClusterState.FAILED: "🔴 failed",
    ClusterState.UNHEALTHY: "🔴 not healthy",
    ClusterState.ROLLING_BACK: "↩️ to be rolled back",
    ClusterState.WAITING: "⏳ waiting",
    ClusterState.STILL_ILL: "🟠 on it, and still not healthy",
    ClusterState.UNSEEN: "❔ on it, health not known now",
    ClusterState.ROLLED_BACK: "↩️ rolled back",
    ClusterState.WENT_BACK: "⚪ since put back on an older version",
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
    Code.RETRY_FIRST,
    Code.CANARY_FIRST,
    Code.HEALTHY_CANARY_FIRST,
    Code.BUNDLE_ORDER,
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
        f"approved by {voters or 'auto: patch'}",
        plan.cancelled_by and f"cancelled by {who(plan.cancelled_by)}",
    )


def plan_text(progress: PlanProgress, fates: Fates) -> str:
    """One line, and one more for each thing that sets some of its clusters apart."""
    if progress.state is PlanState.OFFERED:
        return lines(offer_line(progress), *cautions(progress))
    alike: dict[str, list[str]] = {}
    for cluster in sorted(progress.clusters, key=lambda each: each.state.value):
        if not _goes_without_saying(cluster, fates):
            run = replace(
                cluster.run, reasons=_briefly(cluster.run.reasons, cluster.run.not_before)
            )
            alike.setdefault(cluster_text(replace(cluster, run=run), fates), []).append(
                cluster.change.name
            )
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
        say(*_briefly(offer.waits, offer.not_before)[:_LINES_A_PLAN]),
        offer.not_before and f"starts {local_time(offer.not_before)} at the earliest",
    )


def say(*reasons: Reason) -> str:
    return explain(*reasons, quote=escape, when=local_time)


def _briefly(reasons: Sequence[Reason], not_before: datetime | None) -> tuple[Reason, ...]:
    """Without what the rest of the card says already. Details has them in full."""
    halted = any(reason.code in HALTS for reason in reasons)
    brief = (
        replace(
            reason,
            version="" if reason.code in _SAME_FOR_EACH_TARGET else reason.version,
            until=None if reason.code is Code.WINDOW_CLOSED and not_before else reason.until,
        )
        for reason in reasons
        if reason.code not in _TURNS and not (halted and reason.code is Code.UNHEALTHY_ELSEWHERE)
    )
    return tuple(dict.fromkeys(brief))


def _goes_without_saying(cluster: ClusterProgress, fates: Fates) -> bool:
    """It has finished well, or only waits for its turn."""
    run = cluster.run
    if cluster.state is ClusterState.HEALTHY:
        lost = (cluster.change.cluster, cluster.change.target) in fates
        return run.phase is Phase.DONE and not lost
    codes = {reason.code for reason in run.reasons}
    in_line = codes <= {*_TURNS, *([Code.CLUSTER_LOCKED] if Code.BUNDLE_ORDER in codes else [])}
    return cluster.state is ClusterState.WAITING and in_line and not run.sent


def cluster_text(cluster: ClusterProgress, fates: Fates) -> str:
    change, run, state, installed = cluster.change, cluster.run, cluster.state, cluster.installed
    under_way = state in (ClusterState.RUNNING, ClusterState.FAILED)
    on_its_path = len(change.path) > 1 and (under_way or (run.step and run.phase is Phase.WAITING))
    ours = installed.version if installed and cluster.runs_what_was_sent else None
    fate = fates.get((change.cluster, ours)) if ours else None
    reasons = () if state in _SAY_NO_REASON else run.reasons
    reasons = tuple(r for r in reasons if (r.code, r.version) != (Code.PIN_LEFT, ours))
    fate_is_a_reason = any(r.version == ours and _FATES.get(r.code) is fate for r in reasons)
    saying = _STEPS[run.phase] if state is ClusterState.RUNNING else SAYINGS[state]
    if state is ClusterState.HEALTHY and (fate or run.phase is not Phase.DONE):
        saying = f"{'🟠' if fate else '✅'} on it, and healthy"
    return dotted(
        saying,
        (under_way or state is ClusterState.HEALTHY) and code(change.path[run.step]),
        on_its_path and f"step {run.step + 1} of {len(change.path)}",
        state in (ClusterState.ROLLING_BACK, ClusterState.ROLLED_BACK)
        and cluster.rolled_back_by
        and f"by {', '.join(map(who, cluster.rolled_back_by))}",
        run.healthy_since
        and f"{'no worse' if run.started_ill else 'healthy'} since {local_time(run.healthy_since)}",
        run.slow and "this is slow",
        run.link and link(run.link, "pull request"),
        say(*reasons),
        run.not_before and f"starts {local_time(run.not_before)} at the earliest",
        _installed(cluster),
        fate and not fate_is_a_reason and f"{code(ours)} is {fate}",
    )


# Why the run ended is no longer the point, or is said by the state itself.
_SAY_NO_REASON = (ClusterState.ROLLING_BACK, ClusterState.ROLLED_BACK, ClusterState.MOVED_ON)


def _installed(cluster: ClusterProgress) -> str:
    """Said wherever the state alone would leave it in doubt."""
    installed, state = cluster.installed, cluster.state
    short = state in (ClusterState.STOPPED, ClusterState.WAITING) and cluster.runs_what_was_sent
    unwell = state in (ClusterState.FAILED, ClusterState.UNHEALTHY, ClusterState.STILL_ILL)
    if not installed or not (short or unwell):
        return ""
    if installed.healthy and cluster.runs_what_an_alarm_failed:
        return f"now on {code(installed.version)}"
    return now_on(installed)


def now_on(installed: AddonState) -> str:
    health = "healthy" if installed.healthy else escape(health_of(installed))
    return f"now on {code(installed.version)}, {health}"


def _state(progress: PlanProgress) -> tuple[str, str]:
    plan, clusters = progress.plan, progress.clusters
    unhealthy = progress.in_state(ClusterState.UNHEALTHY)
    match progress.state:
        case PlanState.HALTED:
            return "🔴", "halted"
        case PlanState.PAUSED:
            return "⏸️", "paused, since a rollback was asked for"
        case PlanState.RUNNING:
            finished = len(plan.in_phase(Phase.DONE))
            doing = "rolling back" if plan.rollback else "upgrading"
            return "🔄", f"{doing}, {finished:,} of {len(plan.changes):,} finished"
        case PlanState.WAITING:
            return "🔴" if unhealthy else "⏳", waiting_word(progress.waits)
        case PlanState.ROLLED_BACK:
            back = progress.in_state(ClusterState.ROLLED_BACK)
            part = any(c.runs_what_was_sent for c in clusters)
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
        if change.ill_health and not offer.plan.rollback:
            ill.setdefault(health_of(change.ill_health), []).append(change.name)
    for health, clusters in ill.items():
        yield f"⚠️ Approving lets {names(clusters)} start from ill health: {escape(health)}"
    yield from (f"⚠️ {say(reason)}" for reason in offer.cautions[:_LINES_A_PLAN])
