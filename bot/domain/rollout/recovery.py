"""What Resume and Roll back do to a plan. Unlike a vote, they depend on the fleet."""

from collections.abc import Iterable
from dataclasses import replace

from bot.domain.grouping import grouped
from bot.domain.news.cards import Card, Entry, Kind
from bot.domain.rollout.decisions import can_cancel, rollback_halts
from bot.domain.rollout.plans import Plan, Status
from bot.domain.rollout.reasons import Code, NotAllowed, Reason
from bot.domain.rollout.runs import Change, Phase
from bot.domain.rollout.situation import Situation
from bot.domain.rollout.stored_checks import plan_is_halted, plan_is_over
from bot.domain.rollout.transitions import RunEvent, Trigger, advanced


def why_not_resume(at: Situation) -> Reason | None:
    plan = at.plan
    if plan.runs and (over := plan_is_over(at)):
        return over
    if plan.status is not Status.APPROVED or not plan_is_halted(at):
        return Reason(Code.NOT_HALTED)
    return None


def resumed(at: Situation) -> Plan:
    """It lifts the halts for this plan alone. Every other gate stands, the canary among them."""
    if why := why_not_resume(at):
        raise NotAllowed(why)
    plan = at.plan.with_terms(at.shown_terms)
    plan = advanced(plan, {change: _retry(at, change) for change in at.failed})
    waived = (*plan.waived, *(halt.id for halt in at.holding), *at.dropouts)
    return replace(plan, waived=waived, paused_by=None)


def _retry(at: Situation, change: Change) -> RunEvent:
    had_landed = at.version_on(change) == at.plan.version(change)
    return RunEvent(Trigger.RETRIED, at.now, had_landed=had_landed)


def called_off_by_resume(at: Situation, card: Card, its_plans: Iterable[Plan]) -> list[Entry]:
    """A rollback that was drawn up before a Resume would miss the clusters that come after it.

    Another environment's is not for this plan's button to decide, and an approved one has Cancel.
    """
    plan, clusters = at.plan, {change.cluster for change in at.plan.changes}
    if not plan.paused_by or (card.kind, card.addon) != (Kind.ROLLBACK, plan.addon):
        return []
    # An entry stays open until a poll has seen what its step did.
    approved = {c.cluster for p in its_plans for c in (*p.unfinished, *p.in_phase(Phase.DONE))}

    def is_here(entry: Entry) -> bool:
        same_place = (card.team, entry.environment) == (plan.team, plan.environment)
        return entry.cluster in clusters or same_place

    here = [e for e in card.entries if e.is_open and e.cluster not in approved and is_here(e)]
    concerns = any(e.cluster in clusters for e in here) or would_be_ended_by(at, here)
    return here if concerns else []


def would_be_ended_by(at: Situation, rollback: Iterable[Entry]) -> bool:
    """Whether rolling back these clusters would end this plan, or retire it if it is an offer."""
    if at.plan.status is not Status.OPEN and not can_cancel(at.plan):
        return False
    for environment, entries in grouped(rollback, lambda entry: entry.environment or "").items():
        leaving = {entry.cluster: entry.installed for entry in entries}
        halts = rollback_halts("", at.plan.addon, environment, leaving, (), at.now)
        if any(map(at.is_reached_by, halts)):
            return True
    return False


def paused_as_asked(at: Situation, rollbacks: Iterable[Card]) -> Plan:
    """For an offer: it is paused while a rollback is asked for, so approving it starts nothing.

    Once it is approved, only Resume lifts the pause.
    """
    for card in rollbacks:
        if would_be_ended_by(at, (entry for entry in card.entries if entry.is_open)):
            return replace(at.plan, paused_by=card.requested_by)
    return replace(at.plan, paused_by=None)
