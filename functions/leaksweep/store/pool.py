"""Lets the writes of many intents share a transaction, since a call costs more CPU than a record.

Each write keeps its own condition. If one condition fails, none of that transaction's writes lands.
"""

from collections.abc import Iterator

from leaksweep.domain.basics.errors import Unavailable
from leaksweep.domain.record.intent import Intent
from leaksweep.store.table import Raced, Table, Write

_MOST_ITEMS = 100  # In one transaction.
_LARGEST = 30_000  # Characters in a record, so that no transaction nears DynamoDB's 4 MB.


class Pool:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._writes: dict[str, Write] = {}

    def take(self, intent: Intent, write: Write, size: int) -> bool:
        """Take a write that only records facts, of an intent that nobody else is about to write.

        Whatever ends, stops or announces anything is refused, and so is written at once.
        """
        only_facts = intent.live and not (intent.stop or write.alerts or write.checks)
        renewing = intent.lock or intent.lifetime.kind == "heartbeat"
        if taken := only_facts and not renewing and size <= _LARGEST:
            self._writes[intent.id] = write
        return taken

    def groups(self) -> Iterator[list[str]]:
        """Yield the intents whose writes are to share each transaction."""
        group, items = list[str](), 0
        for intent_id, write in self._writes.items():
            needed = len(write.updates) + len(write.deletes)
            if items + needed > _MOST_ITEMS:
                yield group
                group, items = [], 0
            group.append(intent_id)
            items += needed
        if group:
            yield group

    def commit(self, group: list[str]) -> bool:
        """Return False unless it is known to have landed. Each change is then to be made afresh."""
        writes = [self._writes[intent_id] for intent_id in group]
        updates = [each for write in writes for each in write.updates]
        deletes = [each for write in writes for each in write.deletes]
        try:
            self._table.commit(Write(updates, deletes))
        except (Raced, Unavailable):
            return False
        return True
