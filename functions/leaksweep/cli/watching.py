"""`status --watch`: fetches a result repeatedly, and shows it as it changes."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import sleep, time
from typing import TYPE_CHECKING, Any, NoReturn

from leaksweep.cli import failures, terminal
from leaksweep.client.errors import Unreachable
from leaksweep.domain.basics.text import timestamp

if TYPE_CHECKING:
    from leaksweep.cli.page import Page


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
