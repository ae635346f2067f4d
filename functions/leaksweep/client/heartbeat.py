"""Sends heartbeats from a background thread, and warns when they fail."""

import random
import threading
import time
from collections.abc import Callable

from leaksweep.client.errors import Refused

_RETRY = (1.0, 3.0)


class Heartbeat:
    """Calls `renew` every quarter of a lease, and sooner after a failure.

    It stops only on `stop`, or when leaksweep says that the intent has ended or the token is wrong.
    Any other error may be temporary, and giving up would get the cluster torn down.
    """

    def __init__(
        self,
        name: str,
        lease: float,
        renew: Callable[[], object],
        warn: Callable[[str], object],
        on_refusal: Callable[[Refused], object],
    ) -> None:
        self._name, self._lease = name, lease
        self._renew, self._warn, self._on_refusal = renew, warn, on_refusal
        self._wake, self._stopped = threading.Event(), False
        self._warned_at: float | None = None

    def start(self) -> None:
        threading.Thread(target=self._run, name="leaksweep-heartbeat", daemon=True).start()

    def hurry(self) -> None:
        """Renew now, without waiting for the next turn."""
        self._wake.set()

    def stop(self) -> None:
        """Stop renewing. A renewal already sent may still succeed, and its result is ignored."""
        self._stopped = True
        self._wake.set()

    def _run(self) -> None:
        pause = period = self._lease / 4
        while not self._stopped:
            self._wake.wait(pause)
            self._wake.clear()
            if self._stopped:
                return
            error = self._attempt()
            if self._stopped:
                return
            if isinstance(error, Refused) and error.code in ("ended", "wrong_token"):
                self._on_refusal(error)
                return
            self._report(error)
            pause = min(period, random.uniform(*_RETRY)) if error else period

    def _attempt(self) -> Exception | None:
        try:
            self._renew()
        except Exception as error:
            return error
        return None

    def _report(self, error: Exception | None) -> None:
        now, last = time.monotonic(), self._warned_at
        if error is None:
            self._warned_at = None
            if last is not None:
                self._warn(f"heartbeats for {self._name} get through again")
        elif last is None or now - last >= self._lease / 2:
            self._warned_at = now
            self._warn(
                f"WARNING: heartbeats for {self._name} are failing: {error}. "
                "If this goes on, the cluster will be torn down"
            )
