"""Taking figures side by side, and printing them."""

from collections.abc import Callable, Iterable, Sequence
from statistics import median

from msgspec import Struct, field


class CannotRun(Exception):
    """Something that the benchmarks need is missing here."""


class WrongAnswer(Exception):
    """A quick wrong answer is no result."""


class Row(Struct, frozen=True):
    what: str
    measured: str
    beside: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None  # None: skipped, or without a target.

    @property
    def cells(self) -> tuple[str, ...]:
        verdict = {True: "met", False: "**missed**", None: ""}[self.met]
        return self.what, self.measured, self.beside, self.ratio, self.target, verdict


class Results(Struct):
    rows: list[Row] = field(default_factory=list)
    appendices: list[str] = field(default_factory=list)

    def markdown(self) -> str:
        headings = ("what", "measured", "beside", "ratio", "target", "result")
        return "\n\n".join([table(headings, (row.cells for row in self.rows)), *self.appendices])


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (headings, ["---"] * len(headings), *rows)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def check(holds: object, complaint: str) -> None:
    if not holds:
        raise WrongAnswer(complaint)


def side_by_side(runs: int, *timings: Callable[[], float]) -> list[float]:
    """The median of each. They take turns, so that a busy spell slows them all."""
    turns = [[timing() for timing in timings] for _ in range(runs)]
    return [median(seconds) for seconds in zip(*turns, strict=True)]


def duration(seconds: float) -> str:
    if seconds < 0.1:
        return f"{seconds * 1000:.1f} ms"
    return (
        f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.{2 if seconds < 10 else 1}f} s"
    )


def at_most(what: str, ours: float, beside: str, theirs: float, times: float) -> Row:
    ratio, other = ours / theirs, f"{duration(theirs)}, {beside}"
    target = f"≤ {times:g}× the time"
    return Row(what, duration(ours), other, f"{ratio:.2f}×", target, ratio <= times)


def faster(what: str, ours: float, beside: str, theirs: float, times: float) -> Row:
    ratio, other = theirs / ours, f"{duration(theirs)}, {beside}"
    shown = f"{ratio:,.{1 if ratio < 100 else 0}f}× faster"
    return Row(what, duration(ours), other, shown, f"≥ {times:g}× faster", ratio >= times)


def memory(what: str, megabytes: float, most: int) -> Row:
    return Row(what, f"{megabytes:.0f} MB", target=f"≤ {most} MB", met=megabytes <= most)
