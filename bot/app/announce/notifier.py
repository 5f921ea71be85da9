"""The notifier's full pass: bring every card up to date with the store, then tell Slack."""

from datetime import datetime, timedelta

from bot.app.announce.alerts import Alerted, post_alerts
from bot.app.announce.archive import archive_finished
from bot.app.announce.bundles import post_bundles
from bot.app.announce.card_index import index_cards
from bot.app.announce.digests import post_digests
from bot.app.announce.drift import notice_reverts
from bot.app.announce.freezes import AnnouncedFreezes, post_freezes
from bot.app.announce.outbox import deliver
from bot.app.announce.reconciler import CardReconciler
from bot.app.announce.revision import note_configuration
from bot.app.announce.stored_news import StoredNews
from bot.app.announce.sweep import sweep
from bot.app.boundary import Failures
from bot.app.context import Context, retrying
from bot.app.jobs import Advance
from bot.app.messages import Chat
from bot.app.ports import Conflict, Eks, Unchanged
from bot.app.records.failures import NotifierFailures, Work
from bot.app.records.fleet import assess, read_stored_fleet
from bot.app.records.outbox import OutboxMessage
from bot.app.records.rounds import is_settled
from bot.app.timing import NOTIFIER_SENDS_FOR, NOTIFIER_WRITES_FOR
from bot.domain.audit import Action, plan_event
from bot.domain.news.cards import Card
from bot.domain.people import EKSBOT
from bot.domain.rollout.decisions import approved
from bot.domain.rollout.plans import Plan, Status

_NOTES = timedelta(seconds=15)  # Kept for the digests, and again for the alerts, after the cards.
_SWEEP = timedelta(seconds=30)  # The next wake-up waits for it.


def announce(
    ctx: Context, eks: Eks, chat: Chat, closed_round: datetime | None, retry_now: bool = False
) -> list[OutboxMessage]:
    """Returns the messages that Slack has not taken."""
    began = ctx.clock.now()
    write_until, send_until = began + NOTIFIER_WRITES_FOR, began + NOTIFIER_SENDS_FOR
    with Failures(ctx, NotifierFailures) as failures:

        def tell() -> list[OutboxMessage]:
            with failures.boundary(Work.STAGE, "news") as outcome:
                retrying(lambda: _write_news(ctx, eks, chat, failures, closed_round, write_until))
            if not outcome.done:
                for work in (Work.ITEM, Work.REVERTS, Work.CARDS, Work.DIGEST, Work.ALERTS):
                    failures.postpone(work)
            # What is owed already is sent even if nothing new could be written.
            return deliver(ctx, chat, failures, send_until, retry_now=retry_now)

        with failures.boundary(Work.STAGE, "configuration"):
            retrying(lambda: note_configuration(ctx))
        undelivered = tell()
        if ctx.config.uses_auto and _approve_automatically(ctx, failures):
            ctx.queues.send(Advance())
            undelivered = tell()
        if closed_round:
            archive_finished(ctx, failures)
            sweep(ctx, failures, closed_round, min(ctx.clock.now() + _SWEEP, send_until))
        else:
            failures.postpone(Work.ARCHIVE)
    return undelivered


def _write_news(
    ctx: Context,
    eks: Eks,
    chat: Chat,
    failures: Failures,
    closed_round: datetime | None,
    until: datetime,
) -> None:
    """Stores the cards and messages that the fleet calls for. Raises Conflict to be run again."""
    # These are read before the fleet, so that our commits conflict with a run that saw a newer one.
    stored_news = StoredNews.load(failures)
    alerted = failures.readable(Alerted) if closed_round else []
    freezes = failures.readable(AnnouncedFreezes)
    stored = read_stored_fleet(ctx)
    failures.report(stored.unreadable)
    assessment = assess(ctx, stored.with_controls())
    settled = is_settled(assessment.fleet.heartbeats.values(), closed_round, assessment.now)
    conflicts = failures.conflicts
    applied = notice_reverts(ctx, chat, assessment, failures)
    reconciler = CardReconciler(ctx, eks, chat, assessment, stored_news, applied, failures)
    put_off = reconciler.reconcile(reconciler.all_topics(), settled, until)
    # Each topic's commit is a checkpoint, and the upgrader's tick asks for another pass.
    failures.unfinished = bool(put_off) and ctx.clock.now() >= until
    cards = [*stored_news.cards, *(w for w in reconciler.committed if isinstance(w, Card))]
    with failures.boundary(Work.STAGE, "index"):
        index_cards(ctx.store, failures, assessment, cards, stored_news.plans)
    if any(card.bundle for card in stored_news.cards):
        post_bundles(ctx, chat, assessment, applied, stored_news.posts, failures)
    post_freezes(ctx, chat, assessment, freezes, failures)
    if settled:
        known = stored_news.teams, stored_news.cards, stored_news.plans, stored_news.posts.values()
        post_digests(ctx, chat, assessment, *known, put_off, failures, until + _NOTES)
    else:
        failures.postpone(Work.DIGEST)
    if settled and closed_round:  # Once a round, not for every press of a button.
        post_alerts(ctx, chat, assessment, alerted, failures, until + 2 * _NOTES)
    else:
        failures.postpone(Work.ALERTS)
        failures.postpone(Work.ITEM)  # Some items are read only for the alerts.
    if failures.conflicts > conflicts:
        raise Conflict


def _approve_automatically(ctx: Context, failures: Failures) -> bool:
    """A plan is approved only once the team can see the card that says that it will be."""
    any_approved = False
    for plan in failures.readable(Plan):
        if not plan.auto or plan.status is not Status.OPEN:
            continue
        with failures.boundary(Work.PLAN, plan.id, plan.team):
            card, post = ctx.store.get(Card, plan.card), ctx.store.get(OutboxMessage, plan.card)
            if not card or card.snoozed_until or not post or post.is_owed or plan.id in card.hidden:
                continue
            now = ctx.clock.now()
            policy = ctx.config.policy(ctx.config.team(plan.team), plan.environment)
            event = plan_event(plan, Action.APPROVED, EKSBOT, now, "auto: patch")
            ctx.store.commit(approved(plan, policy, now), Unchanged(card), event)
            any_approved = True
    return any_approved
