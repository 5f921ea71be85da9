"""What has been said so far: to every team, or of a few teams and add-ons."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from bot.app.announce.card_index import CardIndex
from bot.app.announce.digests import TeamMemory
from bot.app.boundary import Failures
from bot.app.ports import FEW_KEYS, Unreadable
from bot.app.records.outbox import OutboxMessage
from bot.domain.news.announced import AnnouncedVersions
from bot.domain.news.cards import Card
from bot.domain.rollout.declined import Declined
from bot.domain.rollout.plans import Plan

CardOrPlan = TypeVar("CardOrPlan", Card, Plan)
Topic = tuple[str, str]  # A team and an add-on.


@dataclass(frozen=True)
class StoredNews:
    teams: Mapping[str, TeamMemory]
    announced: Mapping[Topic, AnnouncedVersions]
    cards: Sequence[Card]
    plans: Sequence[Plan]
    posts: Mapping[str, OutboxMessage]

    @classmethod
    def load(cls, failures: Failures) -> "StoredNews":
        return cls(
            teams={memory.team: memory for memory in failures.readable(TeamMemory)},
            announced={
                (announced.team, announced.addon): announced
                for announced in failures.readable(AnnouncedVersions)
            },
            cards=failures.readable(Card),
            plans=failures.readable(Plan),
            posts={post.key: post for post in failures.readable(OutboxMessage)},
        )

    @classmethod
    def load_topic(cls, failures: Failures, team: str, index: CardIndex) -> "StoredNews":
        """All that bears on one team's cards for an add-on, but for what only news needs."""
        cards = _by_id(failures, Card, index.cards.get(team, ()))
        plan_ids = {*index.approved, *(id for card in cards for id in card.plan_ids)}
        announced = failures.readable(AnnouncedVersions, team, index.addon)
        posts = (post for card in cards for post in failures.readable(OutboxMessage, card.id))
        return cls(
            teams={},
            announced={(each.team, each.addon): each for each in announced},
            cards=cards,
            plans=_by_id(failures, Plan, plan_ids),
            posts={post.key: post for post in posts},
        )

    def damaged_topics(self, failures: Failures) -> dict[tuple[str, ...], Unreadable]:
        """The topics with an unreadable part. Going on without it could make a second one."""
        damaged = failures.unreadable(AnnouncedVersions)
        for key, item in failures.unreadable(Card).items():
            # A card without plans has no buttons, so its topic loses nothing by going on.
            damaged |= {(p.team, p.addon): item for p in self.plans if (p.card,) == key}
        for key, item in failures.unreadable(Plan).items():
            damaged |= {(c.team, c.addon): item for c in self.cards if c.plan_ids.intersection(key)}
        for key, item in failures.unreadable(OutboxMessage).items():
            damaged |= {(c.team, c.addon): item for c in self.cards if (c.id,) == key}
        return damaged


def declined_lookup(failures: Failures, addon: str) -> Callable[[str, str], bool]:
    """It takes a cluster and a version, and reads each version's record once."""

    @cache
    def clusters(version: str) -> set[str]:
        return {c for found in failures.readable(Declined, addon, version) for c in found.clusters}

    def is_declined(cluster: str, version: str) -> bool:
        return cluster in clusters(version) or (addon, version) in failures.unreadable(Declined)

    return is_declined


def _by_id(failures: Failures, kind: type[CardOrPlan], ids: Collection[str]) -> list[CardOrPlan]:
    if len(ids) > FEW_KEYS:
        return [record for record in failures.readable(kind) if record.id in ids]
    return [record for id in sorted(ids) for record in failures.readable(kind, id)]
