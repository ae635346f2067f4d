"""Estimated cost, at the on-demand list price."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from leaksweep.domain.basics.codec import Number, Storable
from leaksweep.domain.basics.durations import DAY, HOUR
from leaksweep.domain.observe.price_basis import BASIS, SAMPLE_BASIS

HOURS_IN_A_MONTH = 730


class Quote(NamedTuple):
    """One answer of the price list."""

    usd_per_hour: float
    sample: bool = False


class Price(Storable, kw_only=True):
    usd_per_hour: Number | None = None
    checked_at: Number = 0
    sample: bool = False  # It was made up for the sample account.

    def stale(self, now: float) -> bool:
        return now - self.checked_at >= (HOUR if self.usd_per_hour is None else 7 * DAY)

    def renew(self, found: Quote | None, now: float) -> None:
        """Record a look-up. One that found nothing keeps any older price."""
        self.checked_at = now
        if found:
            self.usd_per_hour, self.sample = found


class PriceCache:
    """Prices, each loaded at most once: from the table, or from `scan`'s file.

    A key is REGION/TYPE for an instance, and REGION/PRODUCT:VARIANT for anything else.
    """

    def __init__(self, load: Callable[[str], Price]) -> None:
        self._load = load
        self._prices: dict[str, Price] = {}

    def get(self, key: str) -> Price:
        if key not in self._prices:
            self._prices[key] = self._load(key)
        return self._prices[key]

    @property
    def basis(self) -> str:
        """What the prices that were asked for so far are."""
        return SAMPLE_BASIS if any(price.sample for price in self._prices.values()) else BASIS

    def stale(self, keys: Iterable[str], now: float) -> Iterator[str]:
        """Yield the keys whose price is missing or old. An unknown type has no price to find."""
        return (key for key in keys if not key.endswith("/") and self.get(key).stale(now))

    def hourly(self, shape: Mapping[str, float]) -> float | None:
        """Return dollars per hour for units by key. One unknown price makes it unknown."""
        total = 0.0
        for key, units in shape.items():
            each = self.get(key).usd_per_hour
            if each is None:
                return None
            total += each * units
        return round(total, 4)
