"""Alerts that are stored and not yet published (P7). They outlive the record they came from."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from leaksweep.domain import codec
from leaksweep.domain.alerts import Alert
from leaksweep.store.models import AlertItem
from leaksweep.store.table import OUTBOX, Raced, Table, Write, body_of, query, translated

_CLAIM = 30


@dataclass
class Unsent:
    key: str
    alert: Alert | None  # None if it cannot be read.
    claimed_until: float


class Outbox:
    def __init__(self, table: Table) -> None:
        self._table = table

    def unsent(self) -> Iterator[Unsent]:
        """Yield the oldest first."""
        for item in query(self._table.AlertItem, OUTBOX):
            alert = None
            with suppress(ValueError):
                alert = codec.loads(Alert, body_of(item))
            yield Unsent(item.sk, alert, item.claimed_until or 0)

    def reached_people(self, key: str) -> bool:
        """Tell whether the alerts topic has accepted the alert that was stored under this key."""
        item = self._table.get(self._table.AlertItem, OUTBOX, key)
        with suppress(ValueError):
            return item is None or "alerts" in codec.loads(Alert, body_of(item)).sent_to
        return False

    def claim(self, unsent: Unsent, now: float) -> bool:
        """Take it for a short while, so that publishers who overlap do not both send it."""
        if unsent.claimed_until > now:
            return False
        free = AlertItem.claimed_until.does_not_exist() | (AlertItem.claimed_until <= now)
        write = Write()
        write.set(self._item(unsent), AlertItem.pk.exists() & free, claimed_until=now + _CLAIM)
        try:
            self._table.commit(write)
        except Raced:
            return False
        return True

    def put_back(self, unsent: Unsent) -> None:
        """Give up the claim, noting which topics have the alert already."""
        write = Write()
        body = codec.dumps(unsent.alert)
        write.set(self._item(unsent), AlertItem.pk.exists(), body=body, claimed_until=None)
        with suppress(Raced):
            self._table.commit(write)

    def clear(self, unsent: Unsent) -> None:
        with suppress(Raced), translated():
            self._item(unsent).delete()

    def _item(self, unsent: Unsent) -> AlertItem:
        return self._table.AlertItem(OUTBOX, unsent.key)
