"""The notifier's daily sweep: what deleted clusters, add-ons and teams have left behind."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from bot.app.announce.alerts import Alerted
from bot.app.announce.card_index import CardIndex
from bot.app.announce.digests import TeamMemory
from bot.app.announce.freezes import AnnouncedFreezes
from bot.app.boundary import Failures
from bot.app.context import Context
from bot.app.ports import Archive, Record
from bot.app.records.absences import NotifierAbsences, is_sweep_time, put_away
from bot.app.records.failures import Work
from bot.app.records.fleet import read_stored_fleet
from bot.domain.fleet.snapshot import Fleet
from bot.domain.news.announced import AnnouncedVersions
from bot.domain.news.cards import Card
from bot.domain.rollout.applied import Applied
from bot.domain.rollout.declined import Declined
from bot.domain.rollout.plans import Plan
from bot.domain.versions.ordering import above


def sweep(ctx: Context, failures: Failures, round: datetime, until: datetime) -> None:
    if not is_sweep_time(round) or ctx.clock.now() >= until:
        return
    with failures.boundary(Work.STAGE, "sweep"):
        leftovers: dict[str, list[Archive]] = defaultdict(list)
        fleet = read_stored_fleet(ctx).fleet
        gone = *_of_clusters(fleet, failures), *_of_versions(fleet, failures)
        for name, record in (*gone, *_of_teams(ctx, failures)):
            leftovers[name].append(Archive(record))
        put_away(ctx, NotifierAbsences, leftovers, until)


def _of_clusters(fleet: Fleet, failures: Failures) -> Iterator[tuple[str, Record]]:
    """What eksbot last did to add-ons that are gone, unless a plan may yet act on them."""
    records, plans = failures.readable(Applied), failures.readable(Plan)
    if failures.unreadable(Plan):
        return
    planned = {change.cluster for plan in plans if plan.is_live for change in plan.changes}
    for applied in (each for each in records if each.cluster not in planned):
        if cluster := fleet.by_arn.get(applied.cluster):
            addon = cluster.addon(applied.addon)
            is_there = addon is not None and (addon.error or addon.arn == applied.addon_arn)
            if not is_there and not cluster.error:
                yield applied.addon_arn, applied
        elif not fleet.may_return(applied.cluster):
            yield applied.cluster, applied


def _of_versions(fleet: Fleet, failures: Failures) -> Iterator[tuple[str, Record]]:
    """Declined versions that all of their clusters have moved past."""

    def may_be_offered(declined: Declined, arn: str) -> bool:
        if not (cluster := fleet.by_arn.get(arn)):
            return fleet.may_return(arn)
        addon = cluster.addon(declined.addon)
        return not above(addon.version, declined.version) if addon else bool(cluster.error)

    for declined in failures.readable(Declined):
        if not any(may_be_offered(declined, arn) for arn in declined.clusters):
            yield f"declined {declined.addon} {declined.version}", declined


def _of_teams(ctx: Context, failures: Failures) -> Iterator[tuple[str, Record]]:
    """A team's cards, and what it was told, are let go by the next pass once its memory is gone."""
    memories: list[TeamMemory | Alerted | AnnouncedFreezes] = [
        *failures.readable(Alerted),
        *failures.readable(AnnouncedFreezes),
        *failures.readable(TeamMemory),
    ]
    yield from ((f"team {m.team}", m) for m in memories if not ctx.config.team(m.team))
    # Read before the cards: a new card is stored with this record, so archiving it then conflicts.
    empty = [told for told in failures.readable(AnnouncedVersions) if not told.clusters]
    indexes = failures.readable(CardIndex)
    with_cards = {(card.team, card.addon) for card in failures.readable(Card)}
    for told in empty:
        if (told.team, told.addon) not in with_cards:
            yield f"{told.addon} for {told.team}", told
    carded = {addon for _, addon in with_cards}
    yield from ((f"cards of {i.addon}", i) for i in indexes if i.addon not in carded)
