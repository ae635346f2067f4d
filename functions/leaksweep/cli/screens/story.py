"""Draws the result of `leaksweep explain`: an intent's history, and what happens next."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from leaksweep.cli import words
from leaksweep.cli.cells import Cell, Column
from leaksweep.cli.screens import intent
from leaksweep.domain.basics.text import count

if TYPE_CHECKING:
    from leaksweep.cli.page import Page
    from leaksweep.client.api import View

_TIMELINE = (Column("TIME"), Column("EVENT"), Column("BY", shrinks=True), Column("DETAIL"))
_STYLES = {
    **dict.fromkeys(("suspect", "would_end", "would_stop", "idle", "parked"), "yellow"),
    **dict.fromkeys(("ended", "attempt_failed", "stop_failed"), "red"),
}


def stories(page: Page, found: list[View], subject: str) -> None:
    for story in found:
        page.gap()
        intent.headline(page, story)
        page.gap()
        intent.facts(page, story)
        intent.members(page, story, first=subject)
        page.gap()
        page.table(_TIMELINE, map(_entry, story["history"]))
        if dropped := story["history_dropped"]:
            page.line((f"{count(dropped, 'event')} from the middle no longer kept.", "dim"))
        page.gap()
        page.fields(
            [
                ("Next", f"{story['next']['step']}."),
                ("Not before", words.moment(story["next"]["time"], time.time())),
            ]
        )
        intent.advice(page, story)


def _entry(entry: View) -> list[Cell]:
    event = entry["event"], _STYLES.get(entry["event"], "bold")
    return [entry["time"], event, words.principal(entry["by"]), entry["detail"]]
