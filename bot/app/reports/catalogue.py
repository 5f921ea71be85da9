"""The answers to `versions` and `matrix`: the catalogue itself, whatever is installed."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from bot.app.wording.errors import (
    no_catalogue,
    no_such_version,
    not_listed_for_minor,
    several_builds,
)
from bot.domain.errors import BadRequest
from bot.domain.fleet.snapshot import Fleet, Unread, catalogue_source
from bot.domain.versions.addons import find_addon
from bot.domain.versions.catalogue import Catalogue, Release
from bot.domain.versions.ordering import kubernetes_line, rank, sort_key

_FEW = 3


class VersionRow(Struct, frozen=True):
    release: Release
    kubernetes: tuple[str, ...]  # Oldest first.
    default_on: tuple[str, ...]
    platforms: tuple[str, ...]  # Requirements other than `*`.
    regions: tuple[str, ...]  # Where it is listed; empty once it is withdrawn everywhere.


class MatrixRow(Struct, frozen=True):
    kubernetes: str
    default: str | None
    latest: str | None
    regions: tuple[str, ...]


class AddonCatalogues(Struct, frozen=True):
    """One add-on in every region's catalogue."""

    addon: str
    catalogues: tuple[Catalogue, ...]
    unread: tuple[Unread, ...]
    read_at: datetime | None
    now: datetime

    @property
    def regions(self) -> tuple[str, ...]:
        return tuple(catalogue.region for catalogue in self.catalogues)

    @property
    def minors(self) -> list[str]:
        releases = (r for catalogue in self.catalogues for r in catalogue.listed(self.addon))
        return _in_order({offer.kubernetes for release in releases for offer in release.offers})

    def find_version(self, word: str) -> str:
        """The version that a typed word means. The `v` may be left out, and so may a lone build."""
        builds = self.builds(word)
        if len(builds) > 1:
            raise BadRequest(several_builds(self.addon, word, builds))
        return builds[0]

    def builds(self, word: str) -> list[str]:
        """Every version that a typed word could mean: newest first, and the withdrawn last."""
        rows = self.versions()
        newest = [row.release.version for row in sorted(rows, key=lambda row: not row.regions)]
        typed = "v" + word.lower().removeprefix("v")
        if typed in newest:
            return [typed]
        if builds := [version for version in newest if version.startswith(f"{typed}-")]:
            return builds
        near = [version for version in newest if version.startswith(typed.rpartition(".")[0] + ".")]
        raise BadRequest(no_such_version(self.addon, word, near or newest))

    def find_minor(self, word: str) -> str:
        minor = word.lower().removeprefix("v")
        if minor not in self.minors:
            raise BadRequest(not_listed_for_minor(self.addon, word, reversed(self.minors)))
        return minor

    def versions(self, kubernetes: str | None = None) -> list[VersionRow]:
        """Newest first, withdrawn versions included."""
        found: dict[str, list[tuple[str, Release]]] = {}
        for catalogue in self.catalogues:
            for release in catalogue.addons.get(self.addon, ()):
                if not kubernetes or release.offers_for(kubernetes):
                    found.setdefault(release.version, []).append((catalogue.region, release))
        newest_first = sorted(found, key=sort_key, reverse=True)
        return [_version_row(found[version], kubernetes) for version in newest_first]

    def newest_few(self, in_use: Iterable[str]) -> dict[str, list[VersionRow]]:
        """With the default, by minor, newest first. The newest minors stand in if none is used."""
        minors = _in_order(set(in_use) & set(self.minors)) or self.minors[-_FEW:]
        return {
            minor: [row for n, row in enumerate(self.versions(minor)) if n < _FEW or row.default_on]
            for minor in reversed(minors)
        }

    def matrix(self) -> list[MatrixRow]:
        """Newest minor first. A minor has several rows where regions differ."""
        rows = []
        for minor in reversed(self.minors):
            regions: dict[tuple[str | None, str | None], list[str]] = {}
            for catalogue in self.catalogues:
                offers = [
                    (r.version, o)
                    for r in catalogue.listed(self.addon)
                    for o in r.offers_for(minor)
                ]
                default = max(
                    (v for v, offer in offers if offer.default), key=sort_key, default=None
                )
                latest = max((v for v, _ in offers if rank(v)), key=sort_key, default=None)
                regions.setdefault((default, latest), []).append(catalogue.region)
            rows += [MatrixRow(minor, *pair, tuple(where)) for pair, where in regions.items()]
        return rows


def ask_catalogue(fleet: Fleet, word: str, now: datetime) -> AddonCatalogues:
    unread = tuple(u for u in fleet.unread(now) if u.scope.startswith(catalogue_source("")))
    if not fleet.catalogues:
        raise BadRequest(no_catalogue(unread))
    names = {name for catalogue in fleet.catalogues.values() for name in catalogue.addons}
    times = (fleet.heartbeats[catalogue_source(region)].read_at for region in fleet.catalogues)
    return AddonCatalogues(
        addon=find_addon(word, sorted(names)),
        catalogues=tuple(fleet.catalogues.values()),
        unread=unread,
        read_at=min(filter(None, times), default=None),
        now=now,
    )


def _version_row(found: list[tuple[str, Release]], kubernetes: str | None) -> VersionRow:
    listed = [(region, release) for region, release in found if not release.withdrawn_at]
    offers = [offer for _, release in listed or found for offer in release.offers]
    asked = [offer for offer in offers if kubernetes in (None, offer.kubernetes)]
    return VersionRow(
        release=(listed or found)[0][1],
        kubernetes=tuple(_in_order({offer.kubernetes for offer in offers})),
        default_on=tuple(_in_order({o.kubernetes for o in asked if o.default and listed})),
        platforms=tuple(sorted({form for offer in asked for form in offer.platforms} - {"*"})),
        regions=tuple(region for region, _ in listed),
    )


def _in_order(minors: set[str]) -> list[str]:
    return sorted(minors, key=lambda minor: (kubernetes_line(minor) or (0, 0), minor))
