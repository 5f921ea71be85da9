"""Releases that are known to break some clusters, and whether an upgrade meets one."""

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import pairwise

from msgspec import Struct

from bot.domain.fleet.clusters import Addon, Cluster
from bot.domain.versions.ordering import above, line_of, rank


class HazardCondition(Struct, frozen=True):
    """Every part that is set must hold. The tuples name keys of the add-on's configuration."""

    ip_family: str | None = None
    enabled: tuple[str, ...] = ()
    disabled: tuple[str, ...] = ()
    not_disabled: tuple[str, ...] = ()  # For a switch that is on by default.
    configured: tuple[str, ...] = ()
    upgrading_from_below: str | None = None
    skips_a_minor: bool = False
    unseen: bool = False  # It also depends on something that eksbot cannot see.

    @property
    def depends_on_the_cluster(self) -> bool:
        keys = self.enabled + self.disabled + self.not_disabled + self.configured
        return bool(self.unseen or self.ip_family or keys)


class Hazard(Struct, frozen=True):
    """Without `fixed` or `last` it is permanent, and only the upgrade past `first` meets it."""

    id: str
    addon: str
    first: str
    problem: str
    remedy: str
    source: str | None = None
    fixed: str | None = None
    last: str | None = None  # The last version known to have it, where no fix is known.
    when: HazardCondition = HazardCondition()

    def is_in(self, version: str) -> bool:
        found, last = rank(version), rank(self.last or "")
        if not found or above(self.first, version):
            return False
        if self.fixed:
            return above(self.fixed, version)
        # A bound without a build stands for all of its release's builds.
        return not last or (found.numbers <= last.numbers if last.build < 0 else found <= last)


class HazardStage(StrEnum):
    AHEAD = "ahead"  # The upgrade brings it.
    INSTALLED = "installed"  # The cluster has it, and no target is known to fix it.
    FIXED = "fixed"  # The cluster has it, and the target fixes it.


class HazardMatch(Struct, frozen=True):
    hazard: Hazard
    stage: HazardStage
    certain: bool  # False: whether its condition holds cannot be known.

    @property
    def threatens(self) -> bool:
        """Whether the upgrade installs a version that has it."""
        return self.stage is not HazardStage.FIXED


class ShownHazard(Struct, frozen=True):
    """A hazard that the approvers of a plan were shown."""

    id: str
    problem: str


def threats(found: Iterable[HazardMatch]) -> tuple[ShownHazard, ...]:
    return tuple(
        ShownHazard(each.hazard.id, each.hazard.problem) for each in found if each.threatens
    )


def hazards_on(
    known: Iterable[Hazard], cluster: Cluster, addon: Addon, path: Sequence[str]
) -> tuple[HazardMatch, ...]:
    """`path` is the versions that would be applied in turn, and may be empty."""
    found = []
    for hazard in known:
        if hazard.addon != addon.name or not addon.version:
            continue
        if stage := _stage(hazard, addon.version, path):
            answers = set(_answers(hazard.when, cluster, addon))
            if False not in answers:
                found.append(HazardMatch(hazard, stage, certain=None not in answers))
    return tuple(found)


def hazards_between(
    known: Iterable[Hazard], addon: str, old: str, new: str
) -> tuple[HazardMatch, ...]:
    """In one step, on no cluster in particular: any condition on the cluster is left in doubt."""
    staged = ((each, _stage(each, old, (new,))) for each in known if each.addon == addon)
    return tuple(
        HazardMatch(each, stage, certain=not each.when.depends_on_the_cluster)
        for each, stage in staged
        if stage
    )


def _stage(hazard: Hazard, installed: str, path: Sequence[str]) -> HazardStage | None:
    when = hazard.when
    if when.upgrading_from_below or when.skips_a_minor:
        # These are about a step, and not about running a version.
        met = any(
            hazard.is_in(end)
            and (not when.upgrading_from_below or above(when.upgrading_from_below, start))
            and (not when.skips_a_minor or _skips_a_minor(start, end))
            for start, end in pairwise((installed, *path))
        )
        return HazardStage.AHEAD if met else None
    if not hazard.is_in(installed):
        return HazardStage.AHEAD if any(map(hazard.is_in, path)) else None
    if path and not hazard.is_in(path[-1]):
        return HazardStage.FIXED if hazard.fixed else None
    return HazardStage.INSTALLED if hazard.fixed or hazard.last else None


def _skips_a_minor(start: str, end: str) -> bool:
    first, second = line_of(start), line_of(end)
    return first is not None and second is not None and second > (first[0], first[1] + 1)


def _answers(when: HazardCondition, cluster: Cluster, addon: Addon) -> Iterator[bool | None]:
    """One for each part of the condition. None is a part that cannot be known."""
    if when.unseen:
        yield None
    if when.ip_family:
        yield cluster.ip_family == when.ip_family if cluster.ip_family else None
    if not (keys := addon.known_keys):
        yield from (
            None for _ in when.enabled + when.disabled + when.not_disabled + when.configured
        )
        return
    yield from (key in keys.enabled for key in when.enabled)
    yield from (key in keys.disabled for key in when.disabled)
    yield from (key not in keys.disabled for key in when.not_disabled)
    yield from map(keys.sets, when.configured)
