"""A page for very long output. It prints each line at once, with no colour and no wrapping."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from leaksweep.cli.cells import Cell, Column
from leaksweep.cli.page import Page
from leaksweep.domain.basics.text import printable

_GAP = "  "


class PlainPage(Page):
    """Styled text takes kilobytes a row, which adds up to more than a large scan itself needs."""

    def __init__(self) -> None:
        super().__init__(width=None)
        self._has_gap = True

    def line(self, *parts: Cell, indent: int = 0) -> None:
        print((" " * indent + "".join(map(_plain, parts))).rstrip())
        self._has_gap = False

    def gap(self) -> None:
        if not self._has_gap:
            print()
        self._has_gap = True

    def command(self, line: str) -> None:
        self.line(line, indent=2)

    def table(
        self, columns: Sequence[Column], rows: Iterable[Sequence[Cell]], titles: bool = True
    ) -> None:
        grid = [tuple(each.title for each in columns), *(tuple(map(_plain, row)) for row in rows)]
        widths = [max(cell_len(row[n]) for row in grid) for n in range(len(columns) - 1)]
        if not any(row[-1] for row in grid[1:]):
            grid[0] = (*grid[0][:-1], "")
        for *cells, remark in grid[0 if titles else 1 :]:
            self.line(_GAP.join([*map(_padded, cells, columns, widths), remark]))


def _plain(cell: Cell) -> str:
    text = cell if isinstance(cell, str) else cell[0]
    return text if text.isprintable() else printable(text, 10 * len(text))


def _padded(text: str, column: Column, width: int) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if column.right else text + padding
