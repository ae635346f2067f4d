"""Prices. Readers only look in the table. The queue worker alone asks the Price List API."""

from collections.abc import Mapping, Sequence

from leaksweep.cloud import pricing
from leaksweep.cloud.calls import explain
from leaksweep.domain.alerts import Alert
from leaksweep.domain.errors import Problem
from leaksweep.domain.prices import Price, hourly
from leaksweep.service.context import Services, log

_PER_MESSAGE = 20


class Costs:
    """The cached prices, each read at most once. No failure to read one is an error."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._prices: dict[str, Price] = {}

    def hourly(self, shape: Mapping[str, int]) -> float | None:
        return hourly(shape, lambda key: self._price(key).usd_per_hour)

    def request(self, keys: Sequence[str]) -> None:
        """Have the worker look up a few of the prices that are missing or old."""
        now = self._services.clock.now()
        typed = (key for key in keys if not key.endswith("/"))
        stale = (key for key in typed if self._price(key).stale(now))
        if wanted := [key for key, _ in zip(stale, range(_PER_MESSAGE), strict=False)]:
            try:
                self._services.queues.prices(wanted)
            except Exception as error:
                log.warning("cannot ask for prices: %s", explain(error))

    def _price(self, key: str) -> Price:
        if key not in self._prices:
            try:
                self._prices[key] = self._services.store.prices.get(key)
            except Problem:
                self._prices[key] = Price()
        return self._prices[key]


def look_up(services: Services, keys: Sequence[str], deadline: float) -> None:
    """Fill the cache. A failure is cached too, and keeps any older price."""
    client = services.clouds.clients("pricing", pricing.ENDPOINT_REGION, None)
    for key in keys:
        now = services.clock.now()
        if now >= deadline:
            return
        if not services.store.prices.get(key).stale(now):
            continue
        region, _, instance_type = key.partition("/")
        found = None
        try:
            found = pricing.list_price(client, region, instance_type)
        except Exception as error:
            log.warning("no price for %s: %s", key, explain(error))

        def store(price: Price, _: list[Alert], found: float | None = found) -> None:
            price.usd_per_hour, price.checked_at = found or price.usd_per_hour, services.clock.now()

        services.store.prices.change(store, key)
