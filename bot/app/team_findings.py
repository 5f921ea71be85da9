"""A team's view of the fleet, reduced to what the news can rely on."""

from dataclasses import replace

from msgspec import structs

from bot.app.assessment import Finding, FleetAssessment
from bot.app.records.applied import AppliedIndex
from bot.config.model import Team
from bot.domain.fleet.clusters import Cluster
from bot.domain.fleet.policy import Apply, Track
from bot.domain.news.cards import TeamFinding, Trouble
from bot.domain.risk.hazards import threats
from bot.domain.risk.urgency import Urgency
from bot.domain.rollout.applied import Applied
from bot.domain.rollout.rollback import way_back
from bot.domain.versions.advice import judge
from bot.domain.versions.ordering import above, line_of


def team_finding_of(finding: Finding, team: Team | None) -> TeamFinding | None:
    if not finding.available or not finding.advice.installed:
        return None
    return TeamFinding(
        cluster=finding.cluster,
        addon=finding.addon,
        advice=finding.advice,
        available=finding.available,
        environment=finding.placement.environment,
        watched=team is not None and finding.addon.name in team.addons,
        lags=bool(finding.policy.min_age) or finding.policy.track is Track.DEFAULT,
        by_pull_request=finding.policy.apply is Apply.PULL_REQUEST,
    )


def last_known_finding(finding: Finding, team: Team | None, installed: str) -> TeamFinding | None:
    """However old the data is, and from the version that a card has the cluster on."""
    if finding.advice.stale:
        advice = judge(structs.replace(finding.addon, error=None), finding.available)
        finding = structs.replace(finding, advice=advice)
    if finding.advice.installed not in (None, installed):
        advice = structs.replace(finding.advice, installed=installed, target=None)
        finding = structs.replace(finding, advice=advice)
    return team_finding_of(finding, team)


def reliable_finding(
    finding: Finding, team: Team, assessment: FleetAssessment, applied: AppliedIndex
) -> TeamFinding | None:
    """None while the data is stale, or older than our own last step on this add-on."""
    team_finding = team_finding_of(finding, team)
    last = applied.get((finding.cluster.arn, finding.addon.name))
    if not team_finding or finding.advice.stale or is_overtaken(finding.cluster, last, assessment):
        return None
    team_finding = replace(team_finding, sent=last.sent) if last else team_finding
    team_finding, target = with_way_back(team_finding, last), _auto_target(finding, team, applied)
    if target and not threats(assessment.hazards(finding, (target,))):
        team_finding = replace(team_finding, auto_target=target)
    if team.notify is not Urgency.OPTIONAL and (verdict := assessment.verdict(finding)):
        team_finding = replace(team_finding, for_digest=not verdict.urgency.reaches(team.notify))
    return team_finding


def is_overtaken(cluster: Cluster, last: Applied | None, assessment: FleetAssessment) -> bool:
    """Whether the last poll may have missed some of what eksbot did to the add-on."""
    if not last or not last.by_api:
        return False
    return last.is_newer_than(assessment.fleet.polled_at(cluster, last.addon))


def with_way_back(finding: TeamFinding, last: Applied | None) -> TeamFinding:
    """With nothing higher to take, the way off a blocked or withdrawn version is a rollback."""
    lost = finding.trouble in (Trouble.BLOCKED, Trouble.WITHDRAWN)
    if not lost or not finding.addon.managed or above(finding.advice.target, finding.installed):
        return finding
    if not (target := way_back(finding, last).target):
        return finding
    finding = replace(finding, available=finding.available.ignoring_age())
    path, notes = finding.way_to(target)
    advice = structs.replace(finding.advice, target=target, path=path, notes=notes)
    return replace(finding, advice=advice, rolls_back=True)


def finding_for_rollback(
    finding: TeamFinding, last: Applied | None, assessment: FleetAssessment
) -> TeamFinding:
    """A rollback cannot wait for the next poll, so our own record stands in for an older one."""
    finding = replace(finding, available=finding.available.ignoring_age())
    if not last or last.rollback or not is_overtaken(finding.cluster, last, assessment):
        return finding
    installed = last.left_on or last.sent[-1]
    advice = structs.replace(finding.advice, installed=installed, target=None)
    return replace(finding, advice=advice)


def _auto_target(finding: Finding, team: Team, applied: AppliedIndex) -> str | None:
    """The patch that needs no click, if every condition for one holds."""
    cluster, addon, available, placement = (
        finding.cluster,
        finding.addon,
        finding.available,
        finding.placement,
    )
    wanted = finding.policy.auto_patch and finding.policy.apply is not Apply.OFF
    ours = placement.owner == team and addon.managed and addon.name in team.addons
    if not wanted or not ours or not available or not addon.version or available.order_disputed:
        return None
    history = {
        a.name: last
        for a in cluster.addons
        if (last := applied.get((cluster.arn, a.name))) and last.addon_arn == a.arn
    }
    # A person goes first, so that a slip in `match` cannot upgrade prod by itself.
    trusted = any(last.trusted_in == placement.environment for last in history.values())
    last = history.get(addon.name)
    if not trusted or (last and last.reverted):
        return None
    patch = available.highest_on(line_of(addon.version))
    rolled_back = last and last.rollback and not above(patch, last.before)
    return patch if above(patch, addon.version) and not rolled_back else None
