"""What is known of one add-on on one cluster. Every answer selects, groups and words these."""

from enum import StrEnum, auto

from msgspec import Struct

from bot.domain.fleet.clusters import Addon
from bot.domain.fleet.holds import Hold
from bot.domain.risk.hazards import HazardMatch
from bot.domain.risk.verdict import UpgradeVerdict
from bot.domain.versions.advice import Advice


class AddonHealth(StrEnum):
    """Worst first."""

    UNHEALTHY = auto()
    UNKNOWN = auto()  # It could not be read lately.
    CHANGING = auto()  # EKS is creating, updating or deleting it.
    HEALTHY = auto()

    @classmethod
    def of(cls, addon: Addon, advice: Advice) -> "AddonHealth":
        if advice.stale or addon.error:
            return cls.UNKNOWN
        return cls.CHANGING if addon.state.busy else cls.HEALTHY if addon.healthy else cls.UNHEALTHY


class Unexamined(StrEnum):
    """What an assessment could not look at, so that no answer takes silence for an all-clear."""

    CLUSTER = auto()  # Its last good read is too old, or the last one failed.
    ADVISORIES = auto()


class Manager(StrEnum):
    """Who else may update an add-on. No field of EKS says so, so it is told by the name."""

    GUARDDUTY = auto()

    @classmethod
    def of(cls, addon: Addon) -> "Manager | None":
        return cls.GUARDDUTY if addon.name == "aws-guardduty-agent" else None


class Assessment(Struct, frozen=True):
    """It names no cluster, so clusters that are alike have equal ones."""

    advice: Advice  # By the cluster's policy, whatever `path` is.
    path: tuple[str, ...]  # The versions to apply in turn. Empty: there is nothing to take.
    verdict: UpgradeVerdict | None  # None without a target.
    health: AddonHealth
    holds: tuple[Hold, ...]  # On the installed version, and then on those of the path.
    hazards: tuple[HazardMatch, ...]
    unexamined: frozenset[Unexamined]
    manager: Manager | None = None

    @property
    def target(self) -> str | None:
        return self.path[-1] if self.path else None
