"""Keeps an outage of leaksweep from holding up a launch."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import TypeVar

from leaksweep.client.api import Api, View
from leaksweep.client.errors import LeaksweepError, Unreachable

T = TypeVar("T")

# With the time that a process takes to start, the warning comes within five seconds.
BRIEFLY = 3.0


def briefly(ask: Callable[[], T], too_late: Callable[[T], object] = lambda _: None) -> T:
    """Return what `ask` returns, or raise `Unreachable` soon, wherever it hangs.

    An answer that comes after that goes to `too_late`.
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
        thread.join(BRIEFLY)
    finally:
        gave_up = outcome.cancel()
    if gave_up:
        raise Unreachable(f"leaksweep did not answer within {BRIEFLY:g}s")
    return outcome.result()


def withdraw(api: Api, opened: View) -> None:
    """Free the name of an intent whose launch went ahead without it."""
    with suppress(LeaksweepError):
        if opened["joined"]:
            api.up(opened["id"], opened["token"])
        else:
            error = "leaksweep answered too late, so the launch went ahead untagged"
            api.fail(opened["id"], opened["token"], error=error, wait=False)


def unprotected(name: str, error: Unreachable) -> str:
    return f"WARNING: {error}. Launching {name} untagged: if it leaks, nothing will tear it down"
