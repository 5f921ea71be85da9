"""A hold: the trouble that one version has caused. `rollout.binding` says which plans it ends."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from enum import StrEnum, auto
from functools import cached_property

from msgspec import Struct, field
from msgspec.structs import replace

from bot.domain.fleet.clusters import cluster_name
from bot.domain.fleet.health import AddonState
from bot.domain.grouping import grouped
from bot.domain.people import Person
from bot.domain.rollout.reasons import Code, Reason
from bot.domain.versions.ordering import above

# A hold is kept this long, since a new cluster may begin below its version and be offered it.
_KEPT_AT_LEAST = timedelta(days=180)


class Cause(StrEnum):
    FAILED = auto()  # A step or its bake failed.
    UNHEALTHY = auto()  # In the watch, its health got worse than before the upgrade.
    ALARM = auto()  # In the watch, an alarm of its environment began to fire.
    ROLLBACK_ASKED = auto()
    ROLLBACK_APPROVED = auto()
    WENT_BACK = auto()  # Something other than eksbot installed an older version.


class Incident(Struct, frozen=True):
    """What happened on one cluster."""

    cause: Cause
    cluster: str
    at: datetime
    environment: str | None = None  # As it was then, as is the team.
    team: str | None = None
    changed_at: datetime | None = None  # When the cluster was given the version.
    before: AddonState | None = None  # The version that it came from, and its health then.
    seen: AddonState | None = None
    why: Reason | None = None  # How a step failed, or which alarms fired.
    by: tuple[Person, ...] = ()  # Who asked for the rollback, or approved it.
    plan: str | None = None

    @property
    def name(self) -> str:
        return cluster_name(self.cluster)

    @property
    def is_hidden(self) -> bool:
        """In an answer about one team, another's cluster has a description in place of its ARN."""
        return ":" not in self.cluster

    @property
    def alarms(self) -> tuple[str, ...]:
        """Those that fired."""
        return self.why.names if self.why and self.why.code is Code.ALARM_FIRED else ()

    @property
    def is_fault(self) -> bool:
        """Something broke. Every other incident is a way back."""
        return self.cause in (Cause.FAILED, Cause.UNHEALTHY, Cause.ALARM)

    @property
    def binds_other_teams(self) -> bool:
        """A shared alarm, a scratch cluster or one person's doubt should not stop a whole fleet."""
        is_firm = self.cause in (Cause.FAILED, Cause.UNHEALTHY, Cause.ROLLBACK_APPROVED)
        return is_firm and self.environment is not None


class Hold(Struct, frozen=True, dict=True, cache_hash=True):
    """Incidents are never reordered, so a plan can record the ones it showed as a count."""

    addon: str
    version: str
    incidents: tuple[Incident, ...] = ()
    rev: int = 0

    def on(self, cluster: str) -> list[Incident]:
        return self._by_cluster.get(cluster, [])

    @cached_property
    def _by_cluster(self) -> Mapping[str, list[Incident]]:
        return grouped(self.incidents, lambda incident: incident.cluster)

    def including(self, incidents: Iterable[Incident]) -> "Hold":
        return replace(self, incidents=tuple(dict.fromkeys((*self.incidents, *incidents))))

    def is_spent(self, in_use: Iterable[str], now: datetime) -> bool:
        """Whether it is old, and every version that is installed or planned is above its own."""
        is_old = all(now - incident.at > _KEPT_AT_LEAST for incident in self.incidents)
        return is_old and all(above(version, self.version) for version in in_use)


class Holds(Struct, frozen=True):
    """By add-on and version."""

    known: Mapping[tuple[str, str], Hold] = field(default_factory=dict)
    unreadable: frozenset[tuple[str, ...]] = frozenset()  # No upgrade to these versions starts.
    # Those with a hidden incident whose cluster has not healed.
    unhealed_elsewhere: frozenset[tuple[str, str]] = frozenset()

    def on(self, addon: str, version: str | None) -> Hold | None:
        return self.known.get((addon, version or ""))

    def of(self, addon: str) -> list[Hold]:
        return [hold for hold in self.known.values() if hold.addon == addon]
