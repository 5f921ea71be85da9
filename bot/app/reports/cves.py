"""The answer to `cves`: which clusters are exposed, and what clears it."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from functools import cache, partial

from msgspec import Struct
from msgspec.structs import replace

from bot.app.reports.addons import Report, Row
from bot.app.wording.errors import NOT_MATCHED_FOR_CVES, several_ids
from bot.domain.assessment import Unexamined
from bot.domain.errors import BadRequest
from bot.domain.fleet.clusters import Cluster
from bot.domain.fleet.holds import Hold
from bot.domain.fleet.snapshot import Unread
from bot.domain.grouping import grouped
from bot.domain.risk.evidence import RiskEvidence, UnreadEvidence
from bot.domain.risk.hazards import HazardMatch
from bot.domain.risk.vulnerabilities import MAIN_MODULES, Vulnerability
from bot.domain.versions.eligible import EligibleVersions
from bot.domain.versions.ordering import above, sort_key

_ID = re.compile(r"(CVE|GO)-\d{4}-\d{1,12}|GHSA(-[0-9A-Z]{4}){3}", re.ASCII)
_DASHES = str.maketrans(dict.fromkeys("‐‑‒–—−", "-"))  # As reports and web pages set them.


class Exposure(Struct, frozen=True):
    vulnerability: Vulnerability
    target_clears: bool | None  # None: there is no target, or its image was not read.
    cleared_by: str | None  # The target, else the lowest offered build that is known to.


class ExposedVersion(Struct, frozen=True):
    """Clusters that run one version of an add-on, and have the same ways out."""

    addon: str
    installed: str
    target: str | None
    clusters: tuple[Cluster, ...]
    exposures: tuple[Exposure, ...]
    libraries_read: bool
    holds: tuple[Hold, ...]
    hazards: tuple[HazardMatch, ...]


class CveReport(Struct, frozen=True):
    id: str | None
    known: bool | None  # Whether the database has the id. None: no id, or it was not read.
    clusters: tuple[Cluster, ...]
    rows: tuple[ExposedVersion, ...]
    unchecked: tuple[Cluster, ...]  # Those with a core add-on that could not be checked in full.
    unread: tuple[UnreadEvidence, ...]
    fleet_unread: tuple[Unread, ...]
    advisories_at: datetime | None

    @property
    def exposed(self) -> set[str]:
        return {cluster.arn for row in self.rows for cluster in row.clusters}


def split_id(words: Sequence[str]) -> tuple[list[str], str | None]:
    """The selector, and the id in upper case."""
    spelled = {word: word.translate(_DASHES).strip(".,;:?").upper() for word in words}
    ids = list(dict.fromkeys(id for id in spelled.values() if _ID.fullmatch(id)))
    if len(ids) > 1:
        raise BadRequest(several_ids(ids[0]))
    return [word for word in words if spelled[word] not in ids], next(iter(ids), None)


def covered(fleet: Report) -> list[Row]:
    """The add-ons whose images can be matched."""
    if fleet.addons and fleet.addons.isdisjoint(MAIN_MODULES):
        raise BadRequest(NOT_MATCHED_FOR_CVES)
    return [row for row in fleet.rows if row.advice.addon in MAIN_MODULES]


def ask_cves(
    fleet: Report,
    evidence: RiskEvidence,
    id: str | None,
    known_ids: Callable[[], Collection[str] | None],
) -> CveReport:
    """`known_ids` is asked only about an id that matches nothing."""
    exposures = cache(partial(_exposures, evidence, id))
    groups: dict[ExposedVersion, list[Cluster]] = {}
    versions: dict[str, dict[str, None]] = {}
    checked: set[tuple[str, str]] = set()
    problem = evidence.advisories_problem(fleet.now)
    for row in covered(fleet):
        known_of, addon, installed = row.assessment, row.advice.addon, row.advice.installed
        if not installed:
            continue
        versions.setdefault(addon, {})[installed] = None
        libraries_read = evidence.vulnerabilities(addon, installed) is not None
        if libraries_read and not problem and Unexamined.CLUSTER not in known_of.unexamined:
            checked.update((cluster.arn, addon) for cluster in row.clusters)
        for available, alike in grouped(row.findings, lambda f: f.available).items():
            if found := exposures(addon, installed, row.target, _offered(available)):
                warnings = known_of.holds, known_of.hazards
                kind = ExposedVersion(
                    addon, installed, row.target, (), found, libraries_read, *warnings
                )
                groups.setdefault(kind, []).extend(finding.cluster for finding in alike)
                versions[addon] |= {row.target: None} if row.target else {}

    rows = [
        replace(kind, clusters=tuple(sorted(where, key=lambda cluster: cluster.name)))
        for kind, where in groups.items()
    ]
    rows.sort(key=lambda r: (not r.exposures[0].vulnerability.own, r.addon, sort_key(r.installed)))
    unread = (
        item
        for addon in versions
        for item in evidence.unread_vulnerabilities(addon, versions[addon], fleet.now)
    )
    known = None
    if id and (rows or (ids := known_ids()) is not None):
        known = bool(rows) or id in (ids or ())
    return CveReport(
        id=id,
        known=known,
        clusters=fleet.clusters,
        fleet_unread=fleet.unread,
        rows=tuple(rows),
        unchecked=tuple(_unchecked(fleet, checked)),
        unread=tuple(dict.fromkeys(unread)),
        advisories_at=evidence.advisories.read_at,
    )


def _offered(available: EligibleVersions | None) -> tuple[str, ...]:
    return tuple(available.offered.keys() - available.rules.blocked.keys()) if available else ()


def _exposures(
    evidence: RiskEvidence,
    id: str | None,
    addon: str,
    installed: str,
    target: str | None,
    offered: tuple[str, ...],
) -> tuple[Exposure, ...]:
    @cache
    def ids_in(version: str, own: bool) -> set[str] | None:
        found = evidence.own(addon, version) if own else evidence.vulnerabilities(addon, version)
        return None if found is None else {vulnerability.id for vulnerability in found}

    def clears(version: str | None, vulnerability: Vulnerability) -> bool | None:
        ids = ids_in(version, vulnerability.own) if version else None
        return None if ids is None else vulnerability.id not in ids

    ways_out = [target, *sorted((v for v in offered if above(v, installed)), key=sort_key)]
    return tuple(
        Exposure(each, clears(target, each), next((v for v in ways_out if clears(v, each)), None))
        for each in evidence.vulnerabilities(addon, installed)
        or evidence.own(addon, installed)
        or ()
        if not id or each.is_called(id)
    )


def _unchecked(fleet: Report, checked: set[tuple[str, str]]) -> Iterator[Cluster]:
    """A core add-on that EKS does not list may still run, unless the cluster is in Auto Mode."""
    asked = MAIN_MODULES.keys() & (fleet.addons or MAIN_MODULES)
    for cluster in fleet.clusters:
        expected = (a for a in asked if cluster.addon(a) or not cluster.auto_mode)
        if cluster.error or any((cluster.arn, addon) not in checked for addon in expected):
            yield cluster
