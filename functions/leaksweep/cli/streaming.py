"""Prints a long list of clusters in parts, as its pages arrive."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from time import monotonic
from typing import TYPE_CHECKING

from leaksweep.cli import terminal
from leaksweep.cli.screens import listing

if TYPE_CHECKING:
    from leaksweep.client.api import RowPage, View

_ENOUGH = 100  # Fewer rows wait for the next page, so that they are sorted together with it.
_LONGEST_WAIT = 1


def show(pages: Iterable[RowPage], info: Callable[[], View]) -> None:
    """A list that comes in one part is sorted whole."""
    shown: list[View] = []
    waiting: list[View] = []
    printed_at = monotonic()
    for rows, more in pages:
        waiting += rows
        is_due = len(waiting) >= _ENOUGH or monotonic() - printed_at >= _LONGEST_WAIT
        if waiting and (is_due if more else shown):
            _print_part(waiting, None if shown else info())
            shown, waiting, printed_at = [*shown, *waiting], [], monotonic()
    with terminal.page() as page:
        if shown:
            page.line()
            listing.totals(page, listing.in_order(shown))
        else:
            listing.overview(page, listing.in_order(waiting), info())


def _print_part(rows: list[View], info: View | None) -> None:
    """A terminal gets the titles with each part, since its columns are fitted anew."""
    with terminal.page() as page:
        if info:
            listing.heading(page, info)
        titles = bool(info or page.width)
        if titles:
            page.line()
        listing.table(page, listing.in_order(rows), partial=True, titles=titles)
