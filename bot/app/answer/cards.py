"""All that a card holds, for its Details and Commands."""

from bot.app.card_views import CardViews
from bot.app.context import Context
from bot.app.messages import CardCommands, CardView
from bot.app.offers import read_offers
from bot.app.ports import readable
from bot.app.records.fleet import load_assessment
from bot.app.records.plans import cards_of, plans_of
from bot.app.situations import Situations
from bot.domain.errors import UNKNOWN_ID, BadRequest
from bot.domain.news.cards import Card
from bot.domain.rollout.applied import Applied
from bot.domain.rollout.plans import Plan


def look_up_cards(ctx: Context, card_id: str) -> list[Card]:
    """More than one only for a bundle."""
    card = ctx.store.get(Card, card_id, archived=True)
    if not card:
        raise BadRequest(UNKNOWN_ID)
    return cards_of(ctx.store, card)


def look_up_views(ctx: Context, card_id: str) -> list[CardView]:
    store, cards = ctx.store, look_up_cards(ctx, card_id)
    records = (last for card in cards for last in readable(store, Applied, card.addon))
    applied = {(last.cluster, last.addon): last for last in records}
    situations = Situations(load_assessment(ctx), applied, store)
    views = CardViews(situations, applied, readable(store, Card), readable(store, Plan))
    return [views.view(card, plans_of(store, card)) for card in cards]


def look_up_commands(ctx: Context, card_id: str) -> list[CardCommands]:
    cards, assessment = look_up_cards(ctx, card_id), load_assessment(ctx)
    return [CardCommands(card, read_offers(ctx.store, card, assessment)) for card in cards]
