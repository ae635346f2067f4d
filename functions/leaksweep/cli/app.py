"""The list of commands, and the one place that runs them."""

import io
import sys
from collections.abc import Callable, Sequence
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from leaksweep.cli import failures, local, options
from leaksweep.cli.commands import adopt, drill, launcher, operator, owner, restore, scan, status

# Each entry is a command's function and an example. The example's first word names the command.
SECTIONS: dict[str, list[tuple[Callable[..., Any], str]]] = {
    "Without a stack": [
        (local.demo, "demo"),
        (local.local, "local --port 8700 --set grace=10s"),
        (scan.scan, "scan --region us-east-1 --region eu-west-1"),
    ],
    "Launching": [
        (launcher.run, "run ci-42 --region us-east-1 -- ./integration-tests.sh"),
        (launcher.open_intent, "open train-7 --region us-east-1 --ttl 8h --json"),
        (launcher.renew, 'renew "$ID" --token "$TOKEN"'),
        (launcher.up, 'up "$ID" --token "$TOKEN" --instance i-0123456789abcdef0'),
        (launcher.fail, 'fail "$ID" --token "$TOKEN" --error "no capacity"'),
    ],
    "Clusters": [
        (status.status, "status --state suspect --watch"),
        (status.explain, "explain i-0123456789abcdef0"),
        (status.report, "report --since 7d --html week.html"),
        (owner.extend, "extend train-7 2h"),
        (owner.lifetime, "lifetime train-7 --ttl 2d --on-expiry stop"),
        (owner.hold, 'hold train-7 --for 3d --reason "paper deadline"'),
        (owner.release, "release train-7"),
        (owner.down, "down train-7 --yes"),
        (restore.restore, "restore train-7 --ttl 2d"),
    ],
    "For operators": [
        (adopt.adopt, "adopt train-7 --ttl 2d"),
        (operator.subscribe, "subscribe vision@example.com --contact vision"),
        (operator.doctor, "doctor --test-alert"),
        (drill.drill, "drill --subnet subnet-0123456789abcdef0"),
        (operator.sweep, "sweep --json"),
        (operator.pause, "pause"),
        (operator.resume, "resume"),
        (operator.approve, "approve --all"),
        (operator.retry, "retry train-7"),
        (operator.abandon, "abandon train-7"),
    ],
}

# A paragraph that starts with \b is not rewrapped, so these lines must fit in 80 columns.
_TERMS_AND_EXIT_CODES = """\b
Terms:
  stack      A deployment of leaksweep is one CloudFormation stack.
  sweep      A sweep compares intents with EC2, by default every minute.
  heartbeat  A launcher sends heartbeats to show that it is still alive.
  ttl        A cluster's time to live says when it expires, such as in 8h.
  suspect    A cluster is suspect once its heartbeats stop or it expires.
  grace      A suspect cluster is torn down after a grace period, by default
             5 minutes, unless it is renewed, extended or held.
  parked     A cluster is parked when it expires with --on-expiry stop. Its
             instances are stopped, and by default terminated 7 days later.
  enrolled   An instance is enrolled by its leaksweep-ttl tag, if the stack
             allows that. It is only ever stopped.
  ended      An intent has ended once its teardown is decided, for good.
  closed     An intent is closed once its teardown is over.
  mode       A stack deletes in enforce mode, and never in report mode.
  operator   An operator has the stack's operator policy in IAM.

\b
Exit codes:
  0  The command succeeded.
  1  The command could not be done: for example, access was denied.
  2  The input was bad, or the cluster is unknown. Nothing was changed.
  3  The cluster's state forbids it: for example, the name is in use.
  4  The result is incomplete, because something could not be read."""


class _Sections(TyperGroup):
    """Lists the commands under the titles of `SECTIONS`."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title in SECTIONS:
            commands = self.commands.items()
            rows = [
                (f"{name:<9}", command.get_short_help_str(100))
                for name, command in commands
                if isinstance(command, TyperCommand) and command.rich_help_panel == title
            ]
            with formatter.section(title):
                formatter.write_dl(rows)


app = typer.Typer(
    name="leaksweep",
    cls=_Sections,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
    epilog=_TERMS_AND_EXIT_CODES,
)
for _title, _commands in SECTIONS.items():
    for _function, _example in _commands:
        _epilog = f"\b\nExample:\n  leaksweep {_example}"  # \b keeps it from being rewrapped.
        app.command(_example.split()[0], epilog=_epilog, rich_help_panel=_title)(
            options.expand(_function)
        )


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"leaksweep {version('leaksweep')}")
        raise typer.Exit


_VERSION = options.flag(
    "--version", "Print the version of leaksweep and exit.", callback=_print_version, is_eager=True
)


@app.callback()
def leaksweep(
    stack: str | None = options.STACK,
    profile: str | None = options.PROFILE,
    version: bool = _VERSION,
) -> None:
    """leaksweep tears down leaked EC2 clusters, and never one that is still wanted.

    A launcher (your script or tool) first records an intent, which says that it wants a cluster and
    for how long. It then tags what it creates with the intent's id. When the intent ends, leaksweep
    deletes the tagged resources.

    Run `leaksweep COMMAND --help` for a command's options and an example.
    """
    options.chosen.stack, options.chosen.profile = stack, profile


def invoke(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name may not fit the locale.
    command = typer.main.get_command(app)
    try:
        result = command.main(list(arguments) or ["--help"], "leaksweep", standalone_mode=False)
    except Exception as error:
        return failures.report(error, arguments)
    return result if isinstance(result, int) else 0
