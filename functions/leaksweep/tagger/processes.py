"""Tells a job's own processes from the daemons that it started, which may serve other people.

Both can have a process session of their own. Only Linux's /proc shows the difference, so on other
systems every such process counts as a daemon.
"""

from __future__ import annotations

import os
import signal
from contextlib import suppress
from pathlib import Path


def belongs_to(session: int) -> bool:
    """Return whether this process is in `session`, or in one that `session` still waits for."""
    process = os.getpid()
    try:
        while (leader := os.getsid(process)) != session:
            process = int(_status(leader)["PPid"])
            if process == 0:  # `docker exec` started it, as it does each step of a container job.
                return leader != 1
            if process == 1 or not _waits_for(process, leader):
                return False
    except (OSError, KeyError):  # The leader has exited, as it does after a double fork.
        return False
    return True


def _waits_for(parent: int, child: int) -> bool:
    """A living parent is not enough: `sky launch` lives on beside the server that it starts."""
    if _is_blocked_on(parent, child):
        return True
    # A script's `&` makes all descendants ignore the keys, and system() only its own caller.
    if _ignores_keys(child) and _ignores_keys(os.getpid()) and not _ignores_keys(parent):
        return False
    # A parent that polls, as Ansible does, takes the child's output or has a pipe to it.
    files, parents = _open_files(child), set(_open_files(parent).values())
    shared = {name for name, _ in parents} - {os.devnull}
    outputs = [name for number, (name, _) in files.items() if number in (1, 2)]
    far_ends = [name for name, _ in set(files.values()) - parents if name.startswith("pipe:")]
    is_read = any(name.startswith(("pipe:", "socket:", "/dev/pts/")) for name in outputs)
    return is_read or not shared.isdisjoint(outputs + far_ends)


def _is_blocked_on(parent: int, child: int) -> bool:
    """Return whether the parent is in a wait, and has started no ordinary command since."""
    for thread in Path(f"/proc/{parent}/task").iterdir():
        with suppress(OSError, ValueError):
            children = (thread / "children").read_text().split()
            younger = children[children.index(str(child)) + 1 :]
            call = (thread / "wchan").read_text()
            if (
                ("do_wait" in call or "sigsuspend" in call)
                and all(os.getsid(int(each)) == int(each) for each in younger)
                and children == (thread / "children").read_text().split()
            ):
                return True
    return False


def _ignores_keys(process: int) -> bool:
    """Return whether it ignores the signals that a terminal's keys send."""
    ignored = int(_status(process)["SigIgn"], 16)
    return all(ignored >> (number - 1) & 1 for number in (signal.SIGINT, signal.SIGQUIT))


def _status(process: int) -> dict[str, str]:
    lines = Path(f"/proc/{process}/status").read_text("latin-1").split("\n")
    return dict(line.partition(":")[::2] for line in lines)


def _open_files(process: int) -> dict[int, tuple[str, int]]:
    """Map each descriptor to its file's name and its mode, which tells a pipe's ends apart."""
    files = {}
    for link in Path(f"/proc/{process}/fd").iterdir():
        with suppress(FileNotFoundError):
            files[int(link.name)] = os.readlink(link), link.lstat().st_mode
    return files
