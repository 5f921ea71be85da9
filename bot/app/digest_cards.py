"""A team's open cards and their holds, for its digest and for the digest's See all."""

from collections.abc import Iterable, Mapping, Sequence

from bot.app.card_views import CardViews
from bot.app.messages import HoldView, OpenCard
from bot.app.records.outbox import OutboxMessage
from bot.app.reports.digest import FirstAsked, asked_since


def open_cards(
    views: CardViews, team: str, asked: FirstAsked, posts: Mapping[str, OutboxMessage]
) -> tuple[OpenCard, ...]:
    found = []
    for card in views.open_cards(team):
        plans, post = views.situations.plans_on(card.id), posts.get(card.message_key)
        is_readable = all(map(views.situations.readable_rollout, plans))
        view = views.view(card, plans) if is_readable else None
        since = {plan.id: asked_since(plan, asked) for plan in plans}
        channel, ts = (post.channel, post.ts) if post else (None, None)
        found.append(OpenCard(card, view, since, channel, ts))
    return tuple(found)


def with_holds_of(cards: Sequence[OpenCard], held: Iterable[HoldView]) -> tuple[HoldView, ...]:
    shown = (hold for each in cards if each.view for hold in each.view.holds)
    return tuple(dict.fromkeys((*held, *shown)))
