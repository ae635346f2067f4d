"""Estimated cost, at the on-demand list price for Linux."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from leaksweep.domain.codec import Storable
from leaksweep.domain.durations import DAY, HOUR

BASIS = "on-demand list price"


@dataclass(slots=True, kw_only=True)
class Price(Storable):
    usd_per_hour: float | None = None
    checked_at: float = 0

    def stale(self, now: float) -> bool:
        return now - self.checked_at >= (HOUR if self.usd_per_hour is None else 7 * DAY)


def hourly(shape: Mapping[str, int], price: Callable[[str], float | None]) -> float | None:
    """Return dollars per hour for counts by REGION/TYPE. One unknown price makes it unknown."""
    total = 0.0
    for key, instances in shape.items():
        each = price(key)
        if each is None:
            return None
        total += each * instances
    return round(total, 4)
