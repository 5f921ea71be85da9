"""Dropping what is no longer worth saying from the messages that Slack has not taken.

A card that waits is sent as it then stands, or dropped if it has closed unposted. The opening
summary is written afresh each day, and a digest gives way to the next one.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from bot.app.boundary import Failures
from bot.app.context import Context, log
from bot.app.ports import Archive, Delete
from bot.app.records.failures import Work
from bot.app.records.outbox import OutboxMessage, Purpose
from bot.app.records.plans import cards_of, plans_of
from bot.domain.news.cards import Card

_STALE_AFTER = timedelta(days=8)  # By then a digest has had its successor.
_LATE_AFTER = timedelta(minutes=1)  # A card that is posted on time costs no read here.


def drop_superseded(
    ctx: Context, failures: Failures, posts: Sequence[OutboxMessage], until: datetime
) -> list[OutboxMessage]:
    """Returns the messages that are left. One that another run may be sending always is."""
    now, left = ctx.clock.now(), {post.key: post for post in posts}
    replies: dict[str | None, list[OutboxMessage]] = defaultdict(list)
    last_digest: dict[str, str] = {}  # Its key, by team.
    for post in sorted(posts, key=lambda post: post.created_at):
        replies[post.parent].append(post)
        if post.purpose is Purpose.DIGEST:
            last_digest[post.team] = post.key
    for post in posts:
        is_late = post.is_due(now) and now - post.created_at > _LATE_AFTER
        if not is_late or post.key not in left or ctx.clock.now() >= until:
            continue
        with failures.boundary(Work.MESSAGE, post.key, post.team):
            if post.editable and (cards := _closed_unseen(ctx, post)):
                for reply in (each for each in replies[post.key] if each.key in left):
                    ctx.store.commit(Delete(reply))
                    del left[reply.key]
                ctx.store.commit(*map(Archive, cards), Archive(post))
            elif not post.editable and _is_outdated(ctx, post, last_digest.get(post.team)):
                ctx.store.commit(Delete(post))
            else:
                continue
            del left[post.key]
            log.info("a superseded message was dropped", extra={"key": post.key, "team": post.team})
    return list(left.values())


def _closed_unseen(ctx: Context, post: OutboxMessage) -> list[Card]:
    """The message's cards, if posting it could only tell of an offer that is over."""
    team = ctx.config.team(post.team)
    is_left_behind = post.refused and (not team or team.channel != post.channel)
    # A card that is in Slack, or may be, is owed its last edit for as long as its team is there.
    if (post.ts or post.claimed_at or post.search_at) and not is_left_behind:
        return []
    if not (first := ctx.store.get(Card, post.key)):
        return []
    cards = cards_of(ctx.store, first)
    for card in (card for card in cards if not card.closed_at):
        if card.is_open or card.may_reopen or post.ts:
            return []
        if any(plan.is_live or plan.approved_at for plan in plans_of(ctx.store, card)):
            return []
    return cards


def _is_outdated(ctx: Context, post: OutboxMessage, last_digest: str | None) -> bool:
    if post.purpose is Purpose.DIGEST and post.key != last_digest:
        return True
    if ctx.clock.now() - post.created_at <= _STALE_AFTER:
        return False
    if post.purpose is Purpose.COMMANDS:
        # They are said once, and the card is of no use without them.
        card = ctx.store.get(Card, post.parent or "")
        return not card or not (card.is_open or card.may_reopen)
    # An opening summary is kept fresh instead: see `post_digests`.
    return post.purpose is not Purpose.OPENING or not ctx.config.team(post.team)
