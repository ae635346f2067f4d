"""Lays out lines, fields and tables for a given width, and escapes control characters."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.text import Text

from leaksweep.cli.cells import Cell, Column
from leaksweep.domain.basics.text import printable

_LONGEST = 4000
_GAP = 2
_NARROWEST_CELL = 12
_WIDEST_CELL = 44
_NARROWEST_REMARK = 44


class Page:
    """Text being laid out. With no width, as in a pipe, nothing is wrapped, cut or left out."""

    def __init__(self, width: int | None) -> None:
        self.width = width
        self._lines: list[Text] = []
        self._console = Console()

    def text(self) -> Text:
        return Text("\n").join(self._lines)

    def line(self, *parts: Cell, indent: int = 0) -> None:
        self._hang(Text(" " * indent), Text.assemble(*map(_text, parts)))

    def gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append(Text())

    def heading(self, title: str) -> None:
        self.gap()
        self.line((title, "bold"))

    def command(self, line: str) -> None:
        """Add a command. It is never wrapped or cut, so that it can be pasted."""
        self._lines.append(Text.assemble("  ", (printable(line, 10 * len(line)), "cyan")))

    def fields(self, pairs: Iterable[tuple[str, Cell | None]]) -> None:
        """Add labelled values, leaving out the empty ones."""
        shown = [(_text((label, "dim")), _text(value)) for label, value in pairs if value]
        width = max((label.cell_len for label, _ in shown), default=0)
        for label, value in shown:
            self._hang(_row([label], [Column("")], [width]), value)

    def table(
        self, columns: Sequence[Column], rows: Iterable[Sequence[Cell]], titles: bool = True
    ) -> None:
        """Add a table. The last column is prose, which goes below its row if there is no room."""
        grid = [[_text((column.title, "bold")) for column in columns]]
        grid += [[_text(cell) for cell in row] for row in rows]
        remarks = [row.pop() for row in grid]
        shown = [n for n, c in enumerate(columns[:-1]) if c.needs <= (self.width or c.needs)]
        columns, grid = [columns[n] for n in shown], [[row[n] for n in shown] for row in grid]
        widths = self._fit(
            columns, [max(c.cell_len for c in each) for each in zip(*grid, strict=True)]
        )

        needed = min(_NARROWEST_REMARK, max(remark.cell_len for remark in remarks[1:] or [Text()]))
        if needed and titles:
            needed = max(needed, remarks[0].cell_len)
        beside = self.width is None or sum(widths) + _GAP * len(widths) + needed <= self.width
        if not (beside and needed):
            remarks[0] = Text()
        for row, remark in [*zip(grid, remarks, strict=True)][0 if titles else 1 :]:
            self._hang(_row(row, columns, widths), remark if beside else Text())
            if remark and not beside:
                self._hang(Text("    "), remark)

    def _fit(self, columns: Sequence[Column], widths: list[int]) -> list[int]:
        """Narrow the widest of the columns that may shrink, until a row fits."""
        flexible = [n for n, column in enumerate(columns) if column.shrinks]
        if self.width is None:
            return widths
        for n in flexible:
            widths[n] = min(widths[n], _WIDEST_CELL)
        while flexible and sum(widths) + _GAP * (len(widths) - 1) > self.width:
            widest = max(flexible, key=widths.__getitem__)
            if widths[widest] <= _NARROWEST_CELL:
                break
            widths[widest] -= 1
        return widths

    def _hang(self, lead: Text, body: Text) -> None:
        """Add `body` after `lead`. If it wraps, indent its later lines by the width of `lead`."""
        room = max(_NARROWEST_CELL, self.width - lead.cell_len) if self.width else None
        for part in body.wrap(self._console, room) if room and body.cell_len > room else [body]:
            line = lead + part
            line.rstrip()
            self._lines.append(line)
            lead = Text(" " * lead.cell_len)


def _text(cell: Cell) -> Text:
    plain, style = (cell, "") if isinstance(cell, str) else cell
    return Text.assemble((printable(plain, _LONGEST), style))


def _row(cells: Sequence[Text], columns: Sequence[Column], widths: Sequence[int]) -> Text:
    row = Text()
    for cell, column, width in zip(cells, columns, widths, strict=True):
        cell.truncate(width, overflow="ellipsis")
        cell.align("right" if column.right else "left", width)
        row.append_text(cell).append(" " * _GAP)
    return row
