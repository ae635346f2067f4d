"""The single-item records: the controls, each account's state, the probe and prices."""

from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from leaksweep.domain.basics import codec
from leaksweep.domain.basics.errors import BadRecord
from leaksweep.domain.record.alert import Alert
from leaksweep.store.models import FORMAT, Item
from leaksweep.store.reading import query
from leaksweep.store.table import Table, Write

R = TypeVar("R", bound=codec.Storable)

CONTROL = ("control", "control")


class Documents(Generic[R]):
    """The records of one kind. One that was never written reads as its defaults.

    So does a corrupt one if the kind is `derived`: sweeps rebuild all that it holds.
    """

    def __init__(self, table: Table, kind: type[R], pk: str, derived: bool = False) -> None:
        self._table, self._kind, self._pk, self._derived = table, kind, pk, derived

    def get(self, key: str | None = None) -> R:
        return self._record(self._item(key))

    def all(self) -> dict[str, R]:
        return {item.sk: self._record(item) for item in query(self._table.Item, self._pk)}

    def change(self, apply: Callable[[R, list[Alert]], object], key: str | None = None) -> R:
        """Apply a change to the latest record. Alerts that it adds are stored in the same write."""

        def attempt() -> R:
            item = self._item(key)
            record, alerts = self._record(item), list[Alert]()
            apply(record, alerts)
            body = codec.dumps(record)
            if item is None or (item.v, item.body) != (FORMAT, body) or alerts:
                write = Write(alerts=alerts)
                write.replace(
                    self._table.Item(self._pk, key or self._pk),
                    item.rev if item else None,
                    body=body,
                )
                self._table.commit(write)
            return record

        return self._table.retrying(attempt)

    def _item(self, key: str | None) -> Item | None:
        return self._table.get(self._table.Item, self._pk, key or self._pk)

    def _record(self, item: Item | None) -> R:
        if item is not None:
            with suppress(*([BadRecord] if self._derived else [])):
                return self._table.load(self._kind, item)
        return self._kind()
