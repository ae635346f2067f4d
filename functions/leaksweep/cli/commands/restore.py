"""`leaksweep restore`."""

from functools import partial
from typing import TYPE_CHECKING, Any

from leaksweep.cli import options, terminal, words
from leaksweep.cli.cells import Column
from leaksweep.cli.options import LAUNCH_FLAGS, argument, flag
from leaksweep.cli.screens import intent

if TYPE_CHECKING:
    from leaksweep import Client
    from leaksweep.cli.page import Page
    from leaksweep.client.api import View

_COLUMNS = (*map(Column, ("RESOURCE", "TYPE", "ZONE", "GB", words.PER_HOUR, "DISKS AS OF")),)


def restore(
    client: "Client",
    cluster: str = argument(
        "CLUSTER", "Give its name, its intent id, or the id of one of its instances."
    ),
    ttl: str | None = flag(
        "--ttl DURATION",
        "Set its time to live, such as 2d. The default is its old ttl, or else 8h.",
    ),
    forever: bool = LAUNCH_FLAGS["forever"],
    disks_only: bool = flag(
        "--disks-only", "Make a volume of each disk, with no instance and no intent."
    ),
    instance_type: str | None = flag(
        "--type TYPE", "Launch this instance type instead, such as g5.2xlarge."
    ),
    zone: str | None = flag(
        "--zone ZONE", "Use the VPC's subnet in this zone, such as us-east-1b."
    ),
    subnet: str | None = flag("--subnet ID", "Launch in this subnet instead."),
    regions: list[str] | None = flag(
        "--region REGION", "Look only here. The default is every region that the stack watches."
    ),
    yes: bool = options.YES,
    as_json: bool = options.JSON,
) -> None:
    """Launch a terminated cluster again from its kept disks.

    It shows what it will launch and what that costs, and asks. It then launches the instances with
    your own credentials under a new intent, and says what could not come back. If it fails or is
    interrupted, what is back stays up: run it again, and it goes on without doubling anything.

    The exit code is 2 if no disks are kept. It is 3 if none can be restored, as when the instances
    still exist.
    """

    def confirm(plan: "View") -> None:
        if terminal.will_ask(yes):
            terminal.confirm("Restore it?", yes, partial(_plan, view=plan))
        elif not as_json:
            terminal.result({**plan, "notes": []}, as_json, _plan)  # The result has the notes.

    client.launcher = "leaksweep restore"
    given: dict[str, Any] = {"ttl": ttl, "forever": forever, "disks_only": disks_only}
    given |= {"instance_type": instance_type, "zone": zone, "subnet": subnet}
    try:
        view = client.restore(cluster, regions=regions or (), confirm=confirm, **given)
    except KeyboardInterrupt:
        terminal.warn("interrupted: what is back stays up. Run this again to finish")
        raise
    terminal.answer(view, as_json, _done)


def _plan(page: "Page", view: "View") -> None:
    how = f"with the lifetime {view['ttl']}" if view["ttl"] else "as volumes"
    page.line((view["name"], "bold"), f" ({view['restored_from']}) comes back {how}:")
    rows = [
        [e["id"], e["type"], e["zone"], str(e["gb"]), words.dollars(e["usd_per_hour"]), e["as_of"]]
        for e in view["items"]
    ]
    page.table(_COLUMNS, rows)
    amounts = [each["usd_per_hour"] for each in view["items"]]
    page.line(f"Cost: {words.total_cost(amounts, 'resource', basis=view['price_basis'])}")
    for note in view["notes"]:
        page.line((note, "yellow"))


def _done(page: "Page", view: "View") -> None:
    if "id" in view:
        intent.headline(page, view)
    for old, new in view["restored"].items():
        page.line(f"{old} {'was already' if view['repeated'] else 'is'} back as ", (new, "bold"))
