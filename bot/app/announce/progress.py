"""What a card's plans call for in its thread, and who must be called to it.

Trouble with a version is no reply, but a message of its own: see `trouble_calls`.
"""

from collections.abc import Iterator, Sequence

from bot.app.messages import CardView
from bot.app.wording.reasons import explain, state_of
from bot.app.wording.risk import briefing_text
from bot.domain.grouping import grouped
from bot.domain.ids import new_id
from bot.domain.news.cards import ReplyKind, ThreadReply
from bot.domain.risk.urgency import Urgency
from bot.domain.risk.verdict import VerdictReason
from bot.domain.rollout.plans import Plan, Status
from bot.domain.rollout.progress import ClusterProgress, ClusterState, PlanProgress
from bot.domain.rollout.reasons import NEEDS_A_PERSON, Code
from bot.domain.rollout.runs import SLOW_AFTER, Phase
from bot.domain.versions.addons import title
from bot.domain.wording import count, some, span

_ENDINGS_TOLD = 5
_STILL_OPEN = {Code.PULL_LEFT_OPEN, Code.PULL_NOT_CLOSED}
# Those who approved cannot know of these, and have something to do about each.
_SURPRISES = {
    Code.TROUBLED_VOID,
    Code.TURNED_ILL,
    Code.HAZARD_NOT_SHOWN,
    Code.PIN_LEFT,
    *_STILL_OPEN,
}
_NO_SURPRISE_IN_A_ROLLBACK = {Code.CANCELLED, Code.ALREADY_BACK, Code.STEP_FAILED}


def verdict_replies(view: CardView) -> Iterator[ThreadReply]:
    """An edit notifies nobody, so a verdict that rises above any before it is also a reply."""
    verdict, known = view.urged.verdict, view.card.urgency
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
    for why in view.withdrawals:
        text = f"{explain(why)}. This card still offers it in the regions that list it."
        yield ThreadReply.about(ReplyKind.WARNING, f"withdrawn {why.version}", text, True)
    for progress in view.plans:
        plan, approvers = progress.plan, _to_call(progress.plan, view.approvers)
        for cluster in progress.clusters:
            yield from _about_step(plan, cluster, approvers)
        yield from _needs_a_person(progress, approvers)
        yield from _holds_that_only_warn(progress)
        if plan.status is Status.ENDED:
            yield _ended(plan, progress.clusters, approvers)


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
    return plan.ending is not None and plan.ending.reason.code is Code.EXPIRED


def _subject(plan: Plan) -> str:
    return f"{'The rollback of ' if plan.rollback else ''}{title(plan.addon)}"


def _about_step(
    plan: Plan, cluster: ClusterProgress, approvers: tuple[str, ...]
) -> Iterator[ThreadReply]:
    name, run = cluster.change.name, cluster.run
    key = f"{plan.id} {cluster.change.cluster} {run.step}"
    step = f"{'The rollback to ' if plan.rollback else ''}{title(plan.addon)} {run.version}"
    if run.phase is Phase.FAILED and plan.rollback:
        now = f"; it is now {state_of(run.seen)}" if run.seen else ""
        text = f"{step} failed on {name}: {explain(*run.reasons)}{now}. It goes no further."
        yield ThreadReply.about(ReplyKind.FAILED, key, text, True, approvers)
    elif cluster.slow and not run.unread_since:
        text = f"{step} is slow on {name}: over {span(SLOW_AFTER)}. Still following it."
        yield ThreadReply.about(ReplyKind.SLOW, key, text)
    if plan.pull_url and plan.proposal and plan.proposal.number and run.phase is Phase.PROPOSED:
        text = f"A pull request for {title(plan.addon)} in {plan.environment} is open."
        yield ThreadReply(plan.pull_url, text, link=plan.pull_url)


def _needs_a_person(progress: PlanProgress, approvers: tuple[str, ...]) -> Iterator[ThreadReply]:
    plan, waiting = progress.plan, dict[str, list[str]]()
    planned = [cluster for cluster in progress.clusters if cluster.is_planned]
    for cluster in planned:
        for reason in (each for each in cluster.reasons if each.code in NEEDS_A_PERSON):
            waiting.setdefault(explain(reason), []).append(cluster.change.name)
    for why, names in waiting.items():
        text = f"{_subject(plan)} on {some(names)} needs help: {why}"
        yield ThreadReply.about(ReplyKind.HELP, new_id(plan.id, why), text, True, approvers)
    # One failed read passes by itself. Its words can differ each time, so they are not in the key.
    if unread := [each for each in planned if each.slow and each.run.is_unread]:
        where, why = some(each.change.name for each in unread), explain(*unread[0].run.reasons)
        text = f"{_subject(plan)} on {where} is held up, after over {span(SLOW_AFTER)}: {why}"
        yield ThreadReply.about(ReplyKind.HELP, f"{plan.id} unread", text, True, approvers)
    # Anything above has called them already, and so has the plan that a round waits for.
    is_told = waiting or unread or any(why.code is Code.BUNDLE_ORDER for why in progress.waits)
    if progress.stalled and not is_told:
        text = (
            f"{_subject(plan)} in {plan.environment} has waited for a day, with no end in sight "
            f"before its approval expires: {explain(*progress.waits[:_ENDINGS_TOLD])}."
        )
        yield ThreadReply.about(ReplyKind.HELP, f"{plan.id} stalled", text, True, approvers)


def _holds_that_only_warn(progress: PlanProgress) -> Iterator[ThreadReply]:
    plan = progress.plan
    for hold in progress.holds if plan.goes_on or plan.votes else ():
        if unshown := hold.incidents[plan.terms.holds.get(hold.version, 0) :]:
            text = (
                f"{title(plan.addon)} {hold.version} is on hold, after trouble on another team's "
                f"{unshown[0].name}. So far that has not stopped {plan.environment}."
            )
            yield ThreadReply.about(ReplyKind.WARNING, f"{plan.id} {hold.version}", text, True)


def _ended(
    plan: Plan, clusters: Sequence[ClusterProgress], approvers: tuple[str, ...]
) -> ThreadReply:
    codes = {reason.code for cluster in clusters for reason in cluster.reasons}
    ending = plan.ending.reason.code if plan.ending else None
    # A bundle's expiry is told once for all of its add-ons: see `expiry_replies`.
    is_surprise = codes & _SURPRISES or (ending is Code.EXPIRED and not plan.bundle)
    is_stuck = plan.rollback and ending and ending not in _NO_SURPRISE_IN_A_ROLLBACK
    is_ill = any(c.run.phase is Phase.DONE and c.installed and c.installed.ill for c in clusters)
    mended_nothing = plan.rollback and is_ill
    calls = approvers if is_surprise or is_stuck or mended_nothing or plan.left_open else ()
    link = plan.pull_url if ending and not plan.merged_at else None
    was_closed = link and not plan.left_open and ending is not Code.PULL_CLOSED
    outcomes = [*_outcomes(plan, clusters), *(["Its pull request is closed"] if was_closed else ())]
    if plan.left_open and not codes & _STILL_OPEN:
        outcomes.append("Its pull request is left open")
    text = f"{_subject(plan)} in {plan.environment}: {'. '.join(outcomes)}."
    broadcast = bool(calls or (was_closed and ending is not Code.CANCELLED))
    return ThreadReply(ReplyKind.ENDED.key(plan.id), text, broadcast, link=link, calls=calls)


def _outcomes(plan: Plan, clusters: Sequence[ClusterProgress]) -> Iterator[str]:
    """By the freshest look at each cluster: the first may have finished days before the last."""
    verb = "rolled back" if plan.rollback else "upgraded"
    finished = [each for each in clusters if each.run.phase is Phase.DONE]
    by_state = grouped(sorted(finished, key=lambda each: -each.state.value), _since_finishing)
    for since, alike in by_state.items():
        done = [each.change for each in alike]
        targets, names = some(sorted({c.target for c in done})), some(c.name for c in done)
        yield f"{count(len(done), 'cluster')} {verb} to {targets} {since} ({names})"
    stopped: dict[tuple[str, str], list[str]] = {}
    for each in (each for each in clusters if each.run.phase is not Phase.DONE):
        # A rollback may be at work on it already, which is not how this plan left it.
        seen = each.run.seen if each.installed and each.installed.busy else each.installed
        left = f"; left {state_of(seen)}" if seen and each.run.sent and not each.firing else ""
        word = "Failed" if each.run.phase is Phase.FAILED else "Stopped"
        reasons = (
            why
            for why in each.reasons
            if why.code is not Code.PULL_CLOSED or len(each.reasons) == 1
        )
        stopped.setdefault((word, explain(*reasons) + left), []).append(each.change.name)
    for (word, why), stopped_names in list(stopped.items())[:_ENDINGS_TOLD]:
        yield f"{word} on {some(stopped_names)}: {why}"
    if len(stopped) > _ENDINGS_TOLD:
        yield "Details has the rest"


def _since_finishing(cluster: ClusterProgress) -> str:
    installed = cluster.installed
    if not installed:
        return "and no longer there"
    if installed.version != cluster.change.target:
        return f"and since moved to {installed.version}"
    if cluster.firing:
        return "and followed by an alarm"
    if not installed.ill:
        return "and healthy" if cluster.state is not ClusterState.UNSEEN else "and not seen since"
    was_ill = cluster.run.seen and cluster.run.seen.ill
    return "and still not healthy" if was_ill else "and no longer healthy"
