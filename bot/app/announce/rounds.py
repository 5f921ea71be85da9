"""A round's one message, drawn from its cards once each has been brought up to date."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from bot.app.announce.calls import approval_replies, lost_votes_replies, reply_message
from bot.app.announce.progress import expiry_replies
from bot.app.assessment import FleetAssessment
from bot.app.boundary import Failures
from bot.app.card_views import CardViews
from bot.app.context import Context
from bot.app.messages import CardView, Chat, RoundView
from bot.app.ports import Unchanged, Write
from bot.app.records.failures import Work
from bot.app.records.outbox import OutboxMessage
from bot.domain.news.cards import Card
from bot.domain.rollout.plans import Plan


def post_rounds(
    ctx: Context,
    chat: Chat,
    views: CardViews,
    cards: Mapping[str, Card],
    posts: Mapping[str, OutboxMessage],
    failures: Failures,
) -> None:
    """`cards` are as they were just written. `posts` were read before the fleet."""
    plans_on, assessment = views.situations.plans_on, views.situations.assessment
    for first in (card for card in cards.values() if card.round[:1] == (card.id,)):
        # A round with a card missing is being archived, or has a part that cannot be read.
        if not all(id in cards for id in first.round):
            continue
        with failures.boundary(Work.CARDS, f"round {first.id}", first.team):
            members = tuple(views.view(cards[id], plans_on(id)) for id in first.round)
            round = RoundView(members, _needing_own_decision(members, assessment))
            own = [plan for id in first.round for plan in plans_on(id)]
            ctx.store.commit(*_redraw(ctx, chat, round, own, posts.get(first.id)))


def _redraw(
    ctx: Context, chat: Chat, round: RoundView, plans: Sequence[Plan], post: OutboxMessage | None
) -> Sequence[Write]:
    first, now, writes = round.cards[0], ctx.clock.now(), list[Write]()
    # One reply speaks for all the add-ons of an environment.
    offers = {offer.plan.environment: offer for offer in reversed(round.offers)}
    begun = (each for view in round.cards for each in view.plans if each.plan.approved_at)
    together = replace(first, plans=(*begun, *offers.values()))
    whole = replace(first, plans=tuple(each for view in round.cards for each in view.plans))
    lapses = (*lost_votes_replies(whole, plans), *expiry_replies(whole))
    asks = approval_replies(together, in_round=[offer.plan for offer in round.offers])
    card, fresh = first.card.saying((*lapses, *asks))
    if fresh and post and (post.ts or post.claimed_at):
        writes.append(reply_message(ctx, chat, card, fresh, now))
    body = chat.render(round)
    if not post:
        writes.append(OutboxMessage(card.id, card.team, body, now, editable=True))
    elif post.body != body:
        writes.append(replace(post, body=body))
    # If the card was archived since it was read, its message must not come back.
    return [*writes, card if fresh else Unchanged(card)] if writes or fresh else []


def _needing_own_decision(views: Sequence[CardView], assessment: FleetAssessment) -> frozenset[str]:
    """The offers on which ill health or a hazard has turned up since the round was asked for."""

    def is_risky(plan: Plan) -> bool:
        for change in plan.changes:
            cluster = assessment.fleet.by_arn.get(change.cluster)
            finding = cluster and assessment.finding(cluster, plan.addon)
            # The ill health of a cluster in trouble is what its hold is about, and Resume is for.
            is_ill = change.ill_health and not change.troubled
            if is_ill or (finding and assessment.of(finding, change.path).is_threatened):
                return True
        return False

    offers = (each.plan for view in views for each in view.plans if not each.plan.approved_at)
    return frozenset(plan.id for plan in offers if plan.rollback or is_risky(plan))
