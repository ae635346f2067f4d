"""The list of commands, and the one place that runs them."""

import importlib
import importlib.util
from collections.abc import Sequence

import typer

from leaksweep.cli import failures, options

app = typer.Typer(name="leaksweep")


@app.callback()
def leaksweep(stack: options.Stack = None, profile: options.Profile = None) -> None:
    """Tears down leaked EC2 clusters, and never one that is still wanted."""
    options.leading.stack, options.leading.profile = stack, profile


for _module, _name in (("run", "run"), ("local", "local"), ("local", "demo")):
    if importlib.util.find_spec(f"leaksweep.cli.{_module}"):
        app.command()(getattr(importlib.import_module(f"leaksweep.cli.{_module}"), _name))


def invoke(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit code."""
    command = typer.main.get_command(app)
    try:
        result = command.main(list(arguments) or ["--help"], "leaksweep", standalone_mode=False)
    except Exception as error:
        return failures.report(error, arguments)
    return result if isinstance(result, int) else 0
