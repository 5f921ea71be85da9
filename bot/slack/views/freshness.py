"""The lines that every answer has: how old its data is, and what could not be read."""

from collections.abc import Sequence
from datetime import datetime

from bot.app.wording.phrases import ago
from bot.app.wording.unread import unread_text
from bot.domain.fleet.snapshot import Unread
from bot.slack.views.blocks import Block, context
from bot.slack.views.text import dotted, escape, lines

_NAMED = 3


def freshness(
    read_at: datetime | None, now: datetime, unread: Sequence[Unread], also: str = ""
) -> list[Block]:
    age = f"Checked {ago(read_at, now)}" if read_at else "Nothing has been read yet"
    named = [f"⚠️ Not read: {escape(unread_text(u)[:300])}" for u in unread[:_NAMED]]
    rest = len(unread) - _NAMED
    more = f"⚠️ {rest:,} more not read: `/eks status` names them all" if rest > 0 else ""
    return context(lines(dotted(age, also), *named, more))
