"""Draws the long tables of `scan` and `report`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from leaksweep.cli.cells import Cell, Column

if TYPE_CHECKING:
    from leaksweep.cli.page import Page
    from leaksweep.client.api import View

_MOST_ROWS = 20


@dataclass(frozen=True)
class Tables:
    """A pipe gets every row. A terminal gets the first of each table, and a count of the rest."""

    page: Page
    rest: str  # The line that counts them, with a {} for the number.
    every_row: bool = False

    def draw(
        self,
        title: str,
        columns: Sequence[Column],
        rows: list[View],
        cells: Callable[[View], Sequence[Cell]],
    ) -> list[View]:
        """Return the rows that were shown. An empty table is left out."""
        shown = rows if self.every_row or not self.page.width else rows[:_MOST_ROWS]
        if rows:
            self.page.heading(title)
            self.page.table(columns, map(cells, shown))
        if more := len(rows) - len(shown):
            self.page.line((self.rest.format(more), "dim"))
        return shown
