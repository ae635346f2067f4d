"""`leaksweep run`."""

from pathlib import Path
from typing import Annotated

import typer

from leaksweep.cli import options, terminal

Command = Annotated[
    list[str],
    typer.Argument(
        metavar="-- COMMAND...", help="After --, give the command to run and its arguments."
    ),
]
Strict = Annotated[
    bool,
    typer.Option(
        "--strict",
        help="Fail if leaksweep cannot be reached. Without this option, an outage only causes a "
        "warning: your command runs with an empty $LEAKSWEEP_INTENT, so nothing cleans up "
        "after it. If the outage begins later and your command succeeds, a teardown that "
        "cannot be confirmed is also only a warning. Always give this option with Ray or "
        "Terraform, which can replace live nodes when their tag changes.",
    ),
]
AutoTag = Annotated[
    bool,
    typer.Option(
        "--auto-tag",
        help="Tag what your command's Python and AWS CLI processes create, so that the command "
        "needs no change. It all becomes part of the cluster, even a security group or key pair "
        "that you meant to keep. A warning names what they launch without the tag.",
    ),
]


def run(
    name: options.Name,
    command: Command,
    regions: options.Regions = None,
    ttl: options.Ttl = None,
    forever: options.Forever = False,
    on_expiry: options.OnExpiry = None,
    keep_stopped: options.KeepStopped = None,
    idle: options.Idle = None,
    lease: options.Lease = None,
    nodes: options.Nodes = None,
    reuse: options.Reuse = False,
    contact: options.Contact = "",
    delete: options.Delete = None,
    strict: Strict = False,
    auto_tag: AutoTag = False,
    stack: options.Stack = None,
    profile: options.Profile = None,
) -> None:
    """Run a command, and tear down the cluster that it leaves behind.

    leaksweep records an intent (its record that the cluster is wanted) and sends heartbeats while
    your command runs. Give --auto-tag, or have your command put this tag on all that it creates:

    \b
      leaksweep-intent=$LEAKSWEEP_INTENT

    By default, the cluster is torn down when your command exits, unless it is held. With --ttl or
    --forever, the cluster stays up if your command succeeds, and is torn down if it fails. If
    leaksweep has stopped the cluster meanwhile, because of --on-expiry stop or --idle, it is kept.

    The exit code is that of your command. It is 3 instead if the teardown failed, or if the intent
    was ended while your command ran.
    """
    from leaksweep.client.api import View
    from leaksweep.integrations.job import run_job

    client = options.make_client(stack, profile)
    client.launcher = Path(command[0]).name if command else ""

    def open_intent() -> View:
        return client.open(
            name,
            regions=regions or (),
            ttl=ttl,
            forever=forever,
            on_expiry=on_expiry,
            keep_stopped=keep_stopped,
            idle=idle,
            lease=lease,
            nodes=nodes,
            reuse=reuse,
            contact=contact,
            delete=delete or (),
        )

    code = run_job(client, name, open_intent, command, strict, terminal.warn, reuse, auto_tag)
    raise typer.Exit(code)
