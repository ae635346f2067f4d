"""Turns the signals that would end a drill into a request to stop, so that it can clean up."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_ENDING = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM")


@contextmanager
def deferred() -> Iterator[Callable[[], bool]]:
    """Yield a function that tells whether one has come. None of them can cut a call short."""
    caught: list[int] = []
    numbers = [getattr(signal, name) for name in _ENDING if hasattr(signal, name)]
    before = {
        number: signal.signal(number, lambda received, _: caught.append(received))
        for number in numbers
        if signal.getsignal(number) != signal.SIG_IGN  # As under nohup.
    }
    try:
        yield lambda: bool(caught)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
