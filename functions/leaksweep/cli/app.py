"""The list of commands, and the one place that runs them."""

import io
import sys
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from leaksweep.cli import failures, local, options, run
from leaksweep.cli.commands import adopt, doctor, launcher, operator, owner, scan, status

# Each command is its function and an example, whose first word is its name.
SECTIONS: dict[str, list[tuple[Callable[..., Any], str]]] = {
    "Without a stack": [
        (local.demo, "demo"),
        (local.local, "local --port 8700 --set grace=10s"),
        (scan.scan, "scan --region us-east-1 --region eu-west-1"),
    ],
    "Launching": [
        (run.run, "run ci-42 --region us-east-1 -- ./integration-tests.sh"),
        (launcher.open_intent, "open train-7 --region us-east-1 --ttl 8h --json"),
        (launcher.renew, 'renew "$ID" --token "$TOKEN"'),
        (launcher.up, 'up "$ID" --token "$TOKEN" --instance i-0123456789abcdef0'),
        (launcher.fail, 'fail "$ID" --token "$TOKEN" --error "no capacity"'),
    ],
    "Clusters": [
        (status.status, "status --state suspect --watch"),
        (owner.explain, "explain i-0123456789abcdef0"),
        (owner.extend, "extend train-7 2h"),
        (owner.hold, "hold train-7"),
        (owner.release, "release train-7"),
        (owner.down, "down train-7 --yes"),
    ],
    "For operators": [
        (adopt.adopt, "adopt train-7 --instance i-0123456789abcdef0 --ttl 2d"),
        (doctor.doctor, "doctor --test-alert"),
        (operator.sweep, "sweep --json"),
        (operator.pause, "pause"),
        (operator.resume, "resume"),
        (operator.approve, "approve --all"),
        (operator.retry, "retry train-7"),
        (operator.abandon, "abandon train-7"),
    ],
}


class _Sections(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title in SECTIONS:
            commands = self.commands.items()
            rows = [
                (f"{name:<7}", command.get_short_help_str(100))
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
    epilog="Exit: 0 done, 1 could not be done, 2 bad input, 3 refused by state, 4 incomplete.",
)
for _title, _commands in SECTIONS.items():
    for _function, _example in _commands:
        _epilog = f"\b\nExample:\n  leaksweep {_example}"  # \b keeps it from being rewrapped.
        app.command(_example.split()[0], epilog=_epilog, rich_help_panel=_title)(_function)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"leaksweep {version('leaksweep')}")
        raise typer.Exit


Version = Annotated[
    bool,
    typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True),
]


@app.callback()
def leaksweep(
    stack: options.Stack = None, profile: options.Profile = None, version: Version = False
) -> None:
    """Tears down leaked EC2 clusters, and never one that is still wanted."""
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
