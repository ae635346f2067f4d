"""The options that commands share, and the client that they select."""

import shlex
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from leaksweep import Client


def _not_blank(value: str | None) -> str | None:
    """An unset shell variable must not select the default stack or account."""
    if value is not None and not value.strip():
        raise typer.BadParameter("it is empty: give a name, or leave it out")
    return value


Stack = Annotated[
    str | None,
    typer.Option(
        "--stack",
        metavar="NAME",
        help="The CloudFormation stack. Default: $LEAKSWEEP_STACK, or leaksweep.",
        callback=_not_blank,
    ),
]
Profile = Annotated[
    str | None,
    typer.Option("--profile", metavar="NAME", help="The AWS profile.", callback=_not_blank),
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
Timeout = Annotated[
    str, typer.Option("--timeout", metavar="DURATION", help="How long to wait at the gate.")
]
GATE_TIMEOUT = "10m"


@dataclass
class Chosen:
    """The --stack and --profile of this run. Given after the command's name, they win."""

    stack: str | None = None
    profile: str | None = None


chosen = Chosen()


def make_client(stack: str | None, profile: str | None) -> "Client":
    from leaksweep import Client

    chosen.stack, chosen.profile = stack or chosen.stack, profile or chosen.profile
    return Client(stack=chosen.stack, profile=chosen.profile)


def command(*words: str) -> str:
    """Return a command to paste into a shell. It reaches the same stack as this run."""
    flags = {"--stack": chosen.stack, "--profile": chosen.profile}
    given = (word for flag, value in flags.items() if value for word in (flag, value))
    return shlex.join(["leaksweep", *words, *given])
