"""All that a card holds, for its Details and Commands."""

from bot.app.card_views import CardViews
from bot.app.context import Context
from bot.app.messages import CardCommands, CardView, Experience, HoldView
from bot.app.offers import read_offers
from bot.app.ports import readable
from bot.app.records.fleet import load_assessment
from bot.app.records.plans import cards_of, plans_of
from bot.app.situations import Situations
from bot.app.wording.errors import UNKNOWN_ID, not_on_hold
from bot.domain.errors import BadRequest
from bot.domain.news.cards import Card
from bot.domain.versions.addons import addon_called, nearest_addons
from bot.domain.versions.nearest import nearest_versions


def look_up_cards(ctx: Context, card_id: str) -> list[Card]:
    """More than one only for a round."""
    card = ctx.store.get(Card, card_id, archived=True)
    if not card:
        raise BadRequest(UNKNOWN_ID)
    return cards_of(ctx.store, card)


def look_up_views(ctx: Context, card_id: str) -> list[CardView]:
    store, cards = ctx.store, look_up_cards(ctx, card_id)
    views = CardViews(Situations.reading(store, load_assessment(ctx)), readable(store, Card))
    return [views.view(card, plans_of(store, card)) for card in cards]


def look_up_hold(ctx: Context, addon: str, version: str) -> tuple[HoldView, Experience]:
    views = CardViews(Situations(load_assessment(ctx), ctx.store, ()), ())
    holds = views.situations.holds
    held = {name for name, _ in holds.known}
    addon = addon_called(addon, held) or addon
    if not (hold := holds.on(addon, version) or holds.on(addon, f"v{version}")):
        nearest = nearest_versions(version, (each.version for each in holds.of(addon)))
        raise BadRequest(not_on_hold(addon, version, nearest or nearest_addons(addon, held)))
    besides = {incident.cluster for incident in hold.incidents}
    return views.hold(hold), views.experience(addon, hold.version, besides)


def look_up_commands(ctx: Context, card_id: str) -> list[CardCommands]:
    cards, assessment = look_up_cards(ctx, card_id), load_assessment(ctx)
    return [
        CardCommands(
            card, read_offers(ctx.store, card, assessment), ctx.config.rollout_order(card.team)
        )
        for card in cards
    ]
