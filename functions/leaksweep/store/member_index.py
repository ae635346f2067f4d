"""Finds the records that have a certain member. Only `explain` reads it.

A write that changes a record's members adds one note, which lists their keys. The worker turns
notes into entries, one for each member, and only then deletes them. So once the records from before
the notes have been indexed, every member is in a note or has an entry.
"""

import base64
import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest

from leaksweep.domain.basics import codec
from leaksweep.store import reading
from leaksweep.store.batch import Batch
from leaksweep.store.models import Item
from leaksweep.store.pages import PREFIX
from leaksweep.store.reading import query
from leaksweep.store.table import Table, Write

_NOTES = "unindexed"
# It matches packed pages too, and what is left of a corrupt one.
_ID = re.compile(r'"id":("[^"\\]*(?:\\.[^"\\]*)*")')


def stage(
    table: Table, write: Write, name: str, old: Sequence[str], new: Sequence[str], renewed: bool
) -> None:
    """Note the members that entered or left a page, or all of them if their expiry is `renewed`.

    One that only moves to another page is noted too, since a reader of the pages may miss it.
    """
    changed: set[str] = set()
    for before, after in zip_longest(old, new, fillvalue=""):
        if renewed or before != after:
            were, are = set(_ID.findall(before)), set(_ID.findall(after))
            changed |= were | are if renewed else were ^ are
    if changed:
        write.set(table.Item(_NOTES, name), body=" ".join(sorted(map(_key, changed))))


class MemberIndex:
    def __init__(self, table: Table) -> None:
        self._table = table

    def finder(self) -> Callable[[str], set[str]]:
        """Find the intents that may have a member. Notes turn into entries, so they come first."""
        noted = defaultdict(set)
        for note in self.notes():
            for key in (note.body or "").split():
                noted[key].add(_intent_of(note))

        def candidates(member_id: str) -> set[str]:
            key = _key(codec.dumps(member_id))
            entries = query(self._table.Item, _entries_of(key))
            return {*noted.get(key, ()), *(entry.sk for entry in entries)}

        return candidates

    def notes(self) -> Iterator[Item]:
        return query(self._table.Item, _NOTES)

    def settle(self, note: Item, batch: Batch) -> None:
        """Make the entries of the note's members agree with the record as it is now."""
        intent_id = _intent_of(note)
        pages = (each for each in query(self._table.Item, intent_id) if each.sk.startswith(PREFIX))
        present = {key: page.expires for page in pages for key in _keys_in(page.body)}
        for key in (note.body or "").split():
            if key in present:
                batch.put((_entries_of(key), intent_id), expires=present[key])
            else:
                batch.delete((_entries_of(key), intent_id))

    def backfill(self, cursor: str | None) -> str | None:
        """Index the members in one page of a scan of the table, and return the next cursor."""
        wanted, batch = Item.sk.startswith(PREFIX), Batch(self._table)
        pages, cursor = reading.scan(self._table.Item, wanted, cursor, consistent=True)
        for page in pages:
            for key in _keys_in(page.body):
                batch.put((_entries_of(key), page.pk), expires=page.expires)
        batch.flush()
        return cursor


def _keys_in(page: str | None) -> Iterator[str]:
    return map(_key, _ID.findall(page or ""))


def _key(id_as_json: str) -> str:
    """A short hash keeps notes small. Two ids may share one, so a reader checks the record."""
    return base64.b64encode(hashlib.sha256(id_as_json.encode()).digest()[:6]).decode()


def _entries_of(key: str) -> str:
    return f"member#{key}"


def _intent_of(note: Item) -> str:
    return note.sk.partition("#")[0]
