"""Stores a new intent, however it came about."""

from collections.abc import Callable

from leaksweep.domain.record.intent import Record
from leaksweep.service.basics.context import Services
from leaksweep.store.intents import Stored


def store(services: Services, record: Record, vacate: Callable[[Stored], Stored | None]) -> Stored:
    """Intents are listed by account, so the table must first know of the account (P10).

    Otherwise one that is taken out before its first sweep would hide its intents.
    """
    if (account := record.intent.account) != services.clouds.hub:
        services.store.accounts.change(lambda *_: None, account)
    return services.store.intents.open(record, vacate)
