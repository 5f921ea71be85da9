"""The record of a version that went wrong. `bot.domain.rollout` decides which plans it holds."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from bot.domain.people import Person
from bot.domain.versions.ordering import above

# Until then, a new cluster may well begin below the version and be offered it.
_KEPT_AT_LEAST = timedelta(days=180)


class VersionHalt(Struct, frozen=True):
    """A version that failed or was rolled back. It halts rollouts until an approver resumes."""

    plan: str
    addon: str
    versions: tuple[str, ...]  # The one that went wrong, and then the target if that is another.
    clusters: tuple[str, ...]
    environment: str
    rolled_back: bool
    at: datetime
    by: tuple[Person, ...] = ()  # Who approved the rollback.

    @property
    def id(self) -> str:
        return f"{self.plan}@{self.at.isoformat()}"

    def is_below(self, version: str | None) -> bool:
        return all(above(version, halted) for halted in self.versions)

    def after_success(self, addon: str, version: str, cluster: str) -> "VersionHalt":
        """A cluster that now runs the version well is no longer evidence against it.

        One that has moved past it is dropped too, or the one stored record would fill up. The last
        stays, since other clusters may still be offered the version: see `is_spent`.
        """
        moved_past = len(self.clusters) > 1 and self.is_below(version)
        if addon != self.addon or not (version in self.versions or moved_past):
            return self
        if cluster not in self.clusters:
            return self
        if version in self.versions[1:]:  # It says nothing for the step on the way that failed.
            return replace(self, versions=self.versions[:1])
        return replace(self, clusters=tuple(each for each in self.clusters if each != cluster))

    def is_spent(self, in_use: Iterable[str], now: datetime) -> bool:
        """Whether it is old, and every version that is installed or planned is above its own."""
        return now - self.at > _KEPT_AT_LEAST and all(map(self.is_below, in_use))
