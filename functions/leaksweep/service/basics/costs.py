"""Prices. Readers only look in the table. The queue worker alone asks the Price List API."""

from collections.abc import Sequence
from itertools import islice

from leaksweep.cloud import pricing
from leaksweep.cloud.calls import explain
from leaksweep.domain.basics.durations import HOUR
from leaksweep.domain.basics.errors import Problem
from leaksweep.domain.observe.prices import Price, PriceCache, Quote
from leaksweep.domain.record.alert import Alert
from leaksweep.service.basics.context import Services, log

_PER_MESSAGE = 20


class Costs(PriceCache):
    """The prices in the table. No failure to read one is an error."""

    def __init__(self, services: Services) -> None:
        super().__init__(self._from_table)
        self._services = services

    def request(self, keys: Sequence[str]) -> None:
        """Have the worker look up a few of the prices that are missing or old."""
        now, seen_at = self._services.clock.now(), self._services.prices_seen_at
        keys = [key for key in keys if now - seen_at.get(key, 0) >= HOUR]
        wanted = list(islice(self.stale(keys, now), _PER_MESSAGE))
        for key, price in self._prices.items():
            if price.usd_per_hour is not None and not price.stale(now):
                seen_at[key] = now
        if wanted:
            try:
                self._services.queues.prices(wanted)
            except Exception as error:
                log.warning("cannot ask for prices: %s", explain(error))

    def _from_table(self, key: str) -> Price:
        try:
            return self._services.store.prices.get(key)
        except Problem:
            return Price()


def look_up(services: Services, keys: Sequence[str], deadline: float) -> None:
    """Fill the table. A failure is recorded too, so that it is not repeated on every sweep."""
    for key in keys:
        now = services.clock.now()
        if now >= deadline:
            return
        if not services.store.prices.get(key).stale(now):
            continue
        found = None
        try:
            found = pricing.list_price(services.clouds.clients, key)
        except Exception as error:
            log.warning("no price for %s: %s", key, explain(error))

        def store(price: Price, _: list[Alert], found: Quote | None = found) -> None:
            price.renew(found, services.clock.now())

        services.store.prices.change(store, key)
