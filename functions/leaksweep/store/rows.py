"""Copies of what `status` shows of each live intent, side by side so that they are cheap to read.

An intent's summary has a short random mark, which changes whenever its row would. A copy counts
only while it has the same mark. An earlier release drops the mark, and only the worker puts it
back.
"""

import base64
import logging
import secrets
from collections.abc import Iterable, Mapping
from contextlib import suppress

from leaksweep.domain.basics import codec
from leaksweep.domain.record.index_entry import Summary
from leaksweep.domain.record.intent import Intent
from leaksweep.domain.status import rows
from leaksweep.domain.status.rows import Row
from leaksweep.store import reading
from leaksweep.store.batch import Batch
from leaksweep.store.models import IntentItem, Item
from leaksweep.store.table import Raced, Table, Write, body_of

_LARGEST = 100_000  # A larger row is not kept, so `status` reads its record.

log = logging.getLogger("leaksweep.store")


def new_mark() -> str:
    """Every sweep reads it, so it has only four characters."""
    return base64.b64encode(bytes.fromhex(secrets.token_hex(3))).decode()


def mark_in(summary: str | None) -> str:
    try:
        return codec.loads(Summary, summary).mark if summary else ""
    except (ValueError, RecursionError):
        return ""


def next_mark(mark: str, body: str, intent: Intent, members_changed: bool) -> str:
    """Return the mark of an intent that was stored as `body`. No fault here fails a write (P8)."""
    if not mark:
        return ""
    try:
        if members_changed or rows.of_intent(codec.loads(Intent, body)) != rows.of_intent(intent):
            return new_mark()
    except Exception:
        log.exception("status will read the record of %s", intent.id)
        return ""
    return mark


class Rows:
    def __init__(self, table: Table) -> None:
        self._table = table

    def current(self, account: str, summaries: Mapping[str, Summary]) -> dict[str, Row]:
        """Return the rows of these intents that have a copy with their summary's mark."""
        if not summaries:
            return {}
        within = Item.sk.between(min(summaries), max(summaries))
        copies = self._copies(reading.query(self._table.Item, _key(account), within, may_lag=True))
        return {
            intent_id: row
            for intent_id, (mark, row) in copies.items()
            if row and intent_id in summaries and mark == summaries[intent_id].mark
        }

    def marks(self, account: str) -> dict[str, str | None]:
        """Return the mark of every copy. One that cannot be read has none."""
        copies = self._copies(reading.query(self._table.Item, _key(account), may_lag=True))
        return {intent_id: mark for intent_id, (mark, _) in copies.items()}

    def _copies(self, items: Iterable[Item]) -> dict[str, tuple[str | None, Row | None]]:
        found: dict[str, tuple[str | None, Row | None]] = {}
        for item in items:
            found[item.sk] = None, None
            with suppress(ValueError, RecursionError):
                copy = codec.loads(Row, body_of(item))
                found[item.sk] = copy.mark or None, copy
        return found

    def put(self, intent: Intent, row: Row, batch: Batch) -> None:
        if len(body := codec.dumps(row)) <= _LARGEST:
            batch.put((_key(intent.account), intent.id), body)

    def mark(self, intent_id: str, rev: str | None, summary: str | None, mark: str) -> None:
        """Add the mark to the summary of an unchanged record.

        The revision stays, so that no other writer loses a race to this one.
        """
        with suppress(ValueError, RecursionError, Raced):
            marked = codec.loads(Summary, summary or "")
            marked.mark, write = mark, Write()
            action = IntentItem.summary.set(codec.dumps(marked))
            item = self._table.IntentItem(intent_id, "intent")
            write.updates.append((item, [action], Item.rev == (rev or "")))
            self._table.commit(write)

    def delete(self, account: str, intent_id: str, batch: Batch) -> None:
        batch.delete((_key(account), intent_id))


def _key(account: str) -> str:
    return f"rows#{account}"
