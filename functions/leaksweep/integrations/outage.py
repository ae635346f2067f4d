"""Keeps an outage of leaksweep from holding up a launch."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import TypeVar

from leaksweep.client.api import Api, View
from leaksweep.client.errors import LeaksweepError, Unreachable

T = TypeVar("T")

# Seconds to wait for leaksweep. Lambda allows a function ten to start, and the stack must first be
# found. After a refused connection or an error the wait is shorter, since the request itself fails.
BRIEFLY = 15.0
_SLOW = 3.0


def briefly(
    ask: Callable[[], T],
    too_late: Callable[[T], object] = lambda _: None,
    inform: Callable[[str], object] = lambda _: None,
) -> T:
    """Return what `ask` returns, or raise `Unreachable` if it takes over `BRIEFLY` seconds.

    `ask` keeps running in its thread. If it returns later, its result is passed to `too_late`.
    """
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            answer = ask()
        except BaseException as error:
            with suppress(InvalidStateError):
                outcome.set_exception(error)
            return
        try:
            outcome.set_result(answer)
        except InvalidStateError:
            too_late(answer)

    thread = threading.Thread(target=work, name="leaksweep-ask", daemon=True)
    thread.start()
    try:
        thread.join(min(_SLOW, BRIEFLY))
        if thread.is_alive():
            inform(f"leaksweep is slow to answer: waiting up to {BRIEFLY:g}s for it")
            thread.join(BRIEFLY - _SLOW)
    finally:
        gave_up = outcome.cancel()
    if gave_up:
        raise Unreachable(f"leaksweep did not answer within {BRIEFLY:g}s")
    return outcome.result()


def withdraw(api: Api, opened: View, why: str = "leaksweep answered too late") -> None:
    """Undo an `open` under which nothing was launched. A cluster that it joined is left alone."""
    new = not opened["joined"]
    with suppress(LeaksweepError):
        error = f"{why}, so nothing was launched under this intent" if new else ""
        api.report_exit(opened["id"], opened["token"], failed=new, error=error, failover=new)
