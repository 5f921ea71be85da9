"""`eksbot addons --format csv`: a line for each add-on on each cluster, worst first."""

from collections.abc import Iterator

from bot.app.reports.addons import Report
from bot.app.wording.addons import NO_ADDONS
from bot.app.wording.notes import note_text
from bot.app.wording.unread import why_text
from bot.cli.spreadsheet import print_csv
from bot.domain.fleet.clusters import Cluster

_COLUMNS = (
    *("cluster", "account", "region", "kubernetes", "environment", "team", "addon", "managed"),
    *("state", "urgency", "installed", "target", "default", "latest", "notes", "arn"),
)
_Cells = dict[str, str | None]


def print_inventory(report: Report) -> None:
    print_csv(_COLUMNS, _lines(report))


def _lines(report: Report) -> Iterator[_Cells]:
    """What was not seen has a line too, or a filter on the file would pass over it."""
    for row in report.rows:
        advice = row.advice
        notes = [
            *map(note_text, advice.notes),
            *(each.hazard.problem for each in row.assessment.hazards),
        ]
        for finding in row.findings:
            team = finding.placement.lead
            yield _cluster(finding.cluster) | {
                "environment": finding.placement.environment,
                "team": team.name if team else None,
                "addon": advice.addon,
                "managed": "yes" if row.managed else "no",
                "state": advice.state,
                "urgency": row.assessment.verdict.urgency if row.assessment.verdict else None,
                "installed": advice.installed,
                "target": row.target,
                "default": advice.default,
                "latest": advice.latest,
                "notes": "; ".join(notes),
            }
    listed = {cluster.arn for row in report.rows for cluster in row.clusters}
    for addon, clusters in report.unchecked.items():
        listed.update(cluster.arn for cluster in clusters)
        unchecked = {"addon": addon, "managed": "no", "state": "unchecked"}
        yield from (_cluster(cluster) | unchecked for cluster in clusters)
    for cluster in report.clusters:
        if cluster.arn not in listed:
            state = "unknown" if cluster.error else None
            note = why_text(cluster.error) or NO_ADDONS
            yield _cluster(cluster) | {"state": state, "notes": note}


def _cluster(cluster: Cluster) -> _Cells:
    same = ("account", "region", "kubernetes", "arn")
    return {"cluster": cluster.name, **{name: getattr(cluster, name) for name in same}}
