"""Writes to the terminal. Nothing passed here is read as markup or as an escape sequence.

Rich is imported on first use, since a script that asks for JSON never needs it.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from leaksweep.domain.basics.text import printable

if TYPE_CHECKING:
    from rich.console import Console

    from leaksweep.cli.page import Page
    from leaksweep.client.api import View


def print_json(value: Any, indent: int | None = 2) -> None:
    print(json.dumps(value, indent=indent), flush=True)


def warn(message: str) -> None:
    """Write one line on standard error."""
    print(f"leaksweep: {printable(message, 4000)}", file=sys.stderr, flush=True)


def console(stderr: bool = False) -> Console:
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


@contextmanager
def page(stderr: bool = False) -> Iterator[Page]:
    """Yield a page, and print it. It wraps only on a terminal, so a pipe gets whole lines."""
    from leaksweep.cli.page import Page

    screen = console(stderr)
    written = Page(screen.width if screen.file.isatty() else None)
    yield written
    screen.print(written.text(), soft_wrap=True)


def result(value: Any, as_json: bool, draw: Callable[[Page, Any], None]) -> None:
    if as_json:
        print_json(value)
    else:
        with page() as written:
            draw(written, value)


def answer(view: View, as_json: bool, draw: Callable[[Page, Any], None]) -> None:
    """Print the result of a change with its notes, which reach a person even through a script."""
    if as_json:
        print_json(view)
        for note in view["notes"]:
            warn(note)
        return
    with page() as written:
        draw(written, view)
        for note in view["notes"]:
            written.gap()
            written.line((note, "yellow"))


@contextmanager
def waiting(message: str) -> Iterator[None]:
    """Show a spinner on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.text import Text

    with console(stderr=True).status(Text(printable(message))):
        yield


def will_ask(yes: bool) -> bool:
    return not yes and sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def confirm(question: str, yes: bool, draw: Callable[[Page], None] | None = None) -> None:
    """On a terminal, show what is at stake, and raise unless the answer is yes."""
    if not will_ask(yes):
        return
    if draw:
        with page(stderr=True) as written:
            draw(written)
    print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise typer.Abort
