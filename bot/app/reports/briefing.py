"""Why to take an upgrade and what could go wrong, for a card or a pull request."""

from collections.abc import Mapping, Sequence
from functools import cache

from msgspec import Struct, field

from bot.app.assessment import Finding, FleetAssessment
from bot.domain.risk.evidence import UnreadEvidence
from bot.domain.risk.hazards import HazardMatch
from bot.domain.risk.release_warnings import ReleaseWarning
from bot.domain.risk.verdict import UpgradeVerdict, combine
from bot.domain.risk.vulnerabilities import MAIN_MODULES
from bot.domain.versions.diff import Altered
from bot.domain.versions.ordering import above

Names = tuple[str, ...]  # Of clusters.
Upgrade = tuple[Finding, Sequence[str]]  # With the versions to apply in turn.


class Briefing(Struct, frozen=True):
    """Whatever holds for any of the clusters."""

    verdict: UpgradeVerdict | None = None  # None for a rollback, which a person has decided on.
    most_urgent: Names = ()  # Those that have the verdict's urgency, unless all do.
    hazards: Mapping[HazardMatch, Names] = field(default_factory=dict)  # Those that threaten first.
    library_fixes: frozenset[str] = frozenset()  # Ids.
    introduced: frozenset[str] = frozenset()
    warnings: tuple[ReleaseWarning, ...] = ()
    defaults: Mapping[Altered, Names] = field(default_factory=dict)  # Where the key is unset.
    policies_gained: tuple[str, ...] = ()
    unread: tuple[UnreadEvidence, ...] = ()

    @property
    def names_cves(self) -> bool:
        return bool(self.library_fixes or self.introduced or (self.verdict and self.verdict.fixes))


def brief(
    assessment: FleetAssessment, upgrades: Sequence[Upgrade], rollbacks: Sequence[Upgrade] = ()
) -> Briefing:
    hazards: dict[HazardMatch, dict[str, None]] = {}
    for finding, path in (*upgrades, *rollbacks):
        for found in assessment.hazards(finding, path):
            hazards.setdefault(found, {})[finding.cluster.name] = None
    met = {each: tuple(hazards[each]) for each in sorted(hazards, key=lambda h: not h.threatens)}
    judged = [(f.cluster.name, v) for f, path in upgrades if (v := assessment.verdict(f, path))]
    if not judged:
        return Briefing(hazards=met)

    verdict, evidence = combine([each for _, each in judged]), assessment.evidence
    urgent = tuple(name for name, each in judged if each.urgency is verdict.urgency)
    addon = upgrades[0][0].addon.name
    steps = [(f, old, path[-1]) for f, path in upgrades if (old := f.addon.version)]
    pairs = sorted({(old, new) for _, old, new in steps})
    versions = list(dict.fromkeys(version for pair in pairs for version in pair))
    changes = list(filter(None, (evidence.changes(addon, *pair) for pair in pairs)))
    unread = evidence.unread_vulnerabilities(addon, versions) if addon in MAIN_MODULES else []
    unread += evidence.unread_defaults(addon, versions)

    listed = [r.version for c in assessment.fleet.catalogues.values() for r in c.listed(addon)]
    warnings: dict[str, ReleaseWarning] = {}
    for old, new in (pair for pair in pairs if above(pair[1], pair[0])):
        quoted, missing = evidence.warnings(addon, old, new, listed)
        warnings |= {warning.text: warning for warning in quoted}
        unread += missing

    defaults: dict[Altered, dict[str, None]] = {}
    policies: dict[str, None] = {}
    changed_defaults = cache(evidence.changed_defaults)
    for finding, old, new in steps:
        altered, gained = changed_defaults(addon, old, new, finding.addon.known_keys) or ((), ())
        policies |= dict.fromkeys(gained)
        for each in altered:
            defaults.setdefault(each, {})[finding.cluster.name] = None

    return Briefing(
        verdict=verdict,
        most_urgent=urgent if len(urgent) < len(judged) else (),
        hazards=met,
        library_fixes=frozenset(v.id for each in changes for v in each.fixed if not v.own),
        introduced=frozenset(v.id for each in changes for v in each.introduced),
        warnings=tuple(warnings.values()),
        defaults={each: tuple(where) for each, where in defaults.items()},
        policies_gained=tuple(policies),
        # Whoever turned them off need not be told so on every card.
        unread=tuple(dict.fromkeys(unread)) if assessment.config.advisories else (),
    )
