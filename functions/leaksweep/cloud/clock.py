"""The clock that the services are given, so that tests can give them another."""

import time
from typing import Protocol


class Clock(Protocol):
    def now(self) -> float: ...

    def sleep(self, seconds: float) -> None: ...


class SystemClock:
    def now(self) -> float:
        return round(time.time(), 3)

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)
