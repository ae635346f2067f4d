"""Draws the result of `leaksweep drill`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from leaksweep.cli.screens import stack

if TYPE_CHECKING:
    from leaksweep.cli.page import Page
    from leaksweep.client.api import View


def report(page: Page, found: View) -> None:
    stack.checks(page, found)
    page.gap()
    if found["ok"]:
        page.line(("The drill passed.", "green"), " Check that its alerts reached you.")
    for note in found["notes"]:
        page.line((note, "yellow"))
