"""Draws one intent."""

from __future__ import annotations

import time
from collections import Counter
from typing import TYPE_CHECKING

from leaksweep.cli import words
from leaksweep.cli.cells import Cell, Column
from leaksweep.cli.options import command
from leaksweep.domain.durations import format_duration
from leaksweep.domain.resources import DOWN
from leaksweep.domain.text import count

if TYPE_CHECKING:
    from leaksweep.cli.page import Page
    from leaksweep.client.api import View

_MEMBERS_SHOWN = 20
_STYLES = {"up": "green", "launching": "cyan", "teardown_failed": "bold red", "closed": "dim"}
_MEMBERS = (
    Column("RESOURCE"),
    Column("STATE"),
    Column("TYPE"),
    Column("REGION"),
    Column("NOTE"),
)


def state(view: View) -> Cell:
    marks = {"suspect": view["suspect"], "held": view["held_by"], "unverified": view["unverified"]}
    text = ",".join([view["state"], *(mark for mark, applies in marks.items() if applies)])
    return text, "yellow" if view["suspect"] else _STYLES.get(view["state"], "")


def nodes(view: View) -> str:
    """Count the instances last seen to exist, or return "?" if the API left the members out."""
    if "instances" not in view:
        return "?"
    return str(sum(each["state"] not in DOWN for each in view["instances"]))


def headline(page: Page, view: View) -> None:
    # A closed intent's reason begins with its state.
    lead = () if view["state"] == "closed" else (state(view), ": ")
    page.line((view["name"], "bold"), f" ({view['id']}) is ", *lead, view["reason"])


def outcome(page: Page, view: View) -> None:
    """Draw the result of a command that changed an intent."""
    headline(page, view)
    advice(page, view)


def opened(page: Page, view: View) -> None:
    headline(page, view)
    page.gap()
    tags = ", ".join(f"{key}={value}" for key, value in view["tags"].items())
    page.fields([("Id", view["id"]), ("Token", view["token"]), ("Tag", tags)])
    often = format_duration(max(1, view["lease_seconds"] / 4))
    lasting = view["lifetime"] == "heartbeat" and not view["joined"]
    until = "for as long as you want the cluster" if lasting else "until the launch is over"
    page.heading(f"Launch with that tag, and renew every {often} {until}:")
    page.command(command("renew", view["id"], "--token", view["token"]))
    page.heading("Then say how the launch went, with one of:")
    for verb in ("up", "fail"):
        page.command(command(verb, view["id"], "--token", view["token"]))


def gate_open(page: Page, view: View, permit: str = "") -> None:
    """Draw a confirmed teardown: the instances' states, and whatever was not deleted."""
    members = [each for each in view["instances"] if each["standing"] == "member"]
    seen = _tally(members) if members else "EC2 showed no instance of it"
    page.line((view["name"], "bold"), f" ({view['id']}) has ended: {seen}. {permit}")
    if view["unverified"]:
        page.line(("It was abandoned, so nobody verified that it is gone.", "yellow"))
    elif not members:
        page.line("One that shows late is still torn down.")
    _left_behind(page, view)


def retried(page: Page, view: View) -> None:
    page.line((view["name"], "bold"), f" ({view['id']}) is due another attempt. To follow it:")
    page.command(command("status", view["id"], "--watch"))


def abandoned(page: Page, view: View) -> None:
    headline(page, view)
    _left_behind(page, view)


def _left_behind(page: Page, view: View) -> None:
    everything = view["instances"] + view["resources"]
    if left := [m for m in everything if m["standing"] != "member" and m["state"] not in DOWN]:
        page.heading("Not deleted, and may still be billing:")
        _member_table(page, left)


def details(page: Page, view: View, everything: bool = False) -> None:
    headline(page, view)
    page.gap()
    facts(page, view)
    members(page, view, everything)
    advice(page, view)


def facts(page: Page, view: View) -> None:
    now, live = time.time(), not view["ended_at"]
    expiry = live and view["expires_at"] and f", until {words.moment(view['expires_at'], now)}"
    holder = words.principal(view["locked_by"] or "")
    lock = f"{holder}, until {words.moment(view['locked_until'], now)}"
    ended = f"{words.moment(view['ended_at'], now)} by {words.principal(view['ended_by'] or '')}"
    page.fields(
        [
            ("Owner", view["owner"]),
            ("Contact", view["contact"]),
            ("Where", f"account {view['account']}, {', '.join(view['regions'])}"),
            ("Opened", words.moment(view["opened_at"], now)),
            ("Lifetime", f"{view['lifetime']}{expiry or ''}"),
            ("Lock", view["locked_by"] and lock),
            ("Suspect since", words.moment(view["suspect_since"], now)),
            ("Would have ended", words.moment(view["would_end_at"], now)),
            ("False alarms", view["false_alarms"] and str(view["false_alarms"])),
            ("Ended", view["ended_at"] and ended),
            ("Because", view["end_reason"]),
            ("Gate", view["gate"]),
            ("Failed attempts", view["attempts"] and str(view["attempts"])),
            ("Last error", view["last_error"] != view["reason"] and view["last_error"]),
            ("Closed", words.moment(view["closed_at"], now)),
            ("Also deletes", ", ".join(view["delete"])),
            ("Instances", _tally(view["instances"]) if view["instances"] else "none seen"),
            ("Cost", words.total_cost([view["usd_per_hour"]]) if nodes(view) != "0" else None),
        ]
    )


def members(page: Page, view: View, everything: bool = False, first: str = "") -> None:
    """List the members. The id `first` comes first, then those that may still be billing."""
    found = sorted(
        view["instances"] + view["resources"],
        key=lambda m: (m["id"] != first, m["state"] in DOWN, m["standing"] == "member"),
    )
    if not found:
        return
    shown = found if everything or page.width is None else found[:_MEMBERS_SHOWN]
    page.gap()
    _member_table(page, shown)
    if len(shown) < len(found):
        page.line(f"and {len(found) - len(shown)} more. To list them all:")
        page.command(command("status", view["id"], "--all"))


def advice(page: Page, view: View) -> None:
    if view["suspect"]:
        page.heading("To keep it:")
        page.command(command("hold", view["id"]))
    if view["needs_approval"]:
        page.heading("Its teardown waits for an operator:")
        page.command(command("approve", view["id"]))
    elif view["state"] == "teardown_failed":
        page.heading("Once the cause is fixed:")
        page.command(command("retry", view["id"]))


def _tally(instances: list[View]) -> str:
    states = Counter(each["state"] for each in instances)
    if len(states) == 1:
        return f"{count(len(instances), 'instance')} {instances[0]['state']}"
    return ", ".join(f"{number} {name}" for name, number in states.most_common())


def _member_table(page: Page, found: list[View]) -> None:
    def note(member: View) -> Cell:
        standing, why = member["standing"], member["note"] or ""
        if standing == "member" or why.startswith(standing):
            return why, "yellow"
        return f"{standing}: {why}" if why else standing, "yellow"

    rows = ((m["id"], m["state"], m["type"] or "-", m["region"] or "-", note(m)) for m in found)
    page.table(_MEMBERS, rows)
