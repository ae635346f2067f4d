"""The options that commands share, and the client that they select."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from leaksweep import Client

_CONNECTION = "Connection"

Stack = Annotated[
    str | None,
    typer.Option(
        "--stack",
        metavar="NAME",
        help="The CloudFormation stack. Default: $LEAKSWEEP_STACK, or leaksweep.",
        rich_help_panel=_CONNECTION,
    ),
]
Profile = Annotated[
    str | None,
    typer.Option("--profile", metavar="NAME", help="The AWS profile.", rich_help_panel=_CONNECTION),
]
Json = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]

Name = Annotated[str, typer.Argument(metavar="NAME", help="The cluster's name.")]
Cluster = Annotated[str, typer.Argument(metavar="CLUSTER", help="A name or an intent id.")]
Regions = Annotated[
    list[str] | None,
    typer.Option(
        "--region",
        metavar="REGION",
        help="A region that the cluster may use. Repeatable. Default: all that are watched.",
    ),
]
Ttl = Annotated[
    str | None,
    typer.Option("--ttl", metavar="DURATION", help="End the cluster after this long, such as 8h."),
]
Forever = Annotated[bool, typer.Option("--forever", help="Only `down` ends the cluster.")]
Nodes = Annotated[
    int | None,
    typer.Option("--nodes", metavar="N", help="The instances expected. More are reported."),
]
Reuse = Annotated[
    bool, typer.Option("--reuse", help="Take the lock on the cluster if it is already up.")
]
Contact = Annotated[
    str, typer.Option("--contact", metavar="TEXT", help="Whom alerts about the cluster are for.")
]
Delete = Annotated[
    list[str] | None,
    typer.Option(
        "--delete", metavar="KINDS", help="Also delete tagged volumes, addresses or both."
    ),
]


@dataclass
class Leading:
    """What was given before the command's name. The same option after it wins."""

    stack: str | None = None
    profile: str | None = None


leading = Leading()


def make_client(stack: str | None, profile: str | None) -> "Client":
    from leaksweep import Client

    return Client(stack=stack or leading.stack, profile=profile or leading.profile)
