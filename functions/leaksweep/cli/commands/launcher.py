"""`run`, and its single steps for scripts: `open`, `renew`, `up` and `fail`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import typer

from leaksweep.cli import options, terminal
from leaksweep.cli.options import argument, flag
from leaksweep.cli.screens import intent
from leaksweep.domain.basics.durations import parse_duration
from leaksweep.domain.basics.options import LaunchOptions

if TYPE_CHECKING:
    from leaksweep import Client

_ID = argument("ID", "Give the intent id that `leaksweep open` printed.")
_TOKEN = flag(
    "--token TOKEN",
    "Give the token that `leaksweep open` printed.",
    default=...,
    envvar="LEAKSWEEP_TOKEN",
)
_INSTANCES = flag(
    "--instance ID",
    "Report an instance that you launched, so that a teardown waits for it even if EC2 does not "
    "list it yet. Repeat the option, or separate values with commas.",
)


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


def open_intent(
    client: "Client",
    name: str = options.NAME,
    as_json: bool = options.JSON,
    **given: Unpack[LaunchOptions],
) -> None:
    """Record that you are about to launch a cluster.

    Run this before you call EC2. It records an intent (leaksweep's record that the cluster is
    wanted) and takes its lock, so that nobody else can launch under the same name. It prints the
    intent id, a token, and a tag to put on everything that you launch.

    While you launch, send heartbeats with `leaksweep renew`. Finish with `leaksweep up` or
    `leaksweep fail`. With neither --ttl nor --forever, the cluster lives only for as long as you
    keep sending heartbeats.
    """
    terminal.answer(client.open(name, **given), as_json, intent.opened)


def renew(
    client: "Client",
    intent_id: str = _ID,
    token: str = _TOKEN,
    instances: list[str] | None = _INSTANCES,
    as_json: bool = options.JSON,
) -> None:
    """Send one heartbeat, to show that the launcher is still alive.

    A heartbeat lasts for one lease, which is 2 minutes unless the stack or `leaksweep open --lease`
    sets another. Send one every quarter of a lease until the launch is over. If you opened the
    cluster with neither --ttl nor --forever, keep sending them for as long as you want it. A
    heartbeat does not add to a ttl: use `leaksweep extend` for that.

    The same token works before and after `leaksweep up`.
    """
    view = client.renew(intent_id, token, instances or ())
    terminal.answer(view, as_json, intent.outcome)


def up(
    client: "Client",
    intent_id: str = _ID,
    token: str = _TOKEN,
    instances: list[str] | None = _INSTANCES,
    as_json: bool = options.JSON,
) -> None:
    """Record that a launch succeeded.

    This releases the lock that `leaksweep open` took. A cluster that was opened with --ttl or
    --forever needs no more heartbeats. Any other cluster still needs `leaksweep renew`.
    """
    view = client.up(intent_id, token, instances or ())
    terminal.answer(view, as_json, intent.outcome)


def fail(
    client: "Client",
    intent_id: str = _ID,
    token: str = _TOKEN,
    instances: list[str] | None = _INSTANCES,
    error: str = flag(
        "--error TEXT",
        "Say why the launch failed. The first 300 characters go into the cluster's history.",
        default="",
    ),
    timeout: str = options.TIMEOUT,
    as_json: bool = options.JSON,
) -> None:
    """Record that a launch failed, and tear down what it created.

    The command waits until every known instance is shutting down or terminated. This check is
    called the gate.

    Launch somewhere else only if the exit code is 0. With 3, or any other code, an instance may
    still be running.

    If you took the lock on a running cluster with --reuse, this only releases the lock. The cluster
    stays up, and the exit code is 3. A cluster that is held, was given a lifetime or was ever
    stopped also stays, with exit code 3.
    """
    seconds = parse_duration(timeout, "--timeout")
    with terminal.waiting("Waiting at the gate"):
        view = client.fail(intent_id, token, instances or (), error, timeout=seconds)
    terminal.result(view, as_json, partial(intent.gate_open, permit="You may fail over."))
