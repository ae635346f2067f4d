"""Words what becomes of a cluster's disks, and how to bring them back."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from leaksweep.cli import words
from leaksweep.cli.options import command
from leaksweep.domain.basics.text import count
from leaksweep.domain.observe.prices import HOURS_IN_A_MONTH
from leaksweep.domain.observe.resources import DOWN, STOPPED

if TYPE_CHECKING:
    from leaksweep.cli.page import Page
    from leaksweep.client.api import View


def are_kept(view: View) -> bool:
    return bool(view["keep_disks"] != "off")


def fate(view: View) -> str:
    if not are_kept(view):
        return "its root disks and local disks are erased for good"
    return (
        f"its EBS disks are kept as snapshots for {view['keep_disks']}. Local disks are erased, "
        "and a node that cannot be stopped first may lose all its disks"
    )


def kept(view: View, now: float) -> list[tuple[str, str]]:
    if not (found := view.get("kept_disks")):
        return []
    size = f"{count(found['count'], 'snapshot')} of up to {math.ceil(found['gb']):,} GB"
    usd = found["usd_per_hour"]
    cost = "unknown" if usd is None else f"up to about ${usd * HOURS_IN_A_MONTH:,.2f} a month"
    until = words.moment(found["until"], now)
    return [
        ("Disks kept", f"until {until}, as {size}"),
        ("Their cost", f"{cost} ({view['price_basis']})"),
    ]


def advice(page: Page, view: View) -> None:
    """Once the gate is open, an instance is left stopped only for the sake of its snapshots."""
    volumes = (each for each in view.get("resources", ()) if each["kind"] == "volume")
    members = [*view.get("instances", ()), *volumes]
    waits = any(each["standing"] == "member" and each["state"] == STOPPED for each in members)
    if waits and view["gate"] == "open":
        then = "once its snapshots are completed" if are_kept(view) else "next, snapshots or not"
        page.heading(f"It is only stopped, and is terminated {then}.")
        page.line("Until then its disks bill, and starting an instance spares the cluster.")
    elif view.get("kept_disks") and any(each["state"] in DOWN for each in members):
        page.heading("To bring it back from its kept disks:")
        page.command(command("restore", view["id"]))
