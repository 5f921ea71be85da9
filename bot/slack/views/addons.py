"""`/eks addons`: one entry an add-on, worst first. `installed` has all that this leaves out."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from bot.app.reports.addon_summaries import AddonSummary, summaries
from bot.app.reports.addons import Report, Row
from bot.app.wording.addon_summaries import behind_text, troubles, verdict_parts, where
from bot.app.wording.addons import TRACKS, standing
from bot.app.wording.phrases import some
from bot.app.wording.titles import title
from bot.domain.assessment import Priority
from bot.domain.fleet.clusters import Cluster
from bot.domain.fleet.selectors import ALL
from bot.domain.risk.urgency import Urgency
from bot.slack.actions import ActionId, pack
from bot.slack.views.blocks import Block, View, actions, ask_button, button, context, section
from bot.slack.views.freshness import freshness
from bot.slack.views.risk import URGENCY_MARKS
from bot.slack.views.text import code, dotted, escape, lines, names

MARKS = {
    Priority.REQUIRED: URGENCY_MARKS[Urgency.REQUIRED],
    Priority.UNWELL: "⚠️",
    Priority.HELD: "✋",
    Priority.UNKNOWN: "❔",
    Priority.CHANGING: "⏳",
    Priority.RECOMMENDED: URGENCY_MARKS[Urgency.RECOMMENDED],
    Priority.OPTIONAL: URGENCY_MARKS[Urgency.OPTIONAL],
    Priority.CURRENT: "✅",
}
_NAMED_TARGETS = 6


def addons_view(report: Report) -> View:
    every = summaries(report)
    entries = [entry(each, report) for each in every if each.priority is not Priority.CURRENT]
    return View(
        title=report_title(report),
        head=report_head(report),
        items=[*entries, *_remainder(every, report)],
        buttons=[*report_buttons(report), ask_button("Refresh", "refresh")],
    )


def report_title(report: Report, subject: str = "") -> str:
    return f"*{dotted(escape(subject or ' '.join(report.selector)), standing(report))}*"


def report_head(report: Report) -> list[Block]:
    following = " or ".join(TRACKS[track] for track in report.tracks)
    return freshness(
        report.read_at, report.now, report.unread, following and f"following {following}"
    )


def report_buttons(report: Report) -> list[Block]:
    words = selector_words(report)
    can_upgrade = any(each.joins_a_round for each in summaries(report))
    offered = {
        ("Upgrade all", f"upgrade {words} {ALL}"): can_upgrade,
        ("By add-on", f"installed {words}"): report.clusters,
        ("By cluster", f"clusters {words}"): report.clusters,
    }
    return [ask_button(*each) for each, can_act in offered.items() if can_act]


def selector_words(report: Report) -> str:
    """As they would be typed. Quotes keep a glob such as `*pay*` from being read as bold."""
    quoted = (f'"{word}"' if word.startswith(("*", "_", "~")) else word for word in report.selector)
    return " ".join(quoted) or ALL


def roll_back_button(row: Row, report: Report) -> Block:
    value = pack(" ".join(report.selector), row.advice.addon, row.advice.installed)
    return button("Roll back", ActionId.REVIEW_ROLLBACK, value)


def entry(summary: AddonSummary, report: Report, every_target: bool = False) -> list[Block]:
    """Three lines at most: the verdict and why, who is behind, and what else is amiss."""
    back = next((roll_back_button(row, report) for row in summary.rows if row.rolls_back), None)
    review = None
    if any(row.can_review for row in summary.rows):
        review = ask_button("Review", f"upgrade {selector_words(report)} {summary.addon}")
    text = lines(
        f"{MARKS[summary.priority]} *{escape(title(summary.addon))}*: {_verdict(summary)}",
        _behind(summary, report.now, len(summary.targets) if every_target else _NAMED_TARGETS),
        dotted(*_warnings(summary)),
    )
    return section(text, back or review) + actions(back and review)


def _verdict(summary: AddonSummary, say_where: bool = False) -> str:
    return dotted(*map(escape, verdict_parts(summary, say_where)))


def _behind(summary: AddonSummary, now: datetime, most_targets: int) -> str:
    text, targets = behind_text(summary, now), some(map(code, summary.targets), most_targets)
    return f"{text} → {targets}" if targets else text


def _warnings(summary: AddonSummary) -> Iterator[str]:
    """What the verdict's line has not said."""
    if summary.priority is not Priority.UNWELL:
        yield from (f"⚠️ {escape(trouble)}" for trouble in troubles(summary))
    unknown = summary.clusters(lambda row: row.priority is Priority.UNKNOWN)
    if unknown and summary.priority is not Priority.UNKNOWN:
        yield f"❔ unknown on {_where(unknown)}"
    calm = tuple(row for row in summary.behind if row.priority > Priority.UNKNOWN)
    if calm and summary.priority in (Priority.UNWELL, Priority.UNKNOWN):
        # One cluster that is unwell or unread must not hide the verdict on the others.
        rest = AddonSummary(summary.addon, calm)
        yield f"{MARKS[rest.priority]} {_verdict(rest, say_where=True)}"
    if pathless := summary.clusters(lambda row: row.is_behind and not row.advice.path):
        yield f"⚠️ no upgrade path on {_where(pathless)}"
    if own := summary.clusters(lambda row: row.needs_attention and not row.managed):
        yield f"self-managed on {_where(own)}"


def _where(clusters: Sequence[Cluster]) -> str:
    return escape(where(clusters))


def _remainder(every: Sequence[AddonSummary], report: Report) -> Iterator[list[Block]]:
    if current := [title(each.addon) for each in every if each.priority is Priority.CURRENT]:
        seen = " where it could be read" if report.unread else ""
        yield section(f"✅ Current{seen}: {names(current, len(current))}")
    if unchecked := [f"{title(a)} on {_where(found)}" for a, found in report.unchecked.items()]:
        yield context(f"Not managed by EKS, so not checked: {'; '.join(unchecked)}")
