"""Draws the plan and the result of `leaksweep adopt`."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from leaksweep.cli import words
from leaksweep.cli.cells import Cell, Column
from leaksweep.cli.screens import disks, intent
from leaksweep.domain.basics.kinds import INSTANCE, kind_of
from leaksweep.domain.basics.names import KEEP_TAG
from leaksweep.domain.basics.text import count, some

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
_GROUPS = (
    Column("GROUP"),
    Column("KIND"),
    Column("REGION"),
    Column("INSTANCES", right=True),
    Column("AGE", right=True),
    Column("NOTE"),
)
_FLEET = "Instances that a fleet launches later lack the tag, and are terminated with the fleet."
_REPLACEMENTS = {
    "auto-scaling-group": (
        "Instances that an Auto Scaling group launches later get the tag. Deleting the group "
        "terminates them all, with its warm pool, even if they have termination protection."
    ),
    "fleet": _FLEET,
    "spot-fleet": _FLEET,
    "spot-request": (
        "An instance that a spot request launches later lacks the tag, so the teardown alerts a "
        "person instead of terminating it. To cover it, repeat this command with its id."
    ),
}


def plan(page: Page, view: View) -> None:
    now, takes, groups = time.time(), view["takes"], view["groups"]
    left, counted = _groups_left(view), _counted(len(takes), len(groups))
    page.line((view["name"], "bold"), f" takes {counted} of account {view['account']}:")
    page.gap()
    page.table(_TAKES, (_instance_row(each, view["id"], left[each["id"]], now) for each in takes))
    page.gap()
    if groups:
        _groups(page, view, now)
    elif view.get("with_group"):
        page.line("No active group, fleet or persistent spot request was found for them.")
    elif any(left.values()):
        page.line("To adopt their group, fleet or spot request too, add --with-group.")
    expiry = words.moment(view["expires_at"], now)
    ends = f"Its ttl runs out at {expiry}" if expiry else "Only `leaksweep down` ends it"
    if expiry and view["on_expiry"] == "stop":
        kept = view["keep_stopped"]
        later = "" if kept == "forever" else f", and terminates them {kept} later"
        page.line(f"{ends}. An enforcing stack then stops these instances{later}.")
    elif groups:
        page.line(f"{ends}. An enforcing stack then deletes these groups and their instances.")
    else:
        page.line(f"{ends}. An enforcing stack then terminates these instances.")
    page.line(f"If it is torn down unasked, {disks.fate(view)}.")
    if idleness := view["idleness"]:
        page.line(f"It is stopped once it has been idle for {idleness['after']}.")
    if view["held_by"]:
        until = words.moment(view["held_until"], now) or "it is released"
        by = words.principal(view["held_by"])
        page.line(f"The hold by {by} carries over, so nothing happens to it until {until}.")


def _groups(page: Page, view: View, now: float) -> None:
    groups = view["groups"]
    page.table(_GROUPS, (_group_row(each, view["id"], now) for each in groups))
    page.gap()
    in_fleets = {i for each in groups if each["kind"] != "spot-request" for i in each["instances"]}
    alone = (g for g in groups if g["kind"] != "spot-request" or not in_fleets & {*g["instances"]})
    for line in dict.fromkeys(_REPLACEMENTS.get(each["kind"], "") for each in alone):
        page.line(line)


def _groups_left(view: View) -> dict[str, list[str]]:
    """Return each instance's parents, unless one of them is adopted, now or from before."""
    adopted = {each["id"] for each in view["groups"]}
    recorded = (each for each in view["resources"] if each["standing"] == "member")
    adopted |= {each["id"] for each in recorded if not each["note"]}
    takes = view["takes"]
    return {i["id"]: i["parents"] if adopted.isdisjoint(i["parents"]) else [] for i in takes}


def rehearsed(page: Page, view: View) -> None:
    plan(page, view)
    page.line("This was a dry run: nothing was written.")


def done(page: Page, view: View) -> None:
    instances = sum(kind_of(each) is INSTANCE for each in view["tagged"])
    page.line(f"Tagged {_counted(instances, len(view['tagged']) - instances)}.")
    if view["repeated"]:
        page.line("The intent was recorded before, and its ttl does not start again.")
    intent.outcome(page, view)


def _counted(instances: int, groups: int) -> str:
    return count(instances, "instance") + (f" and {count(groups, 'group')}" if groups else "")


def _instance_row(instance: View, intent_id: str, groups_left: list[str], now: float) -> list[Cell]:
    notes = _tag_notes(instance, intent_id)
    if not instance["named"]:
        notes.append("not named, but goes with its group")
    if instance["keep"]:
        notes.append(f"tagged {KEEP_TAG}, so it is never deleted")
    if groups_left:
        notes.append(f"{some(groups_left)} is not adopted, and may block its stop or teardown")
    facts = (instance[key] for key in ("id", "state", "type", "region"))
    return [*facts, words.age(instance["born"], now), ("; ".join(notes), "yellow")]


def _group_row(group: View, intent_id: str, now: float) -> list[Cell]:
    notes = _tag_notes(group, intent_id)
    if stack := group["cloudformation_stack"]:
        notes.append(f"part of the CloudFormation stack {stack}, which is not deleted")
    facts = (group["name"], group["kind"], group["region"], str(len(group["instances"])))
    return [*facts, words.age(group["born"], now), ("; ".join(notes), "yellow")]


def _tag_notes(taken: View, intent_id: str) -> list[str]:
    if taken["tag"] == intent_id:
        return ["adopted already"]
    return [f"its tag {taken['tag']} is replaced"] if taken["tag"] else []
