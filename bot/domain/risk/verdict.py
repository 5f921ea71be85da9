"""How much it matters that a cluster takes its target."""

from collections.abc import Iterable, Sequence
from enum import StrEnum

from msgspec import Struct

from bot.domain.risk.hazards import HazardMatch, HazardStage
from bot.domain.risk.urgency import Urgency
from bot.domain.risk.vulnerabilities import Vulnerability
from bot.domain.versions.advice import Advice, State
from bot.domain.versions.ordering import above, kubernetes_line, line_of


class VerdictReason(StrEnum):
    BLOCKED = "blocked"
    INCOMPATIBLE = "incompatible"
    WITHDRAWN = "withdrawn"
    UNLISTED = "unlisted"  # Perhaps withdrawn before eksbot first read the catalogue.
    VERSION_SKEW = "version-skew"
    FIXES_HAZARD = "fixes-hazard"
    FIXES_VULNERABILITIES = "fixes-vulnerabilities"
    BELOW_DEFAULT = "below-default"


_ONLY_RECOMMEND = {VerdictReason.FIXES_VULNERABILITIES, VerdictReason.BELOW_DEFAULT}


class UpgradeVerdict(Struct, frozen=True):
    reasons: tuple[VerdictReason, ...] = ()  # The weightiest first.
    fixes: tuple[str, ...] = ()  # The ids of the vulnerabilities fixed in the add-on's own code.
    advisories_unread: bool = False  # So there may be a reason that is missing here.

    @property
    def urgency(self) -> Urgency:
        if not self.reasons:
            return Urgency.OPTIONAL
        return Urgency.RECOMMENDED if self.reasons[0] in _ONLY_RECOMMEND else Urgency.REQUIRED


def decide(
    advice: Advice,
    kubernetes: str,
    hazards: Iterable[HazardMatch],
    own_fixes: Sequence[Vulnerability] | None,
) -> UpgradeVerdict:
    """`own_fixes` is None where the advisories were not read."""
    line = line_of(advice.installed or "")
    skewed = advice.addon == "kube-proxy" and line and line != kubernetes_line(kubernetes)
    holds = {
        VerdictReason.BLOCKED: advice.state is State.BLOCKED,
        VerdictReason.INCOMPATIBLE: advice.state is State.INCOMPATIBLE,
        VerdictReason.WITHDRAWN: advice.withdrawn,
        VerdictReason.UNLISTED: advice.state is State.UNLISTED and not advice.withdrawn,
        VerdictReason.VERSION_SKEW: skewed,
        VerdictReason.FIXES_HAZARD: any(found.stage is HazardStage.FIXED for found in hazards),
        VerdictReason.FIXES_VULNERABILITIES: own_fixes,
        VerdictReason.BELOW_DEFAULT: above(advice.default, advice.installed),
    }
    reasons = tuple(reason for reason in VerdictReason if holds[reason])
    return UpgradeVerdict(reasons, tuple(fix.id for fix in own_fixes or ()), own_fixes is None)


def combine(verdicts: Sequence[UpgradeVerdict]) -> UpgradeVerdict:
    """For several clusters: whatever holds for any of them."""
    return UpgradeVerdict(
        tuple(reason for reason in VerdictReason if any(reason in v.reasons for v in verdicts)),
        tuple(sorted({id for verdict in verdicts for id in verdict.fixes}, reverse=True)),
        any(verdict.advisories_unread for verdict in verdicts),
    )
