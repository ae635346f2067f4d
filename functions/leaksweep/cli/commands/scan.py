"""`leaksweep scan`."""

from typing import Annotated, Any

import typer

from leaksweep.cli import failures, options, terminal
from leaksweep.cli.screens import scan as screen
from leaksweep.client.errors import InvalidInput
from leaksweep.domain.choices import parse_idle
from leaksweep.domain.durations import format_duration, parse_duration
from leaksweep.domain.names import parse_regions

_IDS_PER_ARGUMENT = 1000  # Linux refuses an argument of over 128 KiB.

Regions = Annotated[
    list[str] | None,
    typer.Option(
        "--region",
        metavar="REGION",
        help="Scan this region, such as us-east-1. Repeat the option, or separate values with "
        "commas. The default is every region that is enabled in the account.",
    ),
]
Ttl = Annotated[
    str | None,
    typer.Option(
        "--ttl",
        metavar="DURATION",
        help="Put this time to live, such as 2d, in the suggested adopt commands instead of "
        "--forever. SkyPilot controllers always get --forever, because they hold state.",
    ),
]
Idle = Annotated[
    str | None,
    typer.Option(
        "--idle",
        metavar="DURATION",
        help="Also show which clusters have been idle for this long, such as 2h, judging by their "
        "CPU, network, disks and GPUs. CloudWatch charges $0.01 for each 1,000 metrics that this "
        "reads, and an instance has 5 to about 25.",
    ),
]
Stack = Annotated[
    str | None,
    typer.Option(
        "--stack",
        metavar="NAME",
        help="Put this stack name in the suggested commands. The scan itself uses no stack.",
    ),
]


def scan(
    regions: Regions = None,
    ttl: Ttl = None,
    as_json: options.Json = False,
    stack: Stack = None,
    profile: options.Profile = None,
    idle: Idle = None,
) -> None:
    """Search an AWS account for clusters and likely leaks.

    The scan only reads, and works before leaksweep is deployed. For each cluster it prints an
    estimated cost, and the `leaksweep adopt` command that would record an intent for it, so that
    leaksweep can tear it down later.

    The exit code is 4 if a region, or the metrics that --idle needs, could not be read.
    """
    from leaksweep.cli import aws
    from leaksweep.cloud.clock import SystemClock
    from leaksweep.scan import prices
    from leaksweep.scan.report import enabled_regions, scan_regions

    wanted = parse_regions(regions or ())
    if regions and not wanted:
        raise InvalidInput("--region is empty: give a region, or leave it out")
    ttl = None if ttl is None else format_duration(parse_duration(ttl, "ttl"))
    idle_after = None if idle is None else parse_idle(idle)
    clients, home = aws.clients(options.make_client(stack, profile).session)
    with terminal.waiting("Listing the enabled regions"):
        names = wanted or enabled_regions(clients, home)
    with terminal.progress("Reading regions, then prices", len(names)) as step:
        clock, cache = SystemClock(), prices.default_cache()
        report = scan_regions(clients, names, clock, cache, lambda _: step(), idle_after)
    for cluster in report["clusters"]:
        cluster["adopt"] = _adopt_command(cluster, ttl)
    terminal.result(report, as_json, screen.report)
    failures.stop_if_unread(list(dict.fromkeys(each["region"] for each in report["unreadable"])))


def _adopt_command(cluster: dict[str, Any], ttl: str | None) -> str:
    """Build the command to paste. Unless a ttl was asked for, the cluster never expires."""
    from leaksweep.cloud.calls import chunks

    lifetime = ("--ttl", ttl) if ttl and not cluster["holds_state"] else ("--forever",)
    batches = chunks([each["id"] for each in cluster["instances"]], _IDS_PER_ARGUMENT)
    ids = (word for batch in batches for word in ("--instance", ",".join(batch)))
    where = ("--region", cluster["region"])
    return options.command("adopt", cluster["adopt_as"], *lifetime, *where, *ids)
