"""Draws the plan and the result of `leaksweep adopt`."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from leaksweep.cli import words
from leaksweep.cli.cells import Column
from leaksweep.cli.screens import intent
from leaksweep.domain.names import KEEP_TAG
from leaksweep.domain.text import count, some

if TYPE_CHECKING:
    from leaksweep.cli.page import Page
    from leaksweep.client.api import View

_TAKES = (
    Column("INSTANCE"),
    Column("STATE"),
    Column("TYPE"),
    Column("REGION"),
    Column("AGE", right=True),
    Column("NOTE"),
)


def plan(page: Page, view: View) -> None:
    now, takes = time.time(), view["takes"]
    page.line(
        (view["name"], "bold"),
        f" takes {count(len(takes), 'instance')} of account {view['account']}:",
    )
    page.gap()
    page.table(
        _TAKES,
        (
            (
                *(each[key] for key in ("id", "state", "type", "region")),
                words.age(each["born"], now),
                (_note(each, view["id"]), "yellow"),
            )
            for each in takes
        ),
    )
    page.gap()
    expiry = words.moment(view["expires_at"], now)
    ends = f"Its ttl runs out at {expiry}" if expiry else "Only `leaksweep down` ends it"
    if expiry and view.get("on_expiry") == "stop":
        kept = view["keep_stopped"]
        later = "" if kept == "forever" else f", and terminates them {kept} later"
        page.line(f"{ends}. An enforcing stack then stops these instances{later}.")
    else:
        page.line(f"{ends}. An enforcing stack then terminates these instances.")
    if idleness := view.get("idleness"):
        page.line(f"It is stopped once it has been idle for {idleness['after']}.")


def rehearsed(page: Page, view: View) -> None:
    plan(page, view)
    page.line("This was a dry run: nothing was written.")


def done(page: Page, view: View) -> None:
    page.line(f"Tagged {count(len(view['tagged']), 'instance')}.")
    if view["repeated"]:
        page.line("The intent was recorded before, and its lifetime stays as it was.")
    intent.outcome(page, view)


def _note(instance: View, intent_id: str) -> str:
    notes = []
    if instance["tag"] == intent_id:
        notes.append("adopted already")
    elif instance["tag"]:
        notes.append(f"its tag {instance['tag']} is replaced")
    if instance["keep"]:
        notes.append(f"tagged {KEEP_TAG}, so it is never deleted")
    if instance["parents"]:
        notes.append(f"{some(instance['parents'])} is not adopted, and may block its teardown")
    return "; ".join(notes)
