"""Turns whatever a command raised into one line and an exit code."""

from collections.abc import Sequence

import typer

from leaksweep.cli import terminal
from leaksweep.client.errors import LeaksweepError
from leaksweep.domain.errors import BadInput, Problem


def report(error: Exception, arguments: Sequence[str]) -> int:
    """Print the error, and return the exit code."""
    exit_code, code, message = _classify(error)
    terminal.warn(message)
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    if "--json" in own:
        detail = {"code": code, "message": message}
        if intent := getattr(error, "intent_id", None):
            detail["intent"] = intent
        terminal.print_json({"error": detail})
    return exit_code


def _classify(error: Exception) -> tuple[int, str, str]:
    if isinstance(error, LeaksweepError):
        return error.exit_code, error.code, str(error)
    if isinstance(error, Problem):
        return 2 if isinstance(error, BadInput) else 1, error.code, str(error)
    if isinstance(error, typer.TyperException):
        return error.exit_code, "bad_input", error.format_message()
    return 1, "internal", f"{type(error).__name__}: {error}"
