"""`/eks diff`. It is sent once, by `response_url`, so it is cut to one page and says where."""

from collections.abc import Iterable
from datetime import datetime
from itertools import accumulate

from bot.app.reports.diff import Diff
from bot.app.wording.addons import distance_text
from bot.app.wording.diff import (
    compatibility,
    guesses,
    headline,
    key_lists,
    vulnerability_lists,
    vulnerability_tally,
)
from bot.app.wording.risk import MATCH_CAVEAT, unread_lines, vulnerability_text
from bot.app.wording.titles import title
from bot.domain.risk.vulnerabilities import Vulnerability
from bot.slack.views.blocks import View, context, section
from bot.slack.views.freshness import freshness
from bot.slack.views.risk import warning_line
from bot.slack.views.text import code, dotted, escape, lines, link

_ROOM_A_LIST, _ROOM_IN_ALL = 1150, 6900  # With the head, the lists stay within a page.
_LONGEST_LINE = 200


def diff_view(diff: Diff, read_at: datetime | None, now: datetime) -> View:
    tally = list(vulnerability_tally(diff))
    lists = {
        "Warnings": [warning_line(warning) for warning in diff.warnings],
        "Vulnerabilities": [*tally, MATCH_CAVEAT] if tally else [],
        **{head: list(map(_vulnerability, v)) for head, v in vulnerability_lists(diff).items()},
        "Not read": [escape(_short(line)) for line in unread_lines(diff.risks_unread)],
        "Compatibility": [escape(line) for line in compatibility(diff)],
        **{head: [code(_short(k)) for k in keys] for head, keys in key_lists(diff.keys).items()},
        "Release notes": [link(note.url, note.release) for note in reversed(diff.release_notes)],
    }
    room = min(_ROOM_A_LIST, _ROOM_IN_ALL // sum(map(bool, lists.values())))
    items = [section(_list(heading, found, room)) for heading, found in lists.items() if found]
    if any(len(_fitting(found, room)) < len(found) for found in lists.values()):
        whole = code(f"eksbot diff {diff.addon} {diff.old} {diff.new}")
        items.append(context(f"Cut to fit. In a terminal, {whole} lists everything."))
    versions = dotted(f"{code(diff.old)} → {code(diff.new)}", distance_text(diff.distance))
    return View(
        title=f"*{escape(title(diff.addon))}: {headline(diff)}*",
        head=[
            *section(lines(versions, *map(escape, guesses(diff)))),
            *freshness(read_at, now, diff.unread),
        ],
        items=items,
    )


def _vulnerability(found: Vulnerability) -> str:
    return f"{link(found.url, found.name)} {escape(vulnerability_text(found))}"


def _list(heading: str, found: list[str], room: int) -> str:
    shown = _fitting(found, room)
    rest = len(found) - len(shown)
    return lines(f"*{heading}*", *shown, rest and f"…and {rest:,} more")


def _fitting(found: list[str], room: int) -> list[str]:
    ends: Iterable[int] = accumulate(len(line) + 1 for line in found)
    return [line for line, end in zip(found, ends, strict=True) if end <= room]


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_LINE else text[: _LONGEST_LINE - 1] + "…"
