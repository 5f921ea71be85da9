"""Writing to the terminal. Whatever AWS or a file said stays text: no markup, no escapes."""

import json
import sys
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache

import click
from rich.console import Console

from bot.app.wording.phrases import some
from bot.app.wording.unread import why_text
from bot.domain.fleet.snapshot import Unread


def plain(text: str) -> str:
    """Control characters, which could move the cursor or forge a line, are spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


@cache
def console() -> Console:
    return Console(markup=False, emoji=False, highlight=False, soft_wrap=True)


def width() -> int:
    """A pipe has no edge, so that grep finds a whole row on one line."""
    return console().width if sys.stdout.isatty() else sys.maxsize


def say(text: str = "", style: str | None = None, indent: int = 0) -> None:
    """Breaks lines only at spaces, so that a version can always be copied whole."""
    wrapped = textwrap.fill(
        plain(text),
        width(),
        initial_indent=" " * indent,
        subsequent_indent=" " * (indent + 2),
        break_long_words=False,
        break_on_hyphens=False,
    )
    console().print(wrapped, style=style)


def say_unread(unread: Sequence[Unread]) -> None:
    """The causes go to stderr. This keeps a saved answer from passing for a complete one."""
    if unread:
        say(f"Not read in full: {some(dict.fromkeys(u.scope for u in unread), 6)}", "yellow")


def complain(message: str, prefix: str = "eksbot: ") -> None:
    click.echo(prefix + plain(message), err=True)


def unread_fields(unread: Unread) -> dict[str, str]:
    return {"scope": unread.scope, "message": why_text(unread.why)}


def print_json(answer: Mapping[str, object], unread: Sequence[Unread] = ()) -> None:
    errors = list(map(unread_fields, unread))
    click.echo(json.dumps({**answer, "errors": errors}, indent=2))


@contextmanager
def progress(doing: str) -> Iterator[Callable[[int, int], None]]:
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    with Console(stderr=True).status(doing) as status:
        yield lambda done, total: status.update(f"{doing}: {done} of {total}")
