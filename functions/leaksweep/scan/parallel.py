"""Runs calls side by side, and never waits past a time limit for one that hangs."""

import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from leaksweep.cloud.calls import OutOfTime

T = TypeVar("T")


def as_finished(
    work: Callable[[str], T], keys: Sequence[str], seconds: float, width: int
) -> Iterator[tuple[str, T | Exception]]:
    """Yield each key with its result or error.

    The threads are daemons, unlike an executor's, so that Ctrl-C does not wait for AWS.
    """
    waiting = dict.fromkeys(keys)
    todo = list(reversed(waiting))
    done: queue.SimpleQueue[tuple[str, T | Exception]] = queue.SimpleQueue()

    def worker() -> None:
        while True:
            try:
                key = todo.pop()
            except IndexError:
                return
            try:
                done.put((key, work(key)))
            except Exception as error:
                done.put((key, error))

    deadline = time.monotonic() + seconds
    for _ in range(min(width, len(todo))):
        threading.Thread(target=worker, daemon=True).start()
    try:
        while waiting:
            key, result = done.get(timeout=max(0, deadline - time.monotonic()))
            del waiting[key]
            yield key, result
    except queue.Empty:
        todo.clear()
        yield from ((key, OutOfTime()) for key in waiting)
