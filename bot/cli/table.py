"""Tables whose cells are never cut or wrapped.

rich's own tables squeeze cells to fit, and have no place for a remark under a row.
"""

from collections.abc import Sequence
from itertools import accumulate

from msgspec import Struct
from rich.cells import cell_len
from rich.text import Text

from bot.cli.output import console, plain, say, width

_GAP = 2
_INDENT = 4


class TableLine(Struct, frozen=True):
    cells: Sequence[str | None]
    remarks: Sequence[str] = ()
    style: str = ""  # Of the first cell.


def print_table(headings: Sequence[str], lines: Sequence[TableLine]) -> None:
    """Columns that do not fit the terminal, from the right, move to a line under each row."""
    heading = TableLine([heading.upper() for heading in headings])
    rows = [[plain(cell or "-") for cell in line.cells] for line in (heading, *lines)]
    sizes = [max(map(cell_len, column)) + _GAP for column in zip(*rows, strict=True)]
    room = width()
    fitting = max(1, sum(edge - _GAP <= room for edge in accumulate(sizes)))

    def aligned(row: list[str]) -> str:
        cells = zip(row[:fitting], sizes, strict=False)
        return "".join(cell + " " * (size - cell_len(cell)) for cell, size in cells).rstrip()

    say()
    console().print(aligned(rows[0]), style="bold")
    for line, row in zip(lines, rows[1:], strict=True):
        text = Text(aligned(row))
        text.stylize(line.style, 0, len(row[0]))
        console().print(text)
        rest = zip(headings[fitting:], line.cells[fitting:], strict=True)
        moved = "  ".join(f"{name}: {cell}" for name, cell in rest if cell)
        for remark in filter(None, (moved, *line.remarks)):
            say(remark, indent=_INDENT)
