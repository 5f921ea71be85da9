"""What a card's plans call for in its thread, and who must be called to it."""

from collections.abc import Iterator, Sequence

from bot.app.explain import explain, health_of, state_of
from bot.app.messages import CardView
from bot.app.risk_text import briefing_text
from bot.domain.grouping import grouped
from bot.domain.ids import new_id
from bot.domain.news.cards import ReplyKind, ThreadReply
from bot.domain.risk.urgency import Urgency
from bot.domain.risk.verdict import VerdictReason
from bot.domain.rollout.plans import Plan, Status
from bot.domain.rollout.progress import ClusterProgress, ClusterState, PlanProgress, PlanState
from bot.domain.rollout.reasons import DROPOUTS, NEEDS_A_PERSON, Code
from bot.domain.rollout.runs import OVER, Phase
from bot.domain.rollout.transitions import SLOW_AFTER
from bot.domain.versions.addons import title
from bot.domain.wording import count, some, span

_ENDINGS_TOLD = 5
_HALTS_FROM_ELSEWHERE = (Code.HALTED_BY_FAILURE, Code.HALTED_BY_ROLLBACK, *DROPOUTS)
_ILL_ELSEWHERE = (Code.UNHEALTHY_ELSEWHERE, Code.SOAK_UNHEALTHY)


def verdict_replies(view: CardView) -> Iterator[ThreadReply]:
    """An edit notifies nobody, so a verdict that rises above any before it is also a reply."""
    verdict, known = view.briefing.verdict, view.card.urgency
    if not verdict or not known or known.reaches(verdict.urgency):
        return
    # That the target is now AWS's default has a reply of its own.
    became_default = any(entry.is_default for entry in view.offered)
    if not became_default or verdict.reasons != (VerdictReason.BELOW_DEFAULT,):
        addon, why = title(view.card.addon), briefing_text(view.briefing)
        text = f"The {addon} upgrade has become more urgent. {why}."
        broadcast = verdict.urgency is Urgency.REQUIRED
        yield ThreadReply.about(ReplyKind.MORE_URGENT, verdict.urgency, text, broadcast, view.calls)


def progress_replies(view: CardView) -> Iterator[ThreadReply]:
    for progress in view.plans:
        plan, approvers = progress.plan, _to_call(progress.plan, view.approvers)
        for cluster in progress.clusters:
            yield from _about_step(plan, cluster, approvers)
        yield from _needs_a_person(plan, progress.clusters, approvers)
        yield from _held_by_others(view, progress, approvers)
        if plan.status is Status.ENDED:
            # A bundle's expiry is told once for all of its add-ons: see `expiry_replies`.
            unawares = (_has_expired(plan) and not plan.bundle) or _ended_by_others(view, plan)
            calls = approvers if unawares or _ended_with(plan, Code.PIN_LEFT) else ()
            yield _ended(plan, progress.clusters, calls)


def expiry_replies(view: CardView) -> Iterator[ThreadReply]:
    """For a bundle's plans together. Those that one press approved expire at one time."""
    for plan in (each.plan for each in view.plans if _has_expired(each.plan)):
        text = f"The approval of the round in {plan.environment} has expired."
        subject, calls = new_id(plan.environment, plan.approved_at), _to_call(plan, view.approvers)
        yield ThreadReply.about(ReplyKind.ENDED, subject, text, True, calls)


def _to_call(plan: Plan, approvers: tuple[str, ...]) -> tuple[str, ...]:
    """Its voters, while they may still act. Failing them, as for `auto`, the whole team."""
    # Who is in a user group is known only at a press.
    has_group = any(id.startswith("S") for id in approvers)
    return tuple(v.by.id for v in plan.votes if has_group or v.by.id in approvers) or approvers


def _has_expired(plan: Plan) -> bool:
    return _ended_with(plan, Code.EXPIRED)


def _ended_with(plan: Plan, code: Code) -> bool:
    return any(run.has_reason(code) for run in plan.runs.values())


def _ended_by_others(view: CardView, plan: Plan) -> bool:
    """By another team's rollback. The team's own would have paused the plan, or be on its card."""
    ours = {entry.name for entry in view.card.entries}
    reasons = (reason for run in plan.runs.values() for reason in run.reasons)
    others = any(r.code is Code.ROLLED_BACK and ours.isdisjoint(r.names) for r in reasons)
    return others and not plan.paused_by


def _subject(plan: Plan) -> str:
    return f"{'The rollback of ' if plan.rollback else ''}{title(plan.addon)}"


def _about_step(
    plan: Plan, cluster: ClusterProgress, approvers: tuple[str, ...]
) -> Iterator[ThreadReply]:
    change, run = cluster.change, cluster.run
    attempt = f"{plan.id} {change.cluster} {run.step} {run.attempt}"
    step = f"{title(plan.addon)} {change.path[run.step]}"
    step = f"The rollback to {step}" if plan.rollback else step
    if run.failed:
        now = f"; it is now {state_of(run.seen)}" if run.seen else ""
        text = f"{step} failed on {change.name}: {explain(*run.reasons[-1:])}{now}."
        halted = "" if run.phase in OVER else " The rollout is halted."
        yield ThreadReply.about(ReplyKind.FAILED, attempt, text + halted, True, approvers)
    elif cluster.state is ClusterState.UNHEALTHY and cluster.has_landed_unwatched:
        now = f": {health_of(cluster.installed)}" if cluster.installed else ""
        text = f"{step} has reached {change.name} after its plan stopped, and is not healthy{now}."
        yield ThreadReply.about(ReplyKind.FAILED, attempt, text, True, approvers)
    elif run.slow and not run.is_unread:
        text = f"{step} is slow on {change.name}: over {span(SLOW_AFTER)}. Still following it."
        yield ThreadReply.about(ReplyKind.SLOW, attempt, text)
    if run.link and run.phase is Phase.PROPOSED:
        text = f"A pull request for {title(plan.addon)} in {plan.environment} is open."
        yield ThreadReply(run.link, text, link=run.link)


def _needs_a_person(
    plan: Plan, clusters: Sequence[ClusterProgress], approvers: tuple[str, ...]
) -> Iterator[ThreadReply]:
    waiting: dict[str, list[str]] = {}
    for cluster in clusters:
        for reason in cluster.run.reasons if cluster.run.phase not in OVER else ():
            if reason.code in NEEDS_A_PERSON:
                waiting.setdefault(explain(reason), []).append(cluster.change.name)
    for why, names in waiting.items():
        text = f"{_subject(plan)} on {some(names)} needs help: {why}"
        yield ThreadReply.about(ReplyKind.HELP, new_id(plan.id, why), text, True, approvers)
    # One failed read passes by itself. Its words can differ each time, so they are not in the key.
    if unread := [each for each in clusters if each.run.slow and each.run.is_unread]:
        where, why = some(each.change.name for each in unread), explain(*unread[0].run.reasons)
        text = f"{_subject(plan)} on {where} is held up, after over {span(SLOW_AFTER)}: {why}"
        yield ThreadReply.about(ReplyKind.HELP, f"{plan.id} unread", text, True, approvers)


def _held_by_others(
    view: CardView, progress: PlanProgress, approvers: tuple[str, ...]
) -> Iterator[ThreadReply]:
    """For an approved plan that waits on trouble of which this thread has not been told."""
    plan = progress.plan
    if plan.status is not Status.APPROVED:
        return
    told = {each.change.name for each in view.clusters if each.run.has_open_failure}
    ill = {each.change.name for each in view.clusters if each.state is ClusterState.UNHEALTHY}
    ill |= {entry.name for entry, state in view.by_hand.items() if state is ClusterState.UNHEALTHY}
    for reason in progress.waits:
        if reason.code in _HALTS_FROM_ELSEWHERE and progress.state is PlanState.HALTED:
            remedy = "Resume lifts this halt, and Cancel ends the rollout."
        elif reason.code in _ILL_ELSEWHERE and ill.intersection(reason.names):
            remedy = "It goes on once that is healthy again."
        else:
            continue
        if reason.code in DROPOUTS or told.isdisjoint(reason.names):
            text = f"{_subject(plan)} in {plan.environment} waits: {explain(reason)}. {remedy}"
            subject = new_id(plan.id, reason.code, reason.version, reason.names)
            yield ThreadReply.about(ReplyKind.HELP, subject, text, True, approvers)


def _ended(plan: Plan, clusters: Sequence[ClusterProgress], calls: tuple[str, ...]) -> ThreadReply:
    text = f"{_subject(plan)} in {plan.environment}: {'. '.join(_outcomes(plan, clusters))}."
    return ThreadReply.about(ReplyKind.ENDED, plan.id, text, bool(calls), calls)


def _outcomes(plan: Plan, clusters: Sequence[ClusterProgress]) -> Iterator[str]:
    """By the freshest look at each cluster: the first may have finished days before the last."""
    verb = "rolled back" if plan.rollback else "upgraded"
    finished = [each for each in clusters if each.run.phase is Phase.DONE]
    by_state = grouped(sorted(finished, key=lambda each: -each.state.value), _since_finishing)
    for since, alike in by_state.items():
        done = [each.change for each in alike]
        targets, names = some(sorted({c.target for c in done})), some(c.name for c in done)
        yield f"{count(len(done), 'cluster')} {verb} to {targets} {since} ({names})"
    stopped: dict[str, list[str]] = {}
    for each in clusters:
        if each.run.phase in (Phase.VOID, Phase.CANCELLED):
            # A rollback may be at work on it already, which is not how this plan left it.
            seen = each.run.seen if each.installed and each.installed.busy else each.installed
            left = f"; left {state_of(seen)}" if seen and each.run.sent else ""
            stopped.setdefault(explain(*each.run.reasons) + left, []).append(each.change.name)
    for why, stopped_names in list(stopped.items())[:_ENDINGS_TOLD]:
        yield f"Stopped on {some(stopped_names)}: {why}"
    if len(stopped) > _ENDINGS_TOLD:
        yield "Details has the rest"


def _since_finishing(cluster: ClusterProgress) -> str:
    installed = cluster.installed
    if not installed:
        return "and no longer there"
    if installed.version != cluster.change.target:
        return f"and since moved to {installed.version}"
    if not installed.ill:
        return "and healthy" if cluster.state is not ClusterState.UNSEEN else "and not seen since"
    was_ill = cluster.run.seen and cluster.run.seen.ill
    return "and still not healthy" if was_ill else "and no longer healthy"
