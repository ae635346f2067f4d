"""Sends heartbeats from a background thread, and warns when they fail."""

import random
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeGuard

from leaksweep.client.errors import Refused

if TYPE_CHECKING:  # The standby process imports this module, and must not load botocore with it.
    from leaksweep.client.standby import Standby

_RETRY = (1.0, 3.0)
# Even under a long lease, an ended intent is noticed and the standby's credentials are fresh.
_LONGEST_PAUSE = 300.0


def pause_for(lease: float, failed: bool = False) -> float:
    """Return the seconds until the next heartbeat, which comes sooner after a failure."""
    return min(lease / 4, random.uniform(*_RETRY) if failed else _LONGEST_PAUSE)


def patience_for(lease: float) -> float:
    """Return the seconds to wait for the answer to a heartbeat."""
    return min(max(lease / 4, 3), 10)


def is_final(error: Exception | None) -> TypeGuard[Refused]:
    """Tell whether leaksweep said that the intent has ended or that the token is wrong.

    Any other error may be temporary, and giving up would get the cluster torn down.
    """
    return isinstance(error, Refused) and error.code in ("ended", "wrong_token")


class Heartbeat:
    """Calls `renew` again and again, until `stop` is called or a refusal is final.

    Attributes:
        lease: The seconds that set the pace. `renew` should set it from each answer.
    """

    def __init__(
        self,
        name: str,
        lease: float,
        renew: Callable[[], object],
        warn: Callable[[str], object],
        on_refusal: Callable[[Refused], object],
        cover: "Standby | None" = None,
    ) -> None:
        self._name, self.lease, self._cover = name, lease, cover
        self._renew, self._warn, self._on_refusal = renew, warn, on_refusal
        self._wake, self._stopped = threading.Event(), False
        self._warned_at: float | None = None

    def start(self) -> None:
        try:
            # Set the cover up before returning, since the caller may take the GIL at once.
            pause = self._plan(failed=False)
            name = "leaksweep-heartbeat"
            threading.Thread(target=self._run, args=[pause], name=name, daemon=True).start()
        except BaseException:
            self.stop()
            raise

    def hurry(self) -> None:
        """Renew now, without waiting for the next turn."""
        self._wake.set()

    def stop(self) -> None:
        """Stop renewing. A renewal already sent may still succeed, and its result is ignored."""
        self._stopped = True
        self._wake.set()
        if self._cover:
            self._cover.stop()

    def _run(self, pause: float) -> None:
        while not self._stopped:
            self._wake.wait(pause)
            self._wake.clear()
            if self._stopped:
                return
            error = self._attempt()
            if self._stopped:
                return
            if is_final(error):
                self._on_refusal(error)
                self.stop()
                return
            self._report(error)
            pause = self._plan(failed=error is not None)

    def _plan(self, failed: bool) -> float:
        pause = pause_for(self.lease, failed)
        if self._cover:
            self._cover.expect(pause, self.lease)
        return pause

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
        elif last is None or now - last >= self.lease / 2:
            self._warned_at = now
            self._warn(
                f"WARNING: heartbeats for {self._name} are failing: {error}. "
                "If this goes on, the cluster may be stopped or torn down"
            )
