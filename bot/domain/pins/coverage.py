"""Which clusters each marker selects, or why it is a bad one."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from bot.domain.errors import BadRequest
from bot.domain.fleet.clusters import Cluster, Scope
from bot.domain.fleet.selectors import Selectors
from bot.domain.fleet.snapshot import ORGANIZATION, Fleet, catalogue_source
from bot.domain.pins.index import Pin
from bot.domain.versions.addons import addon_called, find_addon
from bot.domain.wording import some


class Covering(Struct, frozen=True, eq=False):
    """A marked pin among a fleet. With no clusters and no fault, it waits for its first cluster."""

    pin: Pin
    addon: str | None  # None: the marker names none that is known.
    clusters: tuple[Cluster, ...] = ()  # Those that it selects, and that have the add-on.
    fault: str | None = None  # The marker is bad.
    unread: tuple[str, ...] = ()  # What was never read, and could hold more of its clusters.

    def runs(self, cluster: Cluster, version: str | None) -> bool:
        return any((addon.name, addon.version) == (self.addon, version) for addon in cluster.addons)

    def would_install(self, version: str) -> bool:
        """Whether the next apply puts that version on a cluster that does not run it."""
        lacking = (not self.runs(cluster, version) for cluster in self.clusters)
        return self.pin.stands_for(version) and any(lacking)

    def is_busy(self, cluster: Cluster) -> bool:
        return any(addon.name == self.addon and addon.state.busy for addon in cluster.addons)

    @property
    def problem(self) -> str | None:
        if self.fault or not self.unread:
            return self.fault
        return f"{self.pin.place} may also pin {some(self.unread)}, which could not be read."


class Coverage:
    def __init__(self, fleet: Fleet, selectors: Selectors) -> None:
        self._fleet, self.selectors = fleet, selectors
        listed = (name for catalogue in fleet.catalogues.values() for name in catalogue.addons)
        self.addons = selectors.addons.union(listed)
        self._unread = [cluster for cluster in fleet.clusters if not cluster.kubernetes]
        self._unlisted = [
            source
            for source, beat in fleet.heartbeats.items()
            if not beat.read_at and not source.startswith(catalogue_source(""))
        ]

    def of_addon(self, pins: Iterable[Pin], addon: str) -> list[Covering]:
        """With the bad markers that may be meant for it."""
        pins = list(pins)
        names = {word: addon_called(word, self.addons) for word in {pin.addon for pin in pins}}
        return [self.of(pin) for pin in pins if names[pin.addon] in (addon, None)]

    def of(self, pin: Pin) -> Covering:
        addon = addon_called(pin.addon, self.addons)
        if not pin.selector:
            return Covering(pin, addon, fault=pin.problem)
        try:
            addon = addon or find_addon(pin.addon, self.addons)
            clusters = self.having(addon, pin.selector)
        except BadRequest as error:
            hidden = f" {some(self._unlisted)} was not read." if addon and self._unlisted else ""
            return Covering(pin, addon, fault=pin.problem or f"{pin.place}: {error}{hidden}")
        # One string can be a version of two add-ons.
        listed = any(c.release(addon, pin.version or "") for c in self._fleet.catalogues.values())
        fault = pin.problem or (None if listed else _wrong_addon(pin, addon, clusters))
        return Covering(pin, addon, clusters, fault, self.unread_among(pin.selector))

    def having(self, addon: str, selector: Sequence[str] = ()) -> tuple[Cluster, ...]:
        clusters = self.selectors.matching(selector).clusters
        return tuple(c for c in clusters if (found := c.addon(addon)) and found.managed)

    def unread_among(self, selector: Sequence[str]) -> tuple[str, ...]:
        def hides(source: str) -> bool:
            if source == ORGANIZATION:
                return not self.selectors.names_clusters(selector)
            return self.selectors.could_select(selector, Scope(*source.split("/")))

        clusters = (c.name for c in self._unread if self.selectors.could_select(selector, c))
        return (*clusters, *filter(hides, self._unlisted))


def _wrong_addon(pin: Pin, addon: str, clusters: Sequence[Cluster]) -> str | None:
    """A marker that was copied from the line before it."""
    running = {a.name for c in clusters for a in c.addons if a.version == pin.version}
    if not running or addon in running:
        return None
    return f"{pin.place} is marked {addon}, but {pin.version} is what {min(running)} runs."
