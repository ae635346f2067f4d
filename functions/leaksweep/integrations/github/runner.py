"""Watches Runner.Worker, the process that GitHub's runner starts for one job and that ends with it.

A step's parent would not do. It may be a wrapper that exits with the step, while the job goes on.
"""

import os
from pathlib import Path
from typing import NamedTuple


class Process(NamedTuple):
    """The time of its start tells a process from a later one with the same id."""

    pid: int
    started: str


def find() -> Process | None:
    """Return the job's process, or None where it cannot be seen: in a container, or off Linux."""
    pid = os.getppid()
    while pid:
        try:
            name, _, parent, started = _stat(pid)
        except OSError:
            return None
        if name == "Runner.Worker":
            return Process(pid, started)
        pid = parent
    return None


def is_gone(process: Process) -> bool:
    try:
        _, state, _, started = _stat(process.pid)
    except (FileNotFoundError, ProcessLookupError):
        return True
    except OSError:
        return False  # A read that failed for another reason does not show that the job is over.
    return state in ("Z", "X") or started != process.started


def _stat(pid: int) -> tuple[str, str, int, str]:
    """Return the name, the state, the parent and the time of the start."""
    head, _, tail = Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")
    fields = tail.split()
    return head.partition("(")[2], fields[0], int(fields[1]), fields[19]
