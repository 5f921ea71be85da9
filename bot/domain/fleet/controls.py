"""What holds upgrades back: blocked versions and freezes."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime

from msgspec import Struct, field
from msgspec.structs import replace

from bot.domain.fleet.clusters import Cluster, Match
from bot.domain.people import Person

_NEVER = datetime.max.replace(tzinfo=UTC)


class TeamScope(Struct, frozen=True):
    """Whose clusters a block or a freeze holds: one team's, or everyone's.

    It keeps the team's match and channel as they were, so that a rename does not lift it.
    """

    team: str | None = None
    match: Match = field(default_factory=Match)
    channel: str = ""

    def covers(self, cluster: Cluster, teams: Collection[str]) -> bool:
        return self.team in teams or self.match.takes(cluster)


class Block(Struct, frozen=True):
    addon: str
    version: str
    reason: str
    applies_to: TeamScope
    by: Person
    at: datetime


class Freeze(Struct, frozen=True):
    environment: str | None
    until: datetime | None
    reason: str
    applies_to: TeamScope
    by: Person
    at: datetime
    # The environment's match as it was, so that a rename does not lift the freeze.
    match: Match | None = None
    former_environment: str | None = None  # Set by `under`, where the name is no longer configured.

    def in_force(self, now: datetime) -> bool:
        return self.until is None or now < self.until

    def covers(self, cluster: Cluster, environment: str, teams: Collection[str]) -> bool:
        matched = self.match is not None and self.match.takes(cluster)
        named = self.environment in (None, environment)
        return (named or matched) and self.applies_to.covers(cluster, teams)

    def under(self, environments: Mapping[str, Match]) -> "Freeze":
        """This freeze as it stands among the environments that are configured now."""
        if self.environment is None or self.environment in environments:
            return self
        renamed = (name for name, match in environments.items() if match == self.match)
        name = next(renamed, self.environment)
        return replace(self, environment=name, former_environment=self.environment)


class Controls(Struct, frozen=True):
    """The transaction that starts a step checks that this record has not changed.

    It is also written with every change to a hold, so that the one check covers holds too.
    """

    blocks: tuple[Block, ...] = ()
    freezes: tuple[Freeze, ...] = ()
    rev: int = 0

    def blocked(self, addon: str, cluster: Cluster, teams: Collection[str]) -> dict[str, str]:
        return {
            block.version: block.reason
            for block in self.blocks
            if block.addon == addon and block.applies_to.covers(cluster, teams)
        }

    def freeze_on(
        self, cluster: Cluster, environment: str, teams: Collection[str], now: datetime
    ) -> Freeze | None:
        """Of the freezes that hold a cluster, the one that ends last."""
        holding = (
            freeze
            for freeze in self.freezes
            if freeze.in_force(now) and freeze.covers(cluster, environment, teams)
        )
        return max(holding, key=lambda freeze: freeze.until or _NEVER, default=None)

    def under(self, environments: Mapping[str, Match]) -> "Controls":
        """For reading: each freeze follows its environment through a rename."""
        return replace(self, freezes=tuple(freeze.under(environments) for freeze in self.freezes))

    def without_ended(self, now: datetime) -> "Controls":
        """Drops freezes that have ended. Blocks never expire, since they also bar rollbacks."""
        return replace(self, freezes=tuple(each for each in self.freezes if each.in_force(now)))
