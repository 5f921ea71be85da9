"""What a pull request says."""

from collections.abc import Iterator, Sequence

from bot.app.advance.forge import PullRequest
from bot.app.assessment import FleetAssessment
from bot.app.reports.briefing import Briefing, brief
from bot.app.reports.diff import Diff, Schemas, ask_diff, find_pair, read_configurations
from bot.app.situations import Situations
from bot.app.wording.reasons import health_of
from bot.app.wording.risk import (
    MATCH_CAVEAT,
    briefing_text,
    default_text,
    hazard_text,
    policy_text,
    unread_lines,
)
from bot.domain.errors import BadRequest
from bot.domain.fleet.holds import Cause
from bot.domain.markdown import literal
from bot.domain.pins.index import Pin
from bot.domain.rollout.plans import Plan
from bot.domain.rollout.runs import Run
from bot.domain.rollout.track_record import Casualty, Condition
from bot.domain.versions.addons import release_notes
from bot.domain.wording import count, moment, some

Parts = Sequence[tuple[Plan, Sequence[Run]]]  # Several, where plans share a pin.

_TITLE = "{action} {addon} to {version} in {environment}"
_KEYS_SHOWN, _CASUALTIES_SHOWN = 30, 10
_HAPPENED = {
    Cause.FAILED: "It failed",
    Cause.UNHEALTHY: "It turned unhealthy",
    Cause.ALARM: "An alarm followed it",
    Cause.ROLLBACK_ASKED: "A rollback was asked for",
    Cause.ROLLBACK_APPROVED: "A rollback was approved",
    Cause.WENT_BACK: "It was rolled back outside eksbot",
}


def title(parts: Parts, template: str | None) -> str:
    plan = parts[0][0]
    return (template or _TITLE).format(
        action="Roll back" if plan.rollback else "Upgrade",
        addon=plan.addon,
        version=some(sorted({run.version for _, runs in parts for run in runs})),
        environment=some(dict.fromkeys(each.environment for each, _ in parts)),
    )


def body(
    parts: Parts,
    situations: Situations,
    schemas: Schemas,
    left: Sequence[Pin],
    earlier: Sequence[PullRequest],
) -> str:
    """`left` still hold a version that this rolls back, for clusters that have yet to take it.

    `earlier` are still open for some of the same clusters, though their plans have ended.
    """
    assessment = situations.assessment
    briefing = _briefing(parts, assessment)
    lines = [*_holds(parts, situations)]
    lines += [f"**{briefing_text(briefing)}**", ""] if briefing.verdict else []
    for plan, _ in parts:
        approvers = [f"{literal(vote.by.name)} ({literal(vote.by.id)})" for vote in plan.votes]
        lines += [
            f"Approved in Slack by {', '.join(approvers) or '`auto: patch`'}, for the team "
            f"{literal(plan.team)} in {literal(plan.environment)}. Plan {literal(plan.id)}.",
            "",
        ]
    lines += ["| Cluster | Account and region | From | To | Step |", "|---|---|---|---|---|"]
    pairs = set()
    for run in (run for _, runs in parts for run in runs):
        pairs.add(pair := (run.version_before, run.version))
        cells = map(literal, (run.change.name, str(run.change.scope), *pair))
        lines.append(f"| {' | '.join(cells)} | {run.step + 1} of {len(run.change.path)} |")
    if risks := [*map(_still_open, earlier), *map(_pin_left, left), *_risks(briefing)]:
        lines += ["", "### Before you merge", "", *(f"- {risk}" for risk in risks)]
    for old, new in sorted(pairs):
        lines += ["", f"### {literal(old)} to {literal(new)}", ""]
        try:
            found = find_pair(assessment.fleet, plan.addon, old, new, assessment.now)
        except BadRequest as error:
            lines.append(f"- Not compared: {literal(str(error))}")
            continue
        lines += _differences(
            ask_diff(found, *read_configurations(schemas, found), assessment.evidence)
        )
    lines += ["", "Merge and apply as usual. eksbot follows the clusters, and opens any next step."]
    return "\n".join(lines)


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


def _holds(parts: Parts, situations: Situations) -> Iterator[str]:
    """On any version ahead and, for a rollback, on the one that it leaves."""
    runs = [(plan, run) for plan, runs in parts for run in runs]
    versions = {version for _, run in runs for version in run.remaining}
    versions |= {run.version_before for plan, run in runs if plan.rollback}
    holds = (situations.holds.on(parts[0][0].addon, version) for version in sorted(versions))
    for hold in filter(None, holds):
        found = sorted(situations.record.casualties(hold).values(), key=lambda c: c.condition.value)
        yield from (f"**{literal(hold.version)} is on hold.**", "")
        yield from (f"- {_casualty(each)}" for each in found[:_CASUALTIES_SHOWN])
        if more := found[_CASUALTIES_SHOWN:]:
            yield f"- And {count(len(more), 'more cluster')}."
        yield ""


def _casualty(casualty: Casualty) -> str:
    incident, installed = casualty.incident, casualty.installed
    place = f" in {literal(incident.environment)}" if incident.environment else ""
    if casualty.condition is Condition.GONE:
        now = "was no longer there"
    elif casualty.condition is Condition.UNSEEN or not installed:
        now = "could not be seen"
    else:
        health = "healthy" if installed.healthy else literal(health_of(installed))
        now = f"was on {literal(installed.version or '')}, {health}"
    firing = f", with {some(map(literal, casualty.firing))} firing" if casualty.firing else ""
    return (
        f"{_HAPPENED[incident.cause]} on {literal(incident.name)}{place}, {moment(incident.at)}. "
        f"At the last poll before this was opened, it {now}{firing}."
    )


def _still_open(pull: PullRequest) -> str:
    """GitHub shows the reference on that pull request too."""
    return (
        f"#{pull.number} is still open for some of these clusters, and its plan has ended. "
        "Close it, unless it moves a pin that was applied and that this one does not move."
    )


def _pin_left(pin: Pin) -> str:
    return (
        f"{literal(pin.place)} still holds {literal(pin.version or '')}, so the next apply "
        "installs it on clusters that do not run it yet. Put that pin back too."
    )


def _risks(briefing: Briefing) -> Iterator[str]:
    for found, where in briefing.hazards.items():
        yield f"{literal(hazard_text(found))} on {some(map(literal, where))}"
    for warning in briefing.warnings:
        yield f"[{warning.release}]({warning.url}) warns: {literal(warning.text)}"
    for altered, where in briefing.defaults.items():
        yield f"{literal(default_text(altered))} on {some(map(literal, where))}"
    yield from (literal(policy_text(policy)) for policy in briefing.policies_gained)
    yield from (f"Not read: {literal(line)}" for line in unread_lines(briefing.unread))
    if briefing.names_cves:
        yield f"About the CVEs: {MATCH_CAVEAT}"


def _differences(diff: Diff) -> Iterator[str]:
    if diff.keys is None:
        yield "- The configuration schemas could not be compared."
    elif not diff.keys:
        yield "- No configuration key changes."
    else:
        kinds = {
            "added": diff.keys.added,
            "removed": diff.keys.removed,
            "with a new type": [altered.key for altered in diff.keys.types],
            "with a new default": [altered.key for altered in diff.keys.defaults],
        }
        for kind, keys in kinds.items():
            if keys:
                yield f"- Configuration keys {kind}: {some(map(literal, keys), _KEYS_SHOWN)}"
    links = [f"[{link.release}]({link.url})" for link in diff.release_notes]
    if not links and (notes := release_notes(diff.addon, diff.new)):
        links = [f"[the release that this rebuilds]({notes})"]
    yield f"- Release notes: {', '.join(links) or 'none are known for this add-on'}"
