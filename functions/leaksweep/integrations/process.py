"""Runs a command as if there were no wrapper: same streams, signals and exit code."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

_PASSED_ON = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2")
_TYPED = ("SIGINT", "SIGQUIT")
_POLL = 0.2
_TIME_TO_STOP = 10


def run(command: Sequence[str], env: Mapping[str, str], must_stop: Callable[[], bool]) -> int:
    """Run the command until it exits or `must_stop()` is true. Return a shell-style exit code."""
    with _catching() as caught:
        # The child stays in our process group, so it keeps the terminal and dies with a CI job.
        child = subprocess.Popen(command, env=env, close_fds=False)
        while child.poll() is None:
            while caught:
                child.send_signal(caught.pop(0))
            if must_stop():
                _stop(child)
            with suppress(subprocess.TimeoutExpired):
                child.wait(_POLL)
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


@contextmanager
def _catching() -> Iterator[list[int]]:
    caught: list[int] = []

    def catch(number: int, frame: object) -> None:
        # The terminal has already sent a typed signal to the child. Do not send it again, since
        # Terraform takes a second Ctrl-C as "abort".
        if not (signal.Signals(number).name in _TYPED and _in_foreground()):
            caught.append(number)

    numbers = [getattr(signal, name) for name in _PASSED_ON if hasattr(signal, name)]
    # Leave ignored signals alone, as under nohup, so that the command ignores them too.
    before = {n: signal.signal(n, catch) for n in numbers if signal.getsignal(n) != signal.SIG_IGN}
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _in_foreground() -> bool:
    if os.name != "posix":
        return True
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _stop(child: subprocess.Popen[bytes]) -> None:
    """Stop the child and its descendants, since a shell does not pass SIGTERM on."""
    family = _descendants(child.pid)
    child.terminate()
    _signal(family, signal.SIGTERM)
    deadline = time.monotonic() + _TIME_TO_STOP
    while (child.poll() is None or family) and time.monotonic() < deadline:
        time.sleep(_POLL)
        family &= _parents().keys()
    child.kill()
    if family:
        _signal(family, signal.SIGKILL)


def _signal(processes: set[int], number: int) -> None:
    for process in processes:
        with suppress(OSError):
            os.kill(process, number)


def _descendants(root: int) -> set[int]:
    parents, family = _parents(), {root}
    while more := {process for process, parent in parents.items() if parent in family} - family:
        family |= more
    return family - {root}


def _parents() -> dict[int, int]:
    """Map each living process to its parent. It is empty where there is no /proc."""
    parents = {}
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, ValueError):
            state, parent = (entry / "stat").read_bytes().rpartition(b")")[2].split()[:2]
            if state != b"Z":
                parents[int(entry.name)] = int(parent)
    return parents
