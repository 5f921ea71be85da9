"""`eksbot pins`: the add-on versions that a checkout pins, and their markers."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import click

from bot.app.assessment import FleetAssessment
from bot.app.reports.names import labels
from bot.app.reports.pins import PinReport, PinRow, PinState, ask_pins
from bot.app.wording.phrases import count, some
from bot.app.wording.pins import problem_text, unpinned_text
from bot.cli.checkout import Checkout
from bot.cli.failures import ExitStatus, conclude
from bot.cli.options import Options, common_options
from bot.cli.output import complain, print_json, say, say_unread
from bot.cli.table import TableLine, print_table
from bot.domain.errors import BadRequest
from bot.domain.fleet.snapshot import Unread
from bot.domain.pins.scan import scan

_LABELS = {
    PinState.BAD: "bad marker",
    PinState.DOUBTFUL: "in doubt",
    PinState.UNMARKED: "unmarked",
    PinState.MARKED: "marked",
}
_COLOURS = {
    PinState.BAD: "red",
    PinState.DOUBTFUL: "magenta",
    PinState.UNMARKED: "yellow",
    PinState.MARKED: "green",
}
_NAMES_SHOWN = 12


@click.command(short_help="Find the pinned versions in a checkout, and mark them.")
@click.argument(
    "directory",
    metavar="[DIR]",
    default=".",
    type=click.Path(True, file_okay=False, path_type=Path),
)
@common_options("pins", "unpinned", "unserved", "passed_over")
@click.option("--write", is_flag=True, help="Add a marker to each pin that is beyond doubt.")
@click.option("--check", is_flag=True, help="Exit with 3 if a marker is bad.")
def pins(options: Options, directory: Path, write: bool, check: bool) -> ExitStatus:
    """Show which add-on and clusters each pinned version serves, marked or not.

    eksbot moves only versions that are marked, like `# eksbot: prod coredns`.
    """
    assessment = options.connect().assessment(options.track)
    paths = [path for source in options.config.pin_sources for path in source.paths]
    checkout = Checkout.read(directory, list(dict.fromkeys(paths)))
    report, written, refused = survey(assessment, checkout), 0, list[str]()
    if write:
        written, refused = _write(checkout, report)
        report = survey(assessment, checkout)
    unread = assessment.fleet.unread(assessment.now)
    unread += [Unread(path, why) for path, why in checkout.unreadable.items()]
    if options.json:
        print_json(_as_json(report, checkout), unread)
    else:
        say(_summary(report, checkout), "bold")
        say_unread(unread)
        _show(report, checkout, labels(assessment.fleet.clusters))
        if write:
            say(f"Added {count(written, 'marker')}.", "bold")
    status = conclude(unread)
    for cause in refused:
        complain(cause)
    if check and (bad := report.in_state(PinState.BAD)):
        for problem in filter(None, (row.problem for row in bad)):
            complain(problem_text(problem), prefix="")
        return ExitStatus.FOUND
    return ExitStatus.UNREAD if refused else status


def survey(assessment: FleetAssessment, checkout: Checkout) -> PinReport:
    return ask_pins(assessment, scan(checkout.files), from_root=(checkout.root / ".git").exists())


def _write(checkout: Checkout, report: PinReport) -> tuple[int, list[str]]:
    """How many markers were added, and why any file was left as it is."""
    markers: dict[str, dict[int, str]] = {}
    for row in report.pins:
        if row.marker:
            markers.setdefault(row.path, {})[row.line] = row.marker
    written, refused = 0, []
    for path, by_line in markers.items():
        try:
            checkout.add_markers(path, by_line)
            written += len(by_line)
        except BadRequest as error:
            refused.append(str(error))
    return written, refused


def _summary(report: PinReport, checkout: Checkout) -> str:
    found = f"{count(len(report.pins), 'pin')} in {count(checkout.searched, 'file')}"
    states = [
        f"{len(rows):,} {_LABELS[state]}" for state in PinState if (rows := report.in_state(state))
    ]
    return f"{found}: {', '.join(states)}" if states else found


def _show(report: PinReport, checkout: Checkout, names: Mapping[str, str]) -> None:
    if report.pins:
        headings = ("state", "where", "add-on", "pinned", "target")
        print_table(headings, [_line(row, names) for row in report.pins])
    for row in report.unpinned:
        say()
        say(unpinned_text(row.declared, row.addon, row.lines), "yellow")
        for line in row.lines:
            say(line, indent=4)
    if notes := list(_notes(report, checkout, names)):
        for note in ("", *notes):
            say(note)


def _line(row: PinRow, names: Mapping[str, str]) -> TableLine:
    place, served = f"{row.path}:{row.line}", [names[cluster.arn] for cluster in row.clusters]
    remarks = [
        served and f"on: {some(served, _NAMES_SHOWN)}",
        row.problem and f"problem: {problem_text(row.problem, with_place=False)}",
        row.marker and f"--write adds:{row.marker}",
        len(row.steps) > 1 and f"a pull request for each of: {' -> '.join(row.steps)}",
    ]
    cells = (_LABELS[row.state], place, row.addon, row.version, _target(row))
    return TableLine(
        cells, [each for each in remarks if isinstance(each, str)], _COLOURS[row.state]
    )


def _notes(report: PinReport, checkout: Checkout, names: Mapping[str, str]) -> Iterator[str]:
    alike: dict[str, list[str]] = {}
    for addon, clusters in report.unserved.items():
        alike.setdefault(some((names[c.arn] for c in clusters), _NAMES_SHOWN), []).append(addon)
    for where, addons in alike.items():
        yield f"No pin serves {', '.join(addons)} on {where}"
    if passed := [f"{path} ({why})" for path, why in sorted(checkout.passed_over.items())]:
        yield f"Passed over: {some(passed, _NAMES_SHOWN)}"
    if unmarked := report.in_state(PinState.UNMARKED):
        yield f"Run again with --write to mark {count(len(unmarked), 'pin')}."


def _target(row: PinRow) -> str | None:
    return row.steps[-1] if row.steps else None


def _as_json(report: PinReport, checkout: Checkout) -> dict[str, object]:
    return {
        "pins": [
            {
                "path": row.path,
                "line": row.line,
                "addon": row.addon,
                "version": row.version,
                "marked": row.marked,
                "clusters": [cluster.name for cluster in row.clusters],
                "target": _target(row),
                "problem": row.problem and problem_text(row.problem),
            }
            for row in report.pins
        ],
        "unpinned": [
            {
                "path": row.declared.path,
                "line": row.declared.line,
                "addon": row.addon,
                "clusters": [cluster.name for cluster in row.clusters],
                "problem": unpinned_text(row.declared, row.addon, row.lines),
                "write": row.lines,
            }
            for row in report.unpinned
        ],
        "unserved": [
            {"addon": addon, "clusters": [cluster.name for cluster in clusters]}
            for addon, clusters in report.unserved.items()
        ],
        "passed_over": [{"path": path, "why": why} for path, why in checkout.passed_over.items()],
    }
