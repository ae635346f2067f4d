"""Alerts that are stored and not yet published (P7). They outlive the record they came from."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from leaksweep.domain.basics import codec
from leaksweep.domain.basics.errors import BadRecord, Unavailable
from leaksweep.domain.record.alert import Alert
from leaksweep.store.models import AlertItem
from leaksweep.store.reading import query
from leaksweep.store.table import OUTBOX, Raced, Table, Write, translated

PER_WRITE = 100  # What one transaction holds.


@dataclass
class Unsent:
    key: str
    alert: Alert | None  # None if it cannot be read.


def key_at(time: float) -> str:
    """Return a key before those of the alerts that are raised from then on: see `outbox_key`."""
    return f"{time:015.3f}"


class Outbox:
    def __init__(self, table: Table) -> None:
        self._table = table

    def unsent(self, after: str = "") -> list[Unsent]:
        """Return those with a later key than `after`, the oldest first.

        They are read from the newest back, so that a read which sees a "resolved" also sees the
        incident that was stored before it, whatever is written between two pages.
        """
        later = AlertItem.sk > after if after else None
        items = query(self._table.AlertItem, OUTBOX, later, backwards=True)
        return [Unsent(item.sk, self._alert(item)) for item in items][::-1]

    def has_any(self, after: str = "") -> bool:
        """Tell, for one read unit, whether any alert is stored under a later key than this."""
        later = AlertItem.sk > after if after else None
        return bool(list(query(self._table.AlertItem, OUTBOX, later, limit=1)))

    def reached_people(self, key: str) -> bool:
        """Tell whether the alerts topic has accepted the alert that was stored under this key."""
        item = self._table.get(self._table.AlertItem, OUTBOX, key)
        if item is None:
            return True
        alert = self._alert(item)
        return alert is not None and "alerts" in alert.sent_to

    def record(self, progress: Mapping[str, Alert | None]) -> None:
        """Note which topics have each of up to PER_WRITE alerts, and clear those given as None."""
        if len(progress) > 1:
            # One alert that another publisher has cleared, or too many bytes, fails them all.
            with suppress(Raced, Unavailable):
                self._table.commit(self._write(progress))
                return
        for key, alert in progress.items():
            with suppress(Raced), translated():
                if alert is None:
                    self._table.AlertItem(OUTBOX, key).delete()
                else:
                    self._table.commit(self._write({key: alert}))

    def _write(self, progress: Mapping[str, Alert | None]) -> Write:
        write = Write()
        for key, alert in progress.items():
            item = self._table.AlertItem(OUTBOX, key)
            if alert is None:
                write.deletes.append(item)
            else:
                write.set(item, AlertItem.pk.exists(), body=codec.dumps(alert))
        return write

    def _alert(self, item: AlertItem) -> Alert | None:
        with suppress(BadRecord):
            return self._table.load(Alert, item)
        return None
