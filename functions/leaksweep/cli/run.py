"""`leaksweep run`."""

from typing import Annotated

import typer

from leaksweep.cli import options, terminal

Command = Annotated[
    list[str], typer.Argument(metavar="-- COMMAND...", help="The command and its arguments.")
]
Strict = Annotated[
    bool,
    typer.Option(
        "--strict", help="Fail if leaksweep cannot be reached. Default: warn, and run untagged."
    ),
]


def run(
    name: options.Name,
    command: Command,
    regions: options.Regions = None,
    ttl: options.Ttl = None,
    forever: options.Forever = False,
    nodes: options.Nodes = None,
    reuse: options.Reuse = False,
    contact: options.Contact = "",
    delete: options.Delete = None,
    strict: Strict = False,
    stack: options.Stack = None,
    profile: options.Profile = None,
) -> None:
    """Run a command under an intent.

    The command must tag what it creates with leaksweep-intent=$LEAKSWEEP_INTENT. The cluster is
    torn down when the command exits; with --ttl or --forever, only if it fails. The exit code is
    the command's, or 3 if the teardown failed or the intent was ended under it.
    """
    from leaksweep.client.api import View
    from leaksweep.integrations.job import run_job

    client = options.make_client(stack, profile)

    def open_intent() -> View:
        return client.open(
            name,
            regions=regions or (),
            ttl=ttl,
            forever=forever,
            nodes=nodes,
            reuse=reuse,
            contact=contact,
            delete=delete or (),
        )

    raise typer.Exit(run_job(client, name, open_intent, command, strict, terminal.warn))
