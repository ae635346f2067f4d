"""Runs calls side by side, and never waits past a time limit for one that hangs."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Protocol, TypeVar

from leaksweep.cloud.calls import OutOfTime

T = TypeVar("T")

_MOST_THREADS = 600  # Lambda allows 1,024, and as many open files. A thread may hold a socket.


class Parallel(Protocol):
    """Runs jobs, and returns each one's result or error. A job that overstays is left behind."""

    def __call__(
        self, jobs: Sequence[Callable[[], T]], threads: int, timeout: float | None
    ) -> list[T | Exception]: ...


def _caught(job: Callable[[], T]) -> T | Exception:
    try:
        return job()
    except Exception as error:
        return error


def in_turn(
    jobs: Sequence[Callable[[], T]], threads: int, timeout: float | None
) -> list[T | Exception]:
    return [_caught(job) for job in jobs]


def in_threads(
    jobs: Sequence[Callable[[], T]], threads: int, timeout: float | None
) -> list[T | Exception]:
    """The threads are daemons, unlike an executor's, so that Ctrl-C does not wait for AWS."""
    if len(jobs) <= 1 and timeout is None:
        return in_turn(jobs, threads, timeout)
    futures: list[Future[T | Exception]] = [Future() for _ in jobs]
    waiting = deque(zip(jobs, futures, strict=True))

    def work() -> None:
        with suppress(IndexError):  # No job is waiting any more.
            while True:
                job, future = waiting.popleft()
                try:
                    future.set_result(_caught(job))
                except BaseException as error:
                    future.set_exception(error)

    try:
        for _ in range(min(threads, len(jobs))):
            threading.Thread(target=work, daemon=True).start()
            if threading.active_count() >= _MOST_THREADS:  # Those that were left behind count.
                break
        done, _unfinished = wait(futures, timeout)
    finally:
        waiting.clear()
    return [future.result() if future in done else OutOfTime() for future in futures]
