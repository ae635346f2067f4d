"""Writes to the job's log and to the runner's files. No text given here becomes a command."""

import os
from collections.abc import Mapping
from typing import Literal

from leaksweep.client.errors import LeaksweepError
from leaksweep.domain.basics.text import printable, quoted

Level = Literal["info", "warning", "error"]


def say(level: Level, message: str) -> None:
    """Write one line. A warning or an error also shows on the run's summary page."""
    # The runner takes "##[" for the start of a command anywhere in a line.
    text = printable(message, 4000).replace("##[", "## [")
    if level == "info":
        print(f"leaksweep: {text}", flush=True)
    else:
        text = text.removeprefix("WARNING: ").replace("%", "%25")
        print(f"::{level} title=leaksweep::{text}", flush=True)


def store(file: str, values: Mapping[str, str]) -> None:
    """Add the values to the runner's file that the variable `file`, such as GITHUB_ENV, names."""
    for name, value in values.items():
        if not value.isprintable():
            raise LeaksweepError(f"cannot set {name} to {quoted(value)}, which is not one line")
    with open(os.environ[file], "a", encoding="utf-8") as lines:
        lines.write("".join(f"{name}={value}\n" for name, value in values.items()))


def describe(error: Exception) -> str:
    if isinstance(error, LeaksweepError | OSError):
        return str(error)
    return f"unexpected {type(error).__name__}: {error}"
