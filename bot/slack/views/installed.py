"""The same report as `/eks addons` in full, by add-on or by cluster. It is paged, never cut."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta

from bot.app.reports.addon_summaries import cluster_priorities
from bot.app.reports.addons import Report, Row
from bot.app.reports.names import labels
from bot.app.wording.addons import (
    AUTO_MODE,
    NO_ADDONS,
    UNREAD_CLUSTERS,
    state_and_health,
)
from bot.app.wording.notes import note_text
from bot.app.wording.phrases import count, span
from bot.app.wording.risk import verdict_text
from bot.domain.fleet.clusters import Cluster
from bot.domain.versions.ordering import above
from bot.slack.actions import ActionId, pack
from bot.slack.views.addons import (
    MARKS,
    report_head,
    report_title,
    roll_back_button,
    selector_words,
)
from bot.slack.views.blocks import Block, View, ask_button, button, context, paragraphs, section
from bot.slack.views.risk import hazard_line
from bot.slack.views.text import code, dotted, escape, every_name, lines, names

_NAMES_IN_A_HEADING = 12


def installed_view(report: Report) -> View:
    """A row for each installed version, with every cluster's name."""
    called = labels(report.clusters)
    attention = [_row(row, report, called) for row in report.rows if row.needs_attention]
    current = (
        line for row in report.rows if not row.needs_attention for line in _current(row, called)
    )
    return View(
        title=report_title(report),
        head=report_head(report),
        items=[*attention, *paragraphs(current), *_remainder(report, called)],
        buttons=[ask_button("By cluster", f"clusters {selector_words(report)}")],
    )


def clusters_view(report: Report) -> View:
    found: dict[str, list[str]] = {cluster.arn: [] for cluster in report.clusters}
    for row in report.rows:
        state = f"{MARKS[row.priority]} {escape(row.advice.addon)} {state_and_health(row)}"
        hazard = row.assessment.is_threatened and row.assessment.verdict and "⚠️ a known hazard"
        line = dotted(
            f"{state}: {_move(row)}",
            row.assessment.verdict and row.assessment.verdict.urgency,
            hazard,
        )
        for cluster in row.clusters:
            found[cluster.arn].append(line)
    for addon, clusters in report.unchecked.items():
        for cluster in clusters:
            found[cluster.arn].append(f"{addon} is not managed by EKS: not checked")
    worst = cluster_priorities(report)
    texts = (
        lines(
            dotted(
                f"*{escape(c.name)}*", c.scope, escape(c.kubernetes), c.auto_mode and "Auto Mode"
            ),
            *found[c.arn] or ["not read" if c.error else NO_ADDONS],
        )
        for c in sorted(report.clusters, key=lambda c: (worst[c.arn], c.name, c.arn))
    )
    spaced = paragraphs(f"{text}\n" for text in texts)
    return View(report_title(report), report_head(report), list(spaced))


def _move(row: Row) -> str:
    return code(row.advice.installed) + (f" → {code(row.target)}" if row.target else "")


def _named(clusters: Sequence[Cluster], called: Mapping[str, str]) -> tuple[str, list[str]]:
    """For a heading, and for below it: a long list follows the facts, so as not to bury them."""
    every = [called[cluster.arn] for cluster in clusters]
    if len(every) > _NAMES_IN_A_HEADING:
        return count(len(every), "cluster"), list(every_name(every))
    return names(every, _NAMES_IN_A_HEADING), []


def _current(row: Row, called: Mapping[str, str]) -> Iterator[str]:
    """One line, unless there is more to say: a newer version that the track leaves, or a note."""
    advice, (where, below) = row.advice, _named(row.clusters, called)
    yield lines(
        dotted(
            f"✅ *{escape(advice.addon)}* is current",
            not row.managed and "self-managed",
            where,
            code(advice.installed),
        ),
        above(advice.latest, advice.installed) and row.managed and _references(row),
        *(escape(note_text(note)) for note in advice.notes),
    )
    yield from below


def _row(row: Row, report: Report, called: Mapping[str, str]) -> list[Block]:
    advice, since, (where, below) = row.advice, row.behind_since, _named(row.clusters, called)
    age = report.now - since if since else timedelta()
    text = lines(
        dotted(
            f"{MARKS[row.priority]} *{escape(advice.addon)}* is {state_and_health(row)}",
            not row.managed and "self-managed",
            where,
            age >= timedelta(days=1) and span(age),
        ),
        (row.target or row.assessment.goes_back) and escape(verdict_text(row.assessment.grounds)),
        advice.installed and _move(row),
        row.target
        and len(advice.path) > 1
        and f"{len(advice.path)} steps: {' → '.join(map(code, advice.path))}",
        *map(hazard_line, row.assessment.hazards),
        _references(row),
        *(escape(note_text(note)) for note in advice.notes),
        *below,
    )
    if row.rolls_back:
        return section(text, roll_back_button(row, report))
    value = pack(" ".join(report.selector), advice.addon, advice.installed)
    return section(text, button("Review", ActionId.REVIEW, value) if row.can_review else None)


def _references(row: Row) -> str:
    """Default and latest, without repeating a version that is on the line above."""
    advice = row.advice
    shown = row.target or advice.installed
    marks = {"AWS's default": advice.default, "the latest": advice.latest}
    same = " and ".join(label for label, version in marks.items() if version and version == shown)
    others = (
        f"{label} is {code(version)}"
        for label, version in marks.items()
        if version != shown and advice.latest
    )
    return dotted(same and f"{'target' if row.target else 'this'} is {same}", *others)


def _remainder(report: Report, called: Mapping[str, str]) -> Iterator[list[Block]]:
    unread = [cluster for cluster in report.clusters if cluster.error]
    auto_mode = [cluster for cluster in report.clusters if cluster.auto_mode]
    lists = {
        **{
            f"{a} is not managed by EKS: version not checked": c
            for a, c in report.unchecked.items()
        },
        UNREAD_CLUSTERS: unread,
        AUTO_MODE: auto_mode,
    }
    for heading, clusters in lists.items():
        if clusters:
            where, below = _named(clusters, called)
            yield context(lines(dotted(heading, where), *below))
