"""What every decision on a card or a plan goes through."""

from collections.abc import Callable
from typing import TypeVar

from bot.app.approve.authority import Authority
from bot.app.context import log, retrying
from bot.app.jobs import Announce
from bot.app.wording.errors import UNKNOWN_ID
from bot.app.wording.reasons import refusal
from bot.domain.audit import Action, Event, card_event, plan_event
from bot.domain.errors import Refused
from bot.domain.news.cards import Card
from bot.domain.rollout.plans import Plan
from bot.domain.rollout.reasons import NotAllowed

PlanOrCard = TypeVar("PlanOrCard", Plan, Card)


def decide_on(
    who: Authority,
    what: str,
    kind: type[PlanOrCard],
    id: str,
    decide: Callable[[PlanOrCard], str],
    or_admin: bool = False,
) -> str:
    """Loads, authorizes and decides, again if another writer gets in between."""
    log.info(what, extra={"correlation_id": id, "user": who.person.id})

    def attempt() -> tuple[str, Announce]:
        subject = who.ctx.store.get(kind, id, archived=True)
        with who.audited(what, _refusal_about(who, subject) if subject else None):
            who.require_insider()
            if not subject:
                raise Refused(UNKNOWN_ID)
            who.require_approver(subject.team, or_admin)
            try:
                return decide(subject), _redrawing(subject)
            except NotAllowed as error:
                raise Refused(refusal(error.reason)) from None

    reply, job = retrying(attempt)
    who.ctx.queues.send(job)
    return reply


def _redrawing(subject: Plan | Card) -> Announce:
    """Only a way back, which puts a hold on a version, can show on another team's cards."""
    goes_back = isinstance(subject, Plan) and any(change.goes_back for change in subject.changes)
    return Announce(teams=() if goes_back else (subject.team,))


def _refusal_about(who: Authority, subject: Plan | Card) -> Event:
    if isinstance(subject, Plan):
        return plan_event(subject, Action.REFUSAL, who.person, who.ctx.clock.now())
    return card_event(subject, Action.REFUSAL, who.person, who.ctx.clock.now())
