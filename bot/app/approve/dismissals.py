"""Skip and Snooze. Each returns what to tell the presser in private."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from msgspec.structs import replace

from bot.app.approve.authority import Authority
from bot.app.approve.decisions import decide_on
from bot.app.jobs import Advance
from bot.app.ports import MOST_WRITES, Unreadable, Write, readable
from bot.app.records.plans import cards_of, plans_of
from bot.app.wording import audit
from bot.app.wording import decisions as words
from bot.domain.audit import Action, card_event, plan_event
from bot.domain.errors import Refused
from bot.domain.news.cards import Card, EntryStatus, Kind
from bot.domain.rollout import decisions
from bot.domain.rollout.plans import Plan, Status


def skip(who: Authority, card_id: str) -> str:
    def decide(card: Card) -> str:
        cards = [each for each in cards_of(who.ctx.store, card) if each.is_open]
        plans = {each.id: plans_of(who.ctx.store, each) for each in cards}
        if not cards:
            raise Refused(words.CARD_CLOSED)
        if any(p.goes_on and not p.approves_itself for own in plans.values() for p in own):
            raise Refused(words.CANCEL_FIRST)
        for each in cards:
            offers = (plan for plan in plans[each.id] if plan.status is Status.OPEN)
            entries = (
                replace(e, status=EntryStatus.SKIPPED) if e.is_open else e for e in each.entries
            )
            _commit(
                who,
                replace(each, entries=tuple(entries), skipped_by=who.person),
                *(replace(plan, status=Status.RETIRED) for plan in offers),
                card_event(each, Action.SKIP, who.person, who.ctx.clock.now()),
            )
        return words.ROLLBACK_SKIPPED if card.kind is Kind.ROLLBACK else words.SKIPPED

    return decide_on(who, "skip", Card, card_id, decide)


def snooze(who: Authority, card_id: str, length: timedelta) -> str:
    def decide(card: Card) -> str:
        if not card.is_open:
            raise Refused(words.CARD_CLOSED)
        now = who.ctx.clock.now()
        detail = audit.snooze(now + length)
        snoozed = replace(card, snoozed_by=who.person, snoozed_until=now + length)
        _commit(who, snoozed, card_event(card, Action.SNOOZE, who.person, now, detail))
        return words.snoozed(now + length, any(p.goes_on for p in plans_of(who.ctx.store, card)))

    return decide_on(who, "snooze", Card, card_id, decide)


def stopping_auto(who: Authority, cancelled: Plan) -> list[Write]:
    """What goes with a Cancel, which must work even where the card cannot be read."""
    if not cancelled.rollback and not cancelled.round:
        with suppress(Unreadable):
            if card := who.ctx.store.get(Card, cancelled.card):
                return [*_ending_auto(who, card, cancelled.id), replace(card, auto_stopped=True)]
    return []


def _commit(who: Authority, card: Card, *together: Write) -> None:
    ended = list(_ending_auto(who, card))
    writes = [*ended, *together, replace(card, auto_stopped=True)]
    # Plans that do not fit in one commit go first, so that none outlives its card.
    for write in writes[:-MOST_WRITES]:
        who.ctx.store.commit(write)
    who.ctx.store.commit(*writes[-MOST_WRITES:])
    if ended:
        who.ctx.queues.send(Advance())


def _ending_auto(who: Authority, card: Card, besides: str = "") -> Iterator[Write]:
    """Cancels the team's automatic patches of the add-on.

    Approving a patch writes its card too, so one that is approved meanwhile causes a conflict.
    """
    now = who.ctx.clock.now()
    for plan in readable(who.ctx.store, Plan):
        is_alike = (plan.team, plan.addon) == (card.team, card.addon) and plan.id != besides
        if is_alike and plan.approves_itself and plan.goes_on:
            yield decisions.cancelled(plan, who.person, now)
            yield plan_event(plan, Action.CANCEL, who.person, now)
