"""Gathers what a pull request tells its reviewers."""

from collections.abc import Iterator, Sequence

from bot.app.assessment import FleetAssessment
from bot.app.reports.briefing import Briefing, brief
from bot.app.reports.diff import Diff, Schemas, ask_diff, find_pair, read_configurations
from bot.app.situations import Situations
from bot.app.wording.pulls import Parts, PullFacts
from bot.domain.errors import BadRequest
from bot.domain.pins.index import Pin
from bot.domain.rollout.track_record import Casualty


def pull_facts(
    parts: Parts,
    situations: Situations,
    schemas: Schemas,
    pins_left: Sequence[Pin],
    still_open: Sequence[int],
) -> PullFacts:
    assessment, addon = situations.assessment, parts[0][0].addon
    pairs = sorted({(run.version_before, run.version) for _, runs in parts for run in runs})
    return PullFacts(
        parts=parts,
        briefing=_briefing(parts, assessment),
        holds=dict(_holds(parts, situations)),
        diffs={pair: _diff(assessment, schemas, addon, *pair) for pair in pairs},
        pins_left=pins_left,
        still_open=still_open,
    )


def _briefing(parts: Parts, assessment: FleetAssessment) -> Briefing:
    """For all that is left of each cluster's path, since that is what was approved."""
    team, clusters = assessment.config.team, assessment.fleet.by_arn
    moves = [
        (finding, run.remaining)
        for plan, runs in parts
        for run in runs
        if (cluster := clusters.get(run.change.cluster))
        and (finding := assessment.finding(cluster, plan.addon, team(plan.team)))
    ]
    return brief(assessment, (), moves) if parts[0][0].rollback else brief(assessment, moves)


def _holds(parts: Parts, situations: Situations) -> Iterator[tuple[str, list[Casualty]]]:
    """The holds on any version ahead and, for a rollback, on the version that it leaves."""
    runs = [(plan, run) for plan, runs in parts for run in runs]
    versions = {version for _, run in runs for version in run.remaining}
    versions |= {run.version_before for plan, run in runs if plan.rollback}
    for version in sorted(versions):
        if hold := situations.holds.on(parts[0][0].addon, version):
            casualties = situations.record.casualties(hold).values()
            yield version, sorted(casualties, key=lambda each: each.condition.value)


def _diff(
    assessment: FleetAssessment, schemas: Schemas, addon: str, old: str, new: str
) -> Diff | BadRequest:
    try:
        pair = find_pair(assessment.fleet, addon, old, new, assessment.now)
    except BadRequest as error:
        return error
    return ask_diff(
        pair, *read_configurations(schemas, pair), assessment.evidence, assessment.known_hazards
    )
