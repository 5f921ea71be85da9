"""Skip and Snooze. Each returns what to tell the presser in private."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import timedelta

from bot.app.approve.authority import Authority
from bot.app.approve.decisions import decide_on
from bot.app.offers import read_offers
from bot.app.ports import MOST_WRITES, Write
from bot.app.records.declined import declining
from bot.app.records.fleet import assess, read_stored_fleet
from bot.app.records.plans import cards_of, plans_of
from bot.domain.audit import Action, card_event
from bot.domain.errors import Refused
from bot.domain.news.cards import Card, Entry, EntryStatus, Kind
from bot.domain.news.offers import Offer, Route
from bot.domain.rollout.plans import Plan, Status
from bot.domain.wording import moment

_CLOSED = "This card is closed."


def skip(who: Authority, card_id: str) -> str:
    def decide(card: Card) -> str:
        cards = [each for each in cards_of(who.ctx.store, card) if each.is_open]
        plans = {each.id: plans_of(who.ctx.store, each) for each in cards}
        if not cards:
            raise Refused(_CLOSED)
        if any(plan.status is Status.APPROVED for own in plans.values() for plan in own):
            raise Refused("A rollout on this card is running. Cancel it, and let it end first.")
        assessment = assess(who.ctx, read_stored_fleet(who.ctx).fleet)
        for each in cards:
            offers = read_offers(who.ctx.store, each, assessment)
            declined = declining(who.ctx.store, each.addon, _own_upgrades(each, offers))
            writes = [*declined, *skipped(who, each, plans[each.id])]
            # Plans that do not fit in one commit go first, so that none outlives its card.
            for plan in writes[:-MOST_WRITES]:
                who.ctx.store.commit(plan)
            who.ctx.store.commit(*writes[-MOST_WRITES:])
        if card.kind is Kind.ROLLBACK:
            return "The rollback is called off. A rollout that it paused waits for Resume."
        return "Skipped. You will hear about the next version."

    return decide_on(who, "skip", Card, card_id, decide)


def _own_upgrades(card: Card, offers: Iterable[Offer]) -> Iterator[tuple[str, str]]:
    """A version that is withdrawn or blocked for now is skipped along with its stand-in."""
    for entry in offers:
        if entry.is_open and entry.route is not Route.OTHER_TEAM and not card.is_rollback(entry):
            yield from ((entry.cluster, v) for v in (entry.target, entry.fell_from) if v)


def snooze(who: Authority, card_id: str, length: timedelta) -> str:
    def decide(card: Card) -> str:
        if not card.is_open:
            raise Refused(_CLOSED)
        now = who.ctx.clock.now()
        detail = f"until {moment(now + length)}"
        who.ctx.store.commit(
            replace(card, snoozed_by=who.person, snoozed_until=now + length),
            card_event(card, Action.SNOOZE, who.person, now, detail),
        )
        return f"Snoozed {detail}. You will get a reminder then."

    return decide_on(who, "snooze", Card, card_id, decide)


def skipped(
    who: Authority, card: Card, plans: Collection[Plan], only: Collection[Entry] | None = None
) -> Iterator[Write]:
    """`only` names the entries to skip, where that is not all that are open."""
    chosen = {entry for entry in only or card.entries if entry.is_open}
    entries = [replace(e, standing=EntryStatus.SKIPPED) if e in chosen else e for e in card.entries]
    left = {entry.cluster for entry in entries if entry.is_open}
    for plan in plans:
        if plan.status is Status.OPEN and not left.issuperset(c.cluster for c in plan.changes):
            yield replace(plan, status=Status.RETIRED)
    yield replace(card, entries=tuple(entries), skipped_by=None if left else who.person)
    told = replace(card, entries=tuple(entry for entry in card.entries if entry in chosen))
    yield card_event(told, Action.SKIP, who.person, who.ctx.clock.now())
