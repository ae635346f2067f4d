"""Draws the report of `leaksweep scan`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from leaksweep.cli import words
from leaksweep.cli.cells import Cell, Column
from leaksweep.cli.options import command
from leaksweep.domain.names import deployment_of
from leaksweep.domain.text import count, some

if TYPE_CHECKING:
    from leaksweep.cli.page import Page
    from leaksweep.client.api import View

_CLUSTERS = (
    Column("CLUSTER", shrinks=True),
    Column("LAUNCHER", needs=100),
    Column("REGION"),
    Column("OWNER", shrinks=True),
    Column("AGE", right=True),
    Column("RUNNING", right=True),
    Column(words.PER_HOUR, right=True),
    Column("NOTE"),
)
_LEFTOVERS = (
    Column("RESOURCE"),
    Column("REGION"),
    Column("AGE", right=True),
    Column("NAME", shrinks=True),
    Column("WHY"),
)
_IDLENESS = (
    Column("CLUSTER", shrinks=True),
    Column("REGION"),
    Column(words.PER_HOUR, right=True),
    Column("EVIDENCE"),
)
_UNREAD = (Column("REGION"), Column("UNKNOWN"), Column("WHY"))


def report(page: Page, found: View) -> None:
    clusters, now = found["clusters"], words.seconds(found["time"])
    if clusters:
        page.table(_CLUSTERS, (_cluster(each, now) for each in clusters))
    if after := found["idle_after"]:
        _evidence(page, f"Idle for {after}", _judged(clusters, True))
        _evidence(page, "Not known to be idle or busy", _judged(clusters, None))
    if found["leftovers"]:
        page.heading("Likely leaks outside any cluster (not priced)")
        page.table(
            _LEFTOVERS,
            (
                (e["id"], e["region"], words.age(e["born"], now), e["name"] or "-", e["reason"])
                for e in found["leftovers"]
            ),
        )
    _commands(page, clusters)
    if unread := found["unreadable"]:
        page.heading("Unknown, because it could not be read")
        page.table(_UNREAD, ((each["region"], each["what"], each["error"]) for each in unread))
    page.gap()
    _summary(page, found)


def _cluster(cluster: View, now: float) -> list[Cell]:
    remarks = [f"likely leak: {reason}" for reason in cluster["leaks"]] + cluster["notes"]
    if cluster["intents"]:
        remarks.append(f"tagged {some(cluster['intents'], 2)}")
    return [
        (cluster["name"], "bold"),
        cluster["launcher"] or "-",
        cluster["region"],
        cluster["owner"] or "unknown",
        words.age(cluster["born"], now),
        f"{cluster['running']}/{cluster['nodes']}",
        words.dollars(cluster["usd_per_hour"]),
        ("; ".join(remarks), "yellow" if cluster["leaks"] else "dim"),
    ]


def _judged(clusters: list[View], idle: bool | None) -> list[View]:
    return [each for each in clusters if each["running"] and each["idle"] is idle]


def _evidence(page: Page, title: str, clusters: list[View]) -> None:
    if clusters:
        page.heading(title)
        page.table(
            _IDLENESS,
            (
                (e["name"], e["region"], words.dollars(e["usd_per_hour"]), e["idle_evidence"])
                for e in clusters
            ),
        )


def _commands(page: Page, clusters: list[View]) -> None:
    if untagged := [each for each in clusters if not each["intents"]]:
        page.heading("To adopt a cluster (--forever never expires, and a --ttl does):")
        for cluster in untagged:
            page.command(cluster["adopt"])
    if tagged := [each for each in clusters if each["intents"]]:
        page.heading("These bear an intent's tag. Adopt one only if no live intent knows it:")
        for cluster in tagged:
            for intent_id in filter(deployment_of, cluster["intents"]):
                page.command(command("explain", intent_id))
            page.command(cluster["adopt"])


def _summary(page: Page, found: View) -> None:
    clusters = found["clusters"]
    read = len(set(found["regions"]) - {each["region"] for each in found["unreadable"]})
    page.line(f"Read {read} of {count(len(found['regions']), 'region')} in full.")
    if not (read or clusters or found["leftovers"]):
        return
    leaks = sum(bool(each["leaks"]) for each in clusters) + len(found["leftovers"])
    page.line(
        "Found " if found["complete"] else "In what could be read, found ",
        f"{count(len(clusters), 'cluster')} and ",
        (count(leaks, "likely leak"), "yellow" if leaks else ""),
        ".",
    )
    if clusters:
        cost = words.total_cost([each["usd_per_hour"] for each in clusters])
        page.line(f"Estimated cost of the running instances: {cost}.")
    if found["idle_after"] and any(each["running"] for each in clusters):
        _idle_summary(page, clusters, found["idle_after"])
    if found["price_error"]:
        page.line((f"The Price List API could not be read: {found['price_error']}", "dim"))


def _idle_summary(page: Page, clusters: list[View], after: str) -> None:
    idle, in_use, unknown = (_judged(clusters, verdict) for verdict in (True, False, None))
    page.line(
        "Of the running clusters: ",
        (f"{len(idle)} idle for {after}", "yellow" if idle else ""),
        f", {len(in_use)} busy or newly started, {len(unknown)} unknown.",
    )
    if idle:
        cost = words.total_cost([each["usd_per_hour"] for each in idle])
        page.line(f"Estimated cost of the idle clusters: {cost}.")
