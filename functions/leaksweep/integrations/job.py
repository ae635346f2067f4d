"""What `run`, the GitHub Action and the SkyPilot plugin share: opening, outages and the exit."""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, InvalidStateError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from leaksweep.client.api import Api
from leaksweep.client.errors import LeaksweepError, TeardownFailed, Unreachable
from leaksweep.client.launch import Launch, harmless
from leaksweep.domain.basics.names import INTENT_TAG
from leaksweep.domain.basics.replies import IntentView

T = TypeVar("T")

UNTAGGED = f"What the job launched is not covered unless it sets {INTENT_TAG} to $LEAKSWEEP_INTENT"

# Seconds to wait for leaksweep. Lambda allows a function ten to start, and the stack must first be
# found. After a refused connection or an error the wait is shorter, since the request itself fails.
BRIEFLY = 15.0
_SLOW = 3.0


class JobFailed(Exception):
    """The error that a failed command or workflow reports."""


class Job:
    """One launcher's dealings with leaksweep. Unless it is `strict`, an outage only warns."""

    def __init__(
        self,
        api: Api,
        name: str,
        strict: bool,
        warn: Callable[[str], object],
        inform: Callable[[str], object],
    ) -> None:
        self.api, self.name, self.strict = api, name, strict
        self.warn, self.inform = harmless(warn), harmless(inform)

    def ask(self, question: Callable[[], T], too_late: Callable[[T], object] = lambda _: None) -> T:
        if self.strict:
            return question()
        # Fetch credentials first, so that a slow sign-in is not mistaken for an outage.
        with suppress(Exception):  # The question will hit the same error, and explain it.
            self.api.session.get_credentials().get_frozen_credentials()
        return briefly(question, too_late, self.inform)

    def open(self, terms: Mapping[str, Any]) -> IntentView:
        """`terms` are the keyword arguments of `Api.open`."""
        question = partial(self.api.open, self.name, **terms)
        return self.ask(question, lambda opened: withdraw(self.api, opened))

    @contextmanager
    def despite_outage(self) -> Iterator[None]:
        """Leave the block with a warning if leaksweep cannot be reached."""
        try:
            yield
        except Unreachable as error:
            if self.strict:
                raise
            self.warn(
                f"WARNING: {error}. Launching {self.name} untagged: if it leaks, nothing will tear "
                "it down"
            )

    def begin(self, terms: Mapping[str, Any], be_strict: str) -> IntentView | None:
        """Open the intent, or return None in an outage. `be_strict` says how to forbid that."""
        with self.despite_outage():
            return self.open(terms)
        if terms["reuse"]:
            self.warn(
                f"WARNING: if {self.name} is already up, its tag is about to change, because "
                "$LEAKSWEEP_INTENT is empty. Ray terminates and replaces live nodes when their tag "
                f"changes, and Terraform can too. With such a launcher, {be_strict}"
            )
        return None

    def launch(self, opened: IntentView, **how: Any) -> Launch:
        return Launch(self.api, opened, self.warn, inform=self.inform, **how)

    def end(self, launch: Launch, failure: str, if_unused: str) -> None:
        """Report the job's exit, with an empty `failure` if it succeeded.

        `if_unused` is the advice to give if nothing got the intent's tag.
        """
        try:
            launch.finish(JobFailed(failure) if failure else None)
        except TeardownFailed as error:
            if failure or error.code != "gate_unknown" or self.strict:
                raise
            self.warn(f"WARNING: {error}. The sweeper takes over once its lease has lapsed")
        else:
            if not launch.lost:
                launch.warn_if_unused(if_unused)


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


def withdraw(api: Api, opened: IntentView, why: str = "leaksweep answered too late") -> None:
    """Undo an `open` under which nothing was launched. A cluster that it joined is left alone."""
    new = not opened["joined"]
    with suppress(LeaksweepError):
        error = f"{why}, so nothing was launched under this intent" if new else ""
        api.report_exit(opened["id"], opened["token"], failed=new, error=error, failover=new)
