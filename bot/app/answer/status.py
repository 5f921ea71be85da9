"""How eksbot itself is doing."""

from collections.abc import Mapping
from datetime import datetime

from msgspec import Struct, field

from bot.app.assessment import FleetAssessment
from bot.app.card_views import CardViews, each_cluster_once
from bot.app.context import Context
from bot.app.messages import OpenRollback, TroubleView
from bot.app.ports import Unreadable, readable
from bot.app.records.facts import load_facts
from bot.app.records.failures import Failure, load_failures
from bot.app.records.fleet import read_stored_fleet
from bot.app.records.images import load_watched
from bot.app.records.outbox import OutboxMessage
from bot.app.reports.ready import unread_facts
from bot.app.situations import Situations
from bot.app.trouble_views import TroubleViews
from bot.domain.fleet.controls import Controls
from bot.domain.fleet.snapshot import Fleet, Unread
from bot.domain.news.cards import Card
from bot.domain.rollout.plans import Plan
from bot.domain.rollout.progress import UNWELL, ClusterState, PlanProgress, progress_of


class Health(Struct, frozen=True):
    fleet: Fleet
    unread: tuple[Unread, ...]  # Of the fleet, the slow facts and the image repositories.
    undelivered: tuple[OutboxMessage, ...]
    rollouts: tuple[PlanProgress, ...]  # Those under way, and rollbacks that left a cluster ill.
    now: datetime
    failures: tuple[Failure, ...] = ()
    controls_known: bool = True
    troubles: tuple[TroubleView, ...] = ()
    rollbacks: tuple[OpenRollback, ...] = ()  # Those that wait for votes, besides the troubles'.
    approvers: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # By team.


def ask_status(ctx: Context) -> Health:
    """It must answer when other commands cannot, so no unreadable item stops it."""
    stored, facts, now = read_stored_fleet(ctx), load_facts(ctx), ctx.clock.now()
    fleet, posts, plans = (
        stored.fleet,
        ctx.store.read_each(OutboxMessage),
        ctx.store.read_each(Plan),
    )
    met = (item for item in (*stored.unreadable, *posts, *plans) if isinstance(item, Unreadable))
    failures = (*(Failure.of(item, now) for item in met), *load_failures(ctx))
    # A new cluster's facts are on their way, which is no problem.
    tried = [cluster for cluster in fleet.clusters if cluster.arn in facts.clusters]
    assessment = FleetAssessment(fleet, ctx.config, now)
    situations = Situations(assessment, ctx.store, (p for p in plans if isinstance(p, Plan)))
    posted = {post.key: post for post in posts if isinstance(post, OutboxMessage)}
    views = TroubleViews(CardViews(situations, readable(ctx.store, Card)), posted)
    troubles = tuple(views.unhealed())
    told = {each.progress.plan.id for trouble in troubles for each in trouble.rollbacks}
    waiting = (each for each in views.rollbacks if not each.progress.plan.approved_at)
    return Health(
        fleet=fleet,
        unread=(
            *fleet.unread(now),
            *fleet.unread_alarms(),
            *unread_facts(facts, tried, now),
            *load_watched(ctx).unread,
        ),
        undelivered=tuple(
            p for p in posts if isinstance(p, OutboxMessage) and p.is_owed and p.error
        ),
        rollouts=tuple(_rollouts(situations)),
        now=now,
        failures=tuple({failure.key: failure for failure in failures}.values()),
        controls_known=not any(item.kind is Controls for item in stored.unreadable),
        troubles=troubles,
        rollbacks=tuple(each for each in waiting if each.progress.plan.id not in told),
        approvers={team.name: team.approvers for team in ctx.config.teams},
    )


def _rollouts(situations: Situations) -> list[PlanProgress]:
    """What an upgrade has broken is on its hold. A rollback that mended nothing has no hold."""
    plans = (p for p in situations.plans.values() if p.approved_at and (p.is_live or p.rollback))
    # It shows no buttons, so it need not know what could be rolled back.
    begun = [
        progress_of(situations.of(plan), lambda _: False)
        for plan in filter(situations.readable_rollout, plans)
    ]
    ill = (*UNWELL, ClusterState.STILL_ILL)
    listed = (each for each in each_cluster_once(begun) if each.plan.is_live or each.in_state(*ill))
    return sorted(listed, key=lambda p: (p.plan.team, p.plan.addon, p.plan.environment))
