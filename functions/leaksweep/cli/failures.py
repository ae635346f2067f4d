"""Turns whatever a command raised into one line and an exit code."""

import os
import traceback
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import typer

from leaksweep.cli import terminal
from leaksweep.client.errors import LeaksweepError
from leaksweep.domain.basics.errors import BadInput, Problem, Refused
from leaksweep.domain.basics.text import some

INCOMPLETE = 4


def report(error: Exception, arguments: Sequence[str]) -> int:
    """Print the error, and return the exit code."""
    if os.environ.get("LEAKSWEEP_DEBUG"):
        traceback.print_exception(error)
    exit_code, _, message = _classify(error)
    terminal.warn(message)
    # Look for --json in the raw arguments, since the error may be that they did not parse.
    if "--json" in (arguments[: arguments.index("--")] if "--" in arguments else arguments):
        with suppress(OSError):  # Standard output itself may be what failed.
            terminal.print_json(as_json(error))
    return exit_code


def as_json(error: Exception) -> dict[str, Any]:
    _, code, message = _classify(error)
    about = {
        "intent": getattr(error, "intent_id", None),
        "instances": getattr(error, "instances", ()),
    }
    return {"error": {"code": code, "message": message, **{k: v for k, v in about.items() if v}}}


def incomplete(unread: Sequence[str]) -> str:
    return f"incomplete: could not read {some(unread)}" if unread else ""


def bad_records(problems: Sequence[str]) -> list[str]:
    return [f"a record ({problem})" for problem in problems]


def stop_if_unread(unread: Sequence[str]) -> None:
    """If anything could not be read, name it and exit with 4. Print the result first."""
    if unread:
        terminal.warn(incomplete(unread))
        raise typer.Exit(INCOMPLETE)


def _classify(error: Exception) -> tuple[int, str, str]:
    if isinstance(error, LeaksweepError):
        return error.exit_code, error.code, str(error)
    if isinstance(error, Problem):
        exit_code = 2 if isinstance(error, BadInput) else 3 if isinstance(error, Refused) else 1
        return exit_code, error.code, str(error)
    if isinstance(error, typer.Abort):
        return 1, "declined", "nothing was done"
    if isinstance(error, typer.TyperException):
        path = getattr(getattr(error, "ctx", None), "command_path", "leaksweep")
        message = " ".join(error.format_message().split()).rstrip(".")
        return error.exit_code, "bad_input", f"{message} (see `{path} --help`)"
    if isinstance(error, OSError):
        return 1, "os_error", str(error)
    hint = "set LEAKSWEEP_DEBUG=1 for a traceback"
    return 1, "internal", f"unexpected {type(error).__name__}: {error} ({hint})"
