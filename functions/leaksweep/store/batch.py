"""Writes derived items, which need no condition, in few calls."""

from leaksweep.store.models import FORMAT, Item
from leaksweep.store.table import Key, Table, translated

_IN_A_CALL = 25


class Batch:
    """Only `flush` makes sure that a write has landed.

    It makes one call at a time, which leaves the table's capacity to heartbeats.
    """

    def __init__(self, table: Table) -> None:
        self._model = table.Item
        self._waiting: dict[Key, Item | None] = {}  # DynamoDB refuses a key twice in one call.

    def put(self, key: Key, body: str | None = None, expires: float | None = None) -> None:
        self._add(key, self._model(*key, v=FORMAT, body=body, expires=expires))

    def delete(self, key: Key) -> None:
        self._add(key, None)

    def _add(self, key: Key, item: Item | None) -> None:
        self._waiting[key] = item
        if len(self._waiting) >= _IN_A_CALL:
            self.flush()

    def flush(self) -> None:
        with translated(), self._model.batch_write() as batch:
            for key, item in self._waiting.items():
                (batch.save if item else batch.delete)(item or self._model(*key))
        self._waiting = {}
