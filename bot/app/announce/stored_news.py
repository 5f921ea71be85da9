"""What has been said so far, to every team."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from bot.app.boundary import Failures
from bot.app.ports import Unreadable
from bot.app.records.calls import Calls
from bot.app.records.outbox import OutboxMessage
from bot.app.records.teams import TeamMemory
from bot.domain.news.announced import AnnouncedVersions
from bot.domain.news.cards import Card
from bot.domain.rollout.plans import Plan

TeamAddon = tuple[str, str]  # A team and an add-on.


class StoredNews(Struct, frozen=True):
    teams: Mapping[str, TeamMemory]
    announced: Mapping[TeamAddon, AnnouncedVersions]
    cards: Sequence[Card]
    plans: Sequence[Plan]
    posts: Mapping[str, OutboxMessage]
    calls: Sequence[Calls]

    @classmethod
    def load(cls, failures: Failures, teams: Sequence[str] = ()) -> "StoredNews":
        """Given teams, it leaves out the others' `TeamMemory`. All else can bear on any team."""
        prefixes: list[tuple[str, ...]] = [(team,) for team in teams] or [()]
        return cls(
            teams={
                m.team: m for prefix in prefixes for m in failures.readable(TeamMemory, *prefix)
            },
            announced={
                (announced.team, announced.addon): announced
                for announced in failures.readable(AnnouncedVersions)
            },
            cards=failures.readable(Card),
            plans=failures.readable(Plan),
            posts={post.key: post for post in failures.readable(OutboxMessage)},
            calls=failures.readable(Calls),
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
