"""`leaksweep run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import typer

from leaksweep.cli import options, terminal
from leaksweep.cli.options import argument, flag
from leaksweep.domain.basics.launch_options import LaunchOptions

if TYPE_CHECKING:
    from leaksweep import Client


def run(
    client: "Client",
    name: str = options.NAME,
    command: list[str] = argument(
        "-- COMMAND...", "After --, give the command to run and its arguments."
    ),
    strict: bool = flag(
        "--strict",
        "Fail if leaksweep cannot be reached. Without this option, an outage only causes a "
        "warning: your command runs with an empty $LEAKSWEEP_INTENT, so nothing cleans up after "
        "it. If the outage begins later and your command succeeds, a teardown that cannot be "
        "confirmed is also only a warning. Always give this option with Ray or Terraform, which "
        "can replace live nodes when their tag changes.",
    ),
    auto_tag: bool | None = flag(
        "--auto-tag/--no-auto-tag",
        "By default, what your command's Python processes create is tagged. It all becomes part of "
        "the cluster, even a security group or key pair that you meant to keep. Turn this off to "
        "tag things yourself. Where it cannot work, as on Windows, you get a warning, or an error "
        "if you asked for it.",
        default=None,
        show_default=False,
    ),
    **given: Unpack[LaunchOptions],
) -> None:
    """Run a command, and tear down the cluster that it leaves behind.

    leaksweep records an intent (its record that the cluster is wanted) and sends heartbeats while
    your command runs. What its Python processes create is tagged for you. Any other program, such
    as Terraform or the AWS CLI from AWS's installer, must put this tag on all that it creates:

    \b
      leaksweep-intent=$LEAKSWEEP_INTENT

    By default, the cluster is torn down when your command exits. With --ttl or --forever, that
    happens only if your command fails. A cluster that is held, or was given a lifetime meanwhile,
    stays instead. One with --on-expiry stop, or that was stopped meanwhile, is parked. A line on
    standard error says what became of it.

    The exit code is that of your command. It is 3 instead if the teardown failed, or if the intent
    was ended while your command ran.
    """
    from leaksweep.integrations.command import run_command
    from leaksweep.integrations.job import Job

    client.launcher = Path(command[0]).name if command else ""
    job = Job(client, name, strict, warn=terminal.warn, inform=terminal.warn)
    raise typer.Exit(run_command(job, given, command, auto_tag))
