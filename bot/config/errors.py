"""What is wrong with a configuration file, and where."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

from msgspec import Struct

_MOST_SHOWN = 50
_LONGEST_QUOTE = 60


class Problem(Struct, frozen=True, order=True):
    line: int  # 0: the file as a whole.
    message: str


class ConfigError(Exception):
    """Its text has one line for each problem: `FILE:LINE: what is wrong`."""

    def __init__(self, name: str, problems: Iterable[Problem]) -> None:
        self.problems = tuple(sorted(set(problems)))
        lines = [
            f"{name}:{p.line}: {p.message}" if p.line else f"{name}: {p.message}"
            for p in self.problems[:_MOST_SHOWN]
        ]
        if len(self.problems) > _MOST_SHOWN:
            lines.append(f"{name}: and {len(self.problems) - _MOST_SHOWN:,} more problems")
        super().__init__("\n".join(lines))


def quoted(text: str) -> str:
    """Short and on one line, with invisible characters spelled out."""
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…")


def nearest(word: str, choices: Collection[str], cutoff: float = 0.6) -> str:
    """A clause to end a message with, or nothing if no choice is close."""
    close = get_close_matches(word[:_LONGEST_QUOTE].lower(), choices, n=1, cutoff=cutoff)
    return f"; did you mean {quoted(close[0])}?" if close else ""
