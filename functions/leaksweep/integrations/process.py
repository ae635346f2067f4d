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
    caught: list[int] = []

    def catch(number: int, frame: object) -> None:
        # The terminal has already sent a typed signal to the child. Do not send it again, since
        # Terraform takes a second Ctrl-C as "abort".
        if not (signal.Signals(number).name in _TYPED and _in_foreground()):
            caught.append(number)

    passed_on = _numbers(*_PASSED_ON)
    # While SIGCHLD is ignored, the system discards exit codes, and a failure looks like a success.
    # The command gets the default too, so that it can tell when its own children fail.
    with handling(_numbers("SIGCHLD"), signal.SIG_DFL), handling(heeded(*_PASSED_ON), catch):
        # The child stays in our process group, so it keeps the terminal and dies with a CI job.
        child = subprocess.Popen(command, env=env, close_fds=False)
        # It has now inherited what our parent ignored or blocked, as under nohup. From here on it
        # gets those signals too, and decides for itself what to do with them.
        with handling(passed_on, catch), _unblocked(passed_on):
            _supervise(child, caught, must_stop)
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def _supervise(
    child: subprocess.Popen[bytes], caught: list[int], must_stop: Callable[[], bool]
) -> None:
    while child.poll() is None:
        while caught:
            child.send_signal(caught.pop(0))
        if must_stop():
            _stop(child)
        with suppress(subprocess.TimeoutExpired):
            child.wait(_POLL)


def _numbers(*names: str) -> list[int]:
    return [getattr(signal, name) for name in names if hasattr(signal, name)]


def heeded(*names: str) -> list[int]:
    """Return these signals, less any that our parent had us ignore, as nohup does."""
    return [number for number in _numbers(*names) if signal.getsignal(number) != signal.SIG_IGN]


@contextmanager
def handling(
    numbers: Sequence[int], handler: Callable[[int, object], None] | signal.Handlers
) -> Iterator[None]:
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


@contextmanager
def _unblocked(numbers: Sequence[int]) -> Iterator[None]:
    if os.name != "posix":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_UNBLOCK, numbers)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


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
