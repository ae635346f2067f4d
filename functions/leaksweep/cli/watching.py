"""Shows a status over time: a long list as its pages arrive, and each change under --watch."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from time import monotonic, sleep, time
from typing import TYPE_CHECKING, Any, NoReturn

from leaksweep.cli import failures, terminal
from leaksweep.cli.screens import listing
from leaksweep.client.errors import Unreachable
from leaksweep.domain.basics.text import timestamp

if TYPE_CHECKING:
    from leaksweep.cli.page import Page
    from leaksweep.client.api import RowPage, View

_ENOUGH = 100  # Fewer rows wait for the next page, so that they are sorted together with it.
_LONGEST_WAIT = 1


def stream(pages: Iterable[RowPage], info: Callable[[], View]) -> None:
    """Print a list in parts. One that comes in one part is sorted whole."""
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


@dataclass(frozen=True)
class Snapshot:
    value: Any
    draw: Callable[[Page, Any], None]
    unread: list[str]


def watch(look: Callable[[], Snapshot], seconds: float, as_json: bool) -> NoReturn:
    """On a terminal, redraw in place. In a pipe or with --json, print each changed result."""
    frames = _frames(look, look(), seconds)
    if sys.stdout.isatty() and not as_json:
        _redraw(frames)
    last_value, last_trouble = None, ""
    while True:
        seen, at, trouble = next(frames)
        if seen.value != last_value and as_json:
            terminal.print_json(seen.value, indent=None)
        elif seen.value != last_value:
            with terminal.page() as page:
                page.line(f"As of {timestamp(at)}:")
                seen.draw(page, seen.value)
                page.gap()
        if trouble and trouble != last_trouble:
            terminal.warn(trouble)
        last_value, last_trouble = seen.value, trouble


def _frames(
    look: Callable[[], Snapshot], seen: Snapshot, seconds: float
) -> Iterator[tuple[Snapshot, float, str]]:
    """Yield the latest result, its time and any warning. In an outage, repeat the last result."""
    at, outage = time(), ""
    while True:
        yield seen, at, outage or failures.incomplete(seen.unread)
        sleep(seconds)
        try:
            seen, at, outage = look(), time(), ""
        except Unreachable as error:
            outage = f"out of date: {error}"


def _redraw(frames: Iterator[tuple[Snapshot, float, str]]) -> None:
    from rich.live import Live

    from leaksweep.cli.page import Page

    screen = terminal.console()
    with Live(console=screen, auto_refresh=False) as live:
        for seen, at, trouble in frames:
            page = Page(screen.width)
            page.line((f"As of {timestamp(at)}. Ctrl-C stops. ", "dim"), (trouble, "bold red"))
            seen.draw(page, seen.value)
            live.update(page.text(), refresh=True)
