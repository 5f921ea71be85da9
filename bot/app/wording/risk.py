"""The words for verdicts, hazards and vulnerabilities, wherever they are shown. All are plain."""

from __future__ import annotations

from collections.abc import Iterable

from bot.app.wording.phrases import count
from bot.app.wording.unread import lines_by_cause
from bot.domain.assessment import Manager
from bot.domain.fleet.snapshot import Unread
from bot.domain.risk.evidence import EvidenceKind, UnreadEvidence
from bot.domain.risk.hazards import HazardMatch, HazardStage
from bot.domain.risk.verdict import UpgradeVerdict, VerdictReason
from bot.domain.risk.vulnerabilities import Vulnerability
from bot.domain.versions.diff import Altered

MATCH_CAVEAT = (
    "A match by version with the Go vulnerability database, of the Go code in the main images of "
    "CoreDNS, kube-proxy and VPC CNI only. A match may not be exploitable."
)

MANAGERS = {Manager.GUARDDUTY: "GuardDuty"}

_REASONS = {
    VerdictReason.BLOCKED: "the installed version is blocked",
    VerdictReason.INCOMPATIBLE: "EKS does not offer the installed version for this Kubernetes",
    VerdictReason.WITHDRAWN: "AWS withdrew the installed version",
    VerdictReason.UNLISTED: "EKS does not list the installed version",
    VerdictReason.VERSION_SKEW: "kube-proxy is on another minor than the control plane",
    VerdictReason.FIXES_HAZARD: "fixes a known hazard",
    VerdictReason.FIXES_VULNERABILITIES: "fixes {fixes} in its own code",
    VerdictReason.BELOW_DEFAULT: "the installed version is older than AWS's default",
}
_NOT_URGENT = "nothing known makes it urgent"
_STAGES = {
    HazardStage.AHEAD: "Hazard",
    HazardStage.INSTALLED: "Hazard, already installed",
    HazardStage.FIXED: "Hazard that the target fixes",
}
_EVIDENCE = {
    EvidenceKind.ADVISORIES: "the advisories",
    EvidenceKind.LATEST_ADVISORIES: "the latest advisories",
    EvidenceKind.IMAGE: "the image of {addon} {version}",
    EvidenceKind.RELEASE_NOTES: "the notes of v{version}",
    EvidenceKind.DEFAULTS: "the defaults of {version}",
}


def verdict_text(verdict: UpgradeVerdict, where: str = "") -> str:
    """`Recommended: fixes 5 CVEs in its own code`. `where` follows its first word."""
    fixes = count(len(verdict.fixes), "CVE")
    reasons = "; ".join(_REASONS[reason].format(fixes=fixes) for reason in verdict.reasons)
    if not reasons and verdict.advisories_unread:
        return f"Optional{where}, as far as is known: the advisories were not read"
    return f"{verdict.urgency.capitalize()}{where}: {reasons or _NOT_URGENT}"


def reason_text(reason: VerdictReason, fixes: str) -> str:
    return _REASONS[reason].format(fixes=fixes)


def manager_text(manager: Manager) -> str:
    return (
        f"{MANAGERS[manager]} can update this add-on itself, so rounds and auto: patch leave it "
        "out unless the team lists it in addons"
    )


def default_text(altered: Altered) -> str:
    before, after = altered.before or "unstated", altered.after or "unstated"
    return f"The default of {altered.key} changes from {before} to {after}"


def policy_text(policy: str) -> str:
    return f"AWS now recommends an IAM policy for {policy}"


def weightiest_reason(verdict: UpgradeVerdict) -> str:
    if verdict.reasons:
        return _REASONS[verdict.reasons[0]].format(fixes=count(len(verdict.fixes), "CVE"))
    return "the advisories were not read" if verdict.advisories_unread else _NOT_URGENT


def hazard_text(found: HazardMatch) -> str:
    doubt = "" if found.certain else " (eksbot cannot see whether it applies)"
    remedy = f" {found.hazard.remedy}" if found.threatens else ""
    return f"{_STAGES[found.stage]}{doubt}: {found.hazard.problem}{remedy}"


def vulnerability_text(vulnerability: Vulnerability) -> str:
    """Without its name, which may be shown as a link."""
    summary = vulnerability.summary.removesuffix(f" in {vulnerability.module}")
    return summary if vulnerability.own else f"{summary} ({vulnerability.module})"


def as_unread(evidence: UnreadEvidence) -> Unread:
    """With the name of what was not read as its scope."""
    subject = _EVIDENCE[evidence.kind].format(addon=evidence.addon, version=evidence.version)
    return Unread(subject, evidence.why)


def unread_lines(unread: Iterable[UnreadEvidence]) -> list[str]:
    return lines_by_cause(map(as_unread, unread), 4)
