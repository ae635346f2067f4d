"""Keeps botocore's attempts within a call's deadline, and waits out throttling until then.

Lambda freezes a thread that was given up on, and a later invocation thaws it. botocore would then
sign its call afresh and send it again, perhaps to a cluster that has been held or restarted since.
"""

import math
import random
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from leaksweep.cloud.calls import OutOfTime
from leaksweep.cloud.clock import Clock, SystemClock

_PAUSE = (0.5, 3)  # Seconds. EMR, the slowest, refills in ten, so no pause wastes its allowance.
_ATTEMPTS, _ATTEMPTS_WITH_A_DEADLINE = 8, 30
_THROTTLES = ("Throttl", "RequestLimitExceeded", "TooManyRequests")
# The worker paces these itself, since a restart must not come between a look and them.
_PACED = ("StopInstances", "TerminateInstances")
_NO_DEADLINE = (SystemClock(), math.inf)

# botocore makes every attempt in the caller's thread.
_deadline: ContextVar[tuple[Clock, float]] = ContextVar("deadline", default=_NO_DEADLINE)


@contextmanager
def until(clock: Clock, deadline: float) -> Iterator[None]:
    """In this block, a guarded client raises OutOfTime and sends nothing after the deadline."""
    scope = _deadline.set((clock, deadline))
    try:
        _refuse_if_late()
        yield
    finally:
        _deadline.reset(scope)


def guard(client: Any) -> None:
    client.meta.events.register("before-send", _refuse_if_late)
    client.meta.events.register_last("needs-retry", _pause_if_throttled)
    # botocore has no event between connecting, which can hang too, and sending.
    pools = getattr(client._endpoint.http_session, "_pool_classes_by_scheme", {})
    pools.update({scheme: _guarded(pool) for scheme, pool in pools.items()})


def _time_left() -> float:
    clock, deadline = _deadline.get()
    return deadline - clock.now()


def _refuse_if_late(**_: Any) -> None:
    if _time_left() <= 0:
        raise OutOfTime


@cache
def _guarded(pool: Any) -> Any:
    class Connection(pool.ConnectionCls):  # type: ignore[misc]
        def connect(self) -> None:
            super().connect()
            _refuse_if_late()

    return type(pool.__name__, (pool,), {"ConnectionCls": Connection})


def _pause_if_throttled(response: Any, attempts: int, operation: Any, **_: Any) -> float | None:
    """Go on where botocore gives up. Its own retries have a quota, which a long listing uses up."""
    code = str(response[1].get("Error", {}).get("Code")) if response else ""
    if not code.startswith(_THROTTLES) or operation.name in _PACED:
        return None
    pause, left = random.uniform(*_PAUSE), _time_left()
    most = _ATTEMPTS if left == math.inf else _ATTEMPTS_WITH_A_DEADLINE
    return pause if attempts < most and pause < left else None
