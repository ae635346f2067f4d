"""`leaksweep scan`."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from leaksweep.cli import failures, html_file, options, terminal
from leaksweep.cli.options import flag
from leaksweep.cli.screens import scan as screen
from leaksweep.client.errors import InvalidInput
from leaksweep.domain.basics.durations import format_duration, parse_duration
from leaksweep.domain.basics.names import parse_regions
from leaksweep.domain.basics.options import parse_idle
from leaksweep.domain.basics.text import some

if TYPE_CHECKING:
    from leaksweep.scan.reading import Progress

_IDS_PER_ARGUMENT = 1000  # Linux refuses an argument of over 128 KiB.
_MOST_STYLED = 1000  # Rows.


def scan(
    regions: list[str] | None = flag(
        "--region REGION",
        "Scan this region, such as us-east-1. Repeat the option, or separate values with commas. "
        "The default is every region that is enabled in the account.",
    ),
    ttl: str | None = flag(
        "--ttl DURATION",
        "Put this time to live, such as 2d, in the suggested adopt commands instead of --forever. "
        "SkyPilot controllers always get --forever, because they hold state.",
    ),
    as_json: bool = options.JSON,
    stack: str | None = flag(
        "--stack NAME",
        "Put this stack name in the suggested commands. The scan itself uses no stack.",
    ),
    profile: str | None = options.PROFILE,
    idle: str | None = flag(
        "--idle DURATION",
        "Also show which clusters have been idle for this long, such as 2h, judging by their CPU, "
        "network, disks and GPUs. CloudWatch charges $0.01 for each 1,000 metrics that this reads, "
        "and an instance has 5 to about 25.",
    ),
    kinds: list[str] | None = flag(
        "--kind KIND",
        "Scan only this kind of resource, such as instance, volume or nat-gateway. Repeat the "
        "option, or separate values with commas. The default is every kind that bills.",
    ),
    every_row: bool = flag(
        "--all", "Show every row, where a terminal would show 20 of each table."
    ),
    html: html_file.Html = None,
) -> None:
    """Show what bills in an account, and what looks leaked.

    The scan only reads, and works before leaksweep is deployed. It prices clusters, disks, NAT
    gateways, load balancers, SageMaker, databases and more, in dollars a month. For each cluster it
    prints the `leaksweep adopt` command that would record an intent for it, so that leaksweep can
    tear it down later.

    The exit code is 4 if a region, a kind, or the metrics that --idle needs could not be read.
    """
    from leaksweep.cli import aws
    from leaksweep.cloud.clients import BotoClients
    from leaksweep.cloud.clock import SystemClock
    from leaksweep.pages import scan_page
    from leaksweep.scan import inventory, prices
    from leaksweep.scan.reading import Progress
    from leaksweep.scan.report import enabled_regions, scan_regions

    wanted = parse_regions(regions or ())
    if regions and not wanted:
        raise InvalidInput("--region is empty: give a region, or leave it out")
    ttl = None if ttl is None else format_duration(parse_duration(ttl, "ttl"))
    idle_after = None if idle is None else parse_idle(idle)
    chosen = inventory.parse_kinds(kinds) if kinds else inventory.KINDS
    html_file.check(html)
    clients, home = aws.clients(options.make_client(stack, profile).session)
    if isinstance(clients, BotoClients):
        clients.tune_for_a_scan()
    with terminal.waiting("Listing the enabled regions"):
        names = wanted or enabled_regions(clients, home)
    with _showing(progress := Progress()):
        report = scan_regions(
            clients,
            names,
            SystemClock(),
            prices.default_cache(),
            kinds=chosen,
            idle_after=idle_after,
            progress=progress,
            commands=partial(_adopt_commands, ttl=ttl),
        )
    with html_file.saved_after(html, lambda: scan_page(report)):
        if as_json:
            _print_in_pieces(report)
        else:
            _draw(report, every_row)
    failures.stop_if_unread(_unread(report["unreadable"]))


@contextmanager
def _showing(progress: "Progress") -> Iterator[None]:
    """Show how far the scan has come, on standard error if that is a terminal.

    The count of resources moves with each page, so one large region does not look stuck.
    """
    if not sys.stderr.isatty():
        yield
        return
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots")

    def line() -> Spinner:
        done = f"{progress.finished} of {progress.planned} listings"
        spinner.update(text=Text(f"{progress.stage}: {done}, {progress.resources:,} resources"))
        return spinner

    with Live(get_renderable=line, console=terminal.console(stderr=True), transient=True):
        yield


def _draw(report: dict[str, Any], every_row: bool) -> None:
    from leaksweep.cli.plain_page import PlainPage

    if len(report["items"]) > _MOST_STYLED and (every_row or not sys.stdout.isatty()):
        screen.report(PlainPage(), report)
        sys.stdout.flush()
        return
    with terminal.page() as page:
        screen.report(page, report, every_row)


def _print_in_pieces(report: dict[str, Any]) -> None:
    """A large account's JSON would take more memory than the scan did, if it were made whole."""
    pieces = json.JSONEncoder(indent=2).iterencode(report)
    while text := "".join(islice(pieces, 10_000)):
        sys.stdout.write(text)
    print(flush=True)


def _unread(unreadable: list[dict[str, str]]) -> list[str]:
    whole = [each["region"] for each in unreadable if each["what"] == "everything"]
    partly = sorted({each["region"] for each in unreadable}.difference(whole))
    return whole + ([f"some kinds in {some(partly, 3)}"] if partly else [])


def _adopt_commands(cluster: dict[str, Any], ttl: str | None) -> tuple[str, str]:
    """Build the command that gives its ids, and the one to show, which needs none if it can.

    Unless a ttl was asked for, the cluster never expires.
    """
    from leaksweep.cloud.calls import chunks

    lifetime = ("--ttl", ttl) if ttl and not cluster["holds_state"] else ("--forever",)
    batches = chunks([each["id"] for each in cluster["instances"]], _IDS_PER_ARGUMENT)
    ids = (word for batch in batches for word in ("--instance", ",".join(batch)))
    words = ("adopt", cluster["adopt_as"], *lifetime, "--region", cluster["region"])
    by_ids = options.command(*words, *ids)
    return by_ids, options.command(*words) if cluster["adopt_as"] == cluster["label"] else by_ids
