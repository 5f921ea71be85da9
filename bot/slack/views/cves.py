"""`/eks cves`."""

from collections.abc import Iterator

from bot.app.reports.addons import Report
from bot.app.reports.cves import CveReport, ExposedVersion
from bot.app.wording.cves import headline, tally, way_out
from bot.app.wording.phrases import ago
from bot.app.wording.risk import MATCH_CAVEAT, unread_lines, vulnerability_text
from bot.app.wording.titles import title
from bot.slack.views.blocks import Block, View, context, paragraphs
from bot.slack.views.freshness import freshness
from bot.slack.views.text import code, dotted, escape, lines, link, names

_NAMES_A_ROW = 12
_LISTED_A_ROW = 5


def cves_view(report: CveReport, fleet: Report) -> View:
    """`fleet` is the answer that the clusters were selected for."""
    read_at = report.advisories_at
    age = f"advisories read {ago(read_at, fleet.now)}" if read_at else ""
    unread = [f"❔ Not read · {escape(line)}" for line in unread_lines(report.unread)]
    if report.unchecked:
        unchecked = names((cluster.name for cluster in report.unchecked), _NAMES_A_ROW)
        unread.append(f"❔ Not checked in full · {unchecked}")
    rows = (lines(*_row(row, report)) for row in report.rows)
    items: list[list[Block]] = [*paragraphs(rows), *paragraphs(unread)]
    if not report.id and any(len(row.exposures) > _LISTED_A_ROW for row in report.rows):
        items.append(context("`/eks cves ID` follows one. In a terminal, `eksbot cves` lists all."))
    return View(
        title=f"*{escape(headline(report))}*",
        head=[*freshness(fleet.read_at, fleet.now, fleet.unread, age), *context(MATCH_CAVEAT)],
        items=items,
    )


def _row(row: ExposedVersion, report: CveReport) -> Iterator[str]:
    clusters = names((cluster.name for cluster in row.clusters), _NAMES_A_ROW)
    yield dotted(f"*{escape(title(row.addon))}*", clusters)
    yield code(row.installed) + (f" → {code(row.target)}" if row.target else "")
    if not report.id:
        yield tally(row)
    for exposure in row.exposures[:_LISTED_A_ROW]:
        found = exposure.vulnerability
        said = escape(f"{vulnerability_text(found)}: {way_out(row, exposure)}")
        yield f"• {link(found.url, found.name)} {said}"
    if len(row.exposures) > _LISTED_A_ROW:
        yield f"…and {len(row.exposures) - _LISTED_A_ROW:,} more"
