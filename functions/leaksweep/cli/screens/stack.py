"""Draws the stack's mode, a subscription, a sweep, and the checks of `doctor` and `drill`."""

from __future__ import annotations

from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING

from leaksweep.cli.cells import Cell, Column
from leaksweep.cli.screens import listing
from leaksweep.domain.basics.text import count, some

if TYPE_CHECKING:
    from leaksweep.cli.page import Page
    from leaksweep.client.api import View

_ACTIONS = (Column("NAME", shrinks=True), Column("ACTION"), Column("ID"), Column("REASON"))
_STRAYS = (Column("ACCOUNT"), Column("TAG", shrinks=True), Column("RESOURCES"))
_NOT_ENROLLED = (Column("ACCOUNT"), Column("REGION"), Column("INSTANCE"), Column("REASON"))
_UNREAD = (Column("ACCOUNT"), Column("REGION"), Column("ERROR"))
_RECORDS = (Column("ID"), Column("ERROR"))
_CHECKS = (Column("RESULT"), Column("CHECK"), Column("DETAIL"))
_RESULTS: dict[bool | None, Cell] = {
    True: ("ok", "green"),
    False: ("FAILED", "bold red"),
    None: ("unknown", "yellow"),
}


def switches(page: Page, found: View) -> None:
    page.line("The stack is ", listing.mode(found), ".")


def subscription(page: Page, found: View) -> None:
    """Only the notes can say what the address gets, since it keeps what it had before."""
    state = ("confirmed", "green") if found["state"] == "confirmed" else ("pending", "yellow")
    page.line("The subscription of ", (found["email"], "bold"), " is ", state, ".")
    for note in found["notes"]:
        page.line(note)


def sweep(page: Page, report: View) -> None:
    def total(name: str) -> int:
        return sum(account[name] for account in report["accounts"])

    how = "while paused" if report["paused"] else f"in {report['mode']} mode"
    page.line(
        f"Swept {count(len(report['accounts']), 'account')} {how}, in {report['seconds']:.1f}s. "
        f"It saw {count(total('instances'), 'tagged instance')}, and of intents "
        f"{total('live')} live ({total('suspect')} suspect) and {total('ended')} being torn down."
    )
    if report["probe_error"]:
        page.line((f"The probe failed, so grace starts anew: {report['probe_error']}", "yellow"))
    if report["faults"]:
        page.line((f"It met {count(report['faults'], 'fault')}: see the sweeper's log.", "yellow"))
    listing.unswept(page, report)
    if actions := report["actions"]:
        page.gap()
        page.table(_ACTIONS, ((a["name"], a["action"], a["intent"], a["reason"]) for a in actions))
    _left_alone(page, report)


def _left_alone(page: Page, report: View) -> None:
    if strays := report["strays"]:
        page.heading("Strays, which are never deleted")
        rows = ((s["account"], s["tag"], f"{some(s['resources'])}: {s['reason']}") for s in strays)
        page.table(_STRAYS, rows)
    if refused := report["not_enrolled"]:
        page.heading("Tagged but not enrolled, so nothing will stop them")
        keys = ("account", "region", "instance", "reason")
        page.table(_NOT_ENROLLED, ([each[key] for key in keys] for each in refused))
    if unread := report["unreadable"]:
        page.heading("Unknown, because it could not be read")
        page.table(_UNREAD, ((u["account"], u["region"], u["error"]) for u in unread))
    if denied := report["denied"]:
        page.heading("Not looked at, because a service control policy denies the region")
        for account, places in groupby(denied, itemgetter("account")):
            page.line(f"{account}: {some([each['region'] for each in places], 40)}")
    if bad := report["bad_records"]:
        page.heading("Skipped, because the record could not be read")
        page.table(_RECORDS, ((each["intent"], each["error"]) for each in bad))


def checks(page: Page, report: View) -> None:
    rows: list[tuple[Cell, ...]] = []
    commands = []
    for check in report["checks"]:
        rows.append((_RESULTS[check["ok"]], check["check"], check["detail"]))
        if command := check.get("command"):
            # A table would wrap the command, which could then not be pasted.
            commands.append(command)
            advice = check["fix"].removesuffix(command)
            rows.append(("", "", (f"Fix: {advice}see command {len(commands)} below.", "cyan")))
        elif check["fix"]:
            rows.append(("", "", (f"Fix: {check['fix']}", "cyan")))
    page.table(_CHECKS, rows)
    for number, command in enumerate(commands, 1):
        page.heading(f"Command {number}")
        page.command(command)


def drill(page: Page, found: View) -> None:
    checks(page, found)
    page.gap()
    if found["ok"]:
        page.line(("The drill passed.", "green"), " Check that its alerts reached you.")
    for note in found["notes"]:
        page.line((note, "yellow"))
