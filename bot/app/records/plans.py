"""Loading a card's plans, whatever state other cards' are in, and storing any number of them."""

from collections.abc import Sequence

from msgspec.structs import replace

from bot.app.ports import MOST_WRITES, Store, Unchanged, Unreadable, Write
from bot.domain.audit import Event
from bot.domain.news.cards import Card
from bot.domain.rollout.plans import Plan


def plans_of(store: Store, card: Card) -> list[Plan]:
    """Raises Unreadable only if one of this card's own plans cannot be decoded."""
    found = store.read_each(Plan)
    for item in found:
        if isinstance(item, Unreadable) and card.plan_ids.intersection(item.key):
            raise item
    return [plan for plan in found if isinstance(plan, Plan) and plan.card == card.id]


def cards_of(store: Store, card: Card) -> list[Card]:
    """All the cards that share this one's message: itself, unless it is in a round."""
    found = (card if id == card.id else store.get(Card, id, archived=True) for id in card.round)
    return list(filter(None, found)) or [card]


def commit_cards(store: Store, writes: Sequence[Write]) -> None:
    """Cards with their plans: in one commit or, with too many plans for that, in a safe order.

    Plans that end go before their card, and new ones after it. So no plan outlives what the card
    said of it, and whatever an interruption leaves out is drafted again by the next pass.
    """
    if len(writes) <= MOST_WRITES:
        store.commit(*writes)
        return
    plans = {write.id: write for write in writes if isinstance(write, Plan)}
    events = [write for write in writes if isinstance(write, Event) and write.plan in plans]
    rest = [write for write in writes if not isinstance(write, Plan) and write not in events]
    cards = [write for write in rest if isinstance(write, Card)]
    for plan in (plan for plan in plans.values() if plan.rev):
        as_read = (Unchanged(card) for card in cards if card.id == plan.card)
        store.commit(plan, *as_read, *(event for event in events if event.plan == plan.id))
    store.commit(*rest)
    for card in cards:
        new = [plan for plan in plans.values() if not plan.rev and plan.card == card.id]
        # Another run that finds these plans missing drafts its own, and so changes the card.
        as_stored, room = Unchanged(replace(card, rev=card.rev + 1)), MOST_WRITES - 1
        for start in range(0, len(new), room):
            store.commit(as_stored, *new[start : start + room])
