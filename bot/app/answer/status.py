"""How eksbot itself is doing."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.app.assessment import FleetAssessment
from bot.app.card_views import each_cluster_once
from bot.app.context import Context
from bot.app.ports import Unreadable, readable
from bot.app.records.facts import load_facts
from bot.app.records.failures import Failure, load_failures
from bot.app.records.fleet import read_stored_fleet
from bot.app.records.images import load_watched
from bot.app.records.outbox import OutboxMessage
from bot.app.reports.ready import unread_facts
from bot.app.situations import Situations
from bot.domain.fleet.clusters import Addon
from bot.domain.fleet.controls import Controls
from bot.domain.fleet.snapshot import Fleet, Unread
from bot.domain.news.cards import Card, EntryStatus
from bot.domain.rollout.plans import Plan
from bot.domain.rollout.progress import PlanProgress, progress_of


@dataclass(frozen=True)
class Health:
    fleet: Fleet
    unread: tuple[Unread, ...]  # Of the fleet, the slow facts and the image repositories.
    undelivered: tuple[OutboxMessage, ...]
    rollouts: tuple[PlanProgress, ...]  # Those under way, and those that left a cluster unhealthy.
    now: datetime
    failures: tuple[Failure, ...] = ()
    controls_known: bool = True
    ill_by_hand: tuple[tuple[str, Addon], ...] = ()  # With the cluster's name.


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
    rollouts = _rollouts(ctx, fleet, [plan for plan in plans if isinstance(plan, Plan)], now)
    return Health(
        fleet=fleet,
        unread=(*fleet.unread(now), *unread_facts(facts, tried, now), *load_watched(ctx).unread),
        undelivered=tuple(
            p for p in posts if isinstance(p, OutboxMessage) and p.is_owed and p.error
        ),
        rollouts=tuple(_worth_listing(rollouts)),
        now=now,
        failures=tuple({failure.key: failure for failure in failures}.values()),
        controls_known=not any(item.kind is Controls for item in stored.unreadable),
        ill_by_hand=tuple(_ill_by_hand(fleet, readable(ctx.store, Card), rollouts)),
    )


def _rollouts(
    ctx: Context, fleet: Fleet, plans: list[Plan], now: datetime
) -> tuple[PlanProgress, ...]:
    situations = Situations.reading(ctx.store, FleetAssessment(fleet, ctx.config, now))
    # It shows no buttons, so it need not know what could be rolled back.
    begun = [progress_of(situations.of(p, plans), lambda _: False) for p in plans if p.runs]
    return each_cluster_once(begun)


def _worth_listing(rollouts: Sequence[PlanProgress]) -> list[PlanProgress]:
    """A cluster that a later plan has left unwell is not held against an earlier one."""
    listed, told = [], set[tuple[str, str]]()
    for progress in sorted(rollouts, key=lambda each: each.plan.created_at, reverse=True):
        unwell = {(progress.plan.addon, each.change.cluster) for each in progress.unwell}
        if progress.plan.is_live or unwell - told:
            listed.append(progress)
        told |= unwell
    return sorted(listed, key=lambda p: (p.plan.team, p.plan.addon, p.plan.environment))


def _ill_by_hand(
    fleet: Fleet, cards: Iterable[Card], rollouts: Sequence[PlanProgress]
) -> Iterator[tuple[str, Addon]]:
    """The clusters that are unhealthy on a card's version, where no plan speaks for that."""
    reached = {
        (entry.cluster, card.addon, entry.goal or "")
        for card in cards
        for entry in card.entries
        if entry.standing is EntryStatus.DONE
    }
    for progress in rollouts:
        name = progress.plan.addon
        reached -= {(c.change.cluster, name, c.change.target) for c in progress.clusters}
        reached -= {
            (c.change.cluster, name, c.installed and c.installed.version) for c in progress.unwell
        }
    for arn, name, version in sorted(reached):
        cluster = fleet.by_arn.get(arn)
        addon = cluster.addon(name) if cluster else None
        if cluster and addon and addon.version == version and addon.state.ill:
            yield cluster.name, addon
