"""Intents, with their members and names.

Every change is read, applied, and written on condition that the intent is exactly as it was read.
That covers its state, hold, lock, expiry and suspicion at once (P2).
"""

import math
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import quote, unquote

from leaksweep.domain.basics import codec
from leaksweep.domain.basics.errors import BadRecord, NotFound, Unavailable
from leaksweep.domain.record.control import Control
from leaksweep.domain.record.index_entry import Summary, digest, expected_digest, summarise
from leaksweep.domain.record.intent import Intent, Member, Record
from leaksweep.store import member_index, pages, reading, rows
from leaksweep.store.documents import CONTROL
from leaksweep.store.journal import Journal
from leaksweep.store.models import ACTIVE_INDEX, FORMAT, IntentItem, Item, NameItem
from leaksweep.store.pool import Pool
from leaksweep.store.reading import query
from leaksweep.store.table import FORMATS, Raced, Table, Write, parsing

_SCAN = 500
_GLANCE = 3  # Items: an intent, and two pages of members.


@dataclass
class Stored:
    """A record, and what the table held when it was read."""

    record: Record
    rev: str | None
    body: str  # Empty unless it is in today's format, so that any change then writes it.
    pages: list[str] | None  # None if the members were not read.
    expires: int | None
    mark: str  # Of its summary: see rows.py.


# Is shown a name's current intent. It raises, returns the intent to use in place of a new one, or
# returns None if the name is free.
Vacate = Callable[[Stored], Stored | None]


class Switched(Exception):
    """Deleting was switched on or off after the caller read the controls."""


class Intents:
    def __init__(self, table: Table, journal: Journal) -> None:
        self._table, self._journal = table, journal

    def find(self, intent_id: str, members: bool = True) -> Stored | None:
        """Read consistently. Raise BadRecord for one that is corrupt or too new."""

        def read() -> Stored | None:
            item = self._table.get(self._table.IntentItem, intent_id, "intent")
            if item is None:
                return None
            stored = self._stored(item)
            if members or not item.pages:
                self._read_members(stored, int(item.pages or 0))
            return stored

        return self._table.retrying(read)

    def find_many(self, ids: Sequence[str]) -> dict[str, Stored | None]:
        """Return each intent's record, or None if it has none, in a few calls.

        An intent that is large, corrupt or changing is left out, for `find` to read.
        The members may be of a later revision than their intent, but never of an earlier one. No
        write can follow from such a pair, because each is conditional on the intent's revision.
        """
        table, first = self._table, pages.key(0)
        items = table.get_many(table.IntentItem, [(each, "intent") for each in ids])
        small = [(item.pk, first) for item in items.values() if item.pages == 1]
        members = table.get_many(table.MembersItem, small)
        found: dict[str, Stored | None] = {i: None for i in ids if (i, "intent") not in items}
        for item in items.values():
            page = members.get((item.pk, first))
            if page or not item.pages:
                with suppress(BadRecord):
                    stored = self._stored(item)
                    self._take_pages(stored, [page] if page else [])
                    found[item.pk] = stored
        return found

    def _intent(self, item: IntentItem) -> Intent:
        intent = self._table.load(Intent, item)
        if intent.id != item.pk:
            raise BadRecord(f"The record {item.pk} cannot be read: its id is not its key")
        return intent

    def _stored(self, item: IntentItem) -> Stored:
        """Leave the members unread."""
        record, body = Record(self._intent(item)), item.body if item.v == FORMAT else None
        expires = None if item.expires is None else int(item.expires)
        return Stored(record, item.rev, body or "", None, expires, _summary(item).mark)

    def _take_pages(self, stored: Stored, items: Sequence[Item]) -> None:
        found = (self._table.load(list[Member], page, pages.unpack) for page in items)
        stored.record.members = {member.id: member for page in found for member in page}
        stored.pages = [page.body or "" for page in items]

    def _read_members(self, stored: Stored, count: int) -> None:
        intent_id = stored.record.intent.id
        items = query(self._table.MembersItem, intent_id) if count else iter(())
        found = {item.sk: item for item in items}
        latest = found.get("intent")
        # A write between the two reads could pair the intent with another revision's members.
        if latest is not None and latest.rev != stored.rev:
            raise Raced
        page_items = [item for key, item in found.items() if key.startswith(pages.PREFIX)]
        with parsing(intent_id):
            # DynamoDB's TTL removes the items of a closed intent one at a time.
            if len(page_items) < count and stored.expires is None:
                again = self._table.get(self._table.IntentItem, intent_id, "intent")
                if again is None or again.rev != stored.rev:
                    raise Raced
                raise ValueError(f"it has {len(page_items)} of its {count} pages of members")
        self._take_pages(stored, page_items)

    def glance(self, intent_id: str) -> Stored | None:
        """Read in one call, for showing only. The members of a large intent are left unread."""
        found = list(query(self._table.IntentItem, intent_id, limit=_GLANCE))
        item = next((each for each in found if each.sk == "intent"), None)
        if item is None:
            return None
        stored, page_items = (
            self._stored(item),
            [it for it in found if it.sk.startswith(pages.PREFIX)],
        )
        if len(page_items) == int(item.pages or 0):
            self._take_pages(stored, page_items)
        return stored

    def get(self, intent_id: str, members: bool = True) -> Stored:
        stored = self.find(intent_id, members)
        if stored is None:
            raise NotFound(f"there is no intent {intent_id}: `leaksweep status --all` lists them")
        return stored

    def change(
        self,
        target: str | Stored,
        apply: Callable[[Record], object],
        *,
        members: bool = True,
        epoch: int | None = None,
        pool: Pool | None = None,
    ) -> Stored:
        """Apply a change to the latest record, and write it if anything differs.

        A `Stored` target saves the first read, and is used up. `apply` may run more than once.
        With `epoch`, an ending or a new stop is also conditional on the controls being at it.
        A write that the `pool` takes has not landed until the caller commits that.
        """
        intent_id = target if isinstance(target, str) else target.record.intent.id
        first = [] if isinstance(target, str) else [target]

        def attempt() -> Stored:
            stored = first.pop() if first else self.get(intent_id, members)
            record = stored.record
            was_live, stop = record.intent.live, record.intent.stop
            record.alerts, record.notes = [], []
            logged = record.intent.entries_logged
            apply(record)
            entries = record.intent.entries_after(logged)
            news = self._journal.follow(record, entries, stored.pages is not None)
            write = Write(alerts=record.alerts)
            after = self._stage(write, stored)
            self._journal.stage(write, record.intent, news)
            ends = was_live and not record.intent.live
            if epoch is not None and (ends or record.intent.stop not in (None, stop)):
                self._stage_epoch_check(write, epoch)
            size = len(after.body) + sum(map(len, after.pages or ()))
            if write.updates and not (pool and pool.take(record.intent, write, size)):
                self._table.commit(write)
            return after

        return self._table.retrying(attempt)

    def _stage_epoch_check(self, write: Write, epoch: int) -> None:
        control = self._table.get(self._table.Item, *CONTROL)
        if control is None or self._table.load(Control, control).epoch != epoch:
            raise Switched
        write.checks.append((control, Item.rev == control.rev))

    def _stage(self, write: Write, before: Stored) -> Stored:
        """Add what has changed to the write, and return the record as it will then be stored."""
        record, intent = before.record, before.record.intent
        after = replace(before)
        if before.pages is not None:
            intent.digest = expected_digest(record)
            after.pages = pages.write(list(record.members.values()))
            self._stage_claims(write, record)
        summary, after.body = summarise(intent), codec.dumps(intent)
        forgotten = intent.ended.forget_at if summary is None else None
        after.expires = math.ceil(forgotten) if forgotten else None
        if after == before and not record.alerts:
            return before

        if summary:
            changed = after.pages != before.pages
            summary.mark = after.mark = rows.next_mark(before.mark, before.body, intent, changed)
        after.rev = write.replace(
            self._table.IntentItem(intent.id, "intent"),
            before.rev,
            body=after.body,
            active=summary and intent.account,
            summary=summary and codec.dumps(summary),
            expires=after.expires,
            **({} if after.pages is None else {"pages": len(after.pages)}),
        )
        self._stage_pages(write, before, after)
        return after

    def _stage_pages(self, write: Write, before: Stored, after: Stored) -> None:
        item, intent_id = self._table.MembersItem, after.record.intent.id
        old, new = before.pages or [], after.pages or []
        for number, page in enumerate(new):
            if old[number : number + 1] != [page] or after.expires != before.expires:
                key = pages.key(number)
                write.set(item(intent_id, key), body=page, expires=after.expires)
        write.deletes += [item(intent_id, pages.key(n)) for n in range(len(new), len(old))]
        renewed = after.expires != before.expires
        member_index.stage(self._table, write, f"{intent_id}#{after.rev}", old, new, renewed)

    def _stage_claims(self, write: Write, record: Record) -> None:
        """Members have no index, so a live intent lists what it claims where workers can look."""
        intent, claimed = record.intent, record.claimed()
        if (claims := digest(dict.fromkeys(claimed, ""))) == intent.claims:
            return
        intent.claims, item = claims, self._table.Item(_claims_key(intent.account), intent.id)
        if claimed:
            write.set(item, body=" ".join(map(quote, claimed)))  # A group's name may have spaces.
        else:
            write.deletes.append(item)

    def claimed(self, account: str, wanted: Collection[str]) -> dict[str, str]:
        """Map each of these resources that a live intent claims to that intent's id."""
        found: dict[str, str] = {}
        for item in query(self._table.Item, _claims_key(account)):
            ours = [each for each in map(unquote, (item.body or "").split()) if each in wanted]
            if ours and self._may_be_live(item.sk):
                found |= dict.fromkeys(ours, item.sk)
        return found

    def _may_be_live(self, intent_id: str) -> bool:
        try:
            stored = self.find(intent_id, members=False)
        except BadRecord:
            return True
        return stored is not None and stored.record.intent.live

    def named(self, account: str, name: str) -> str | None:
        """Return the id of the name's current intent."""
        item = self._table.get(self._table.NameItem, _name_key(account, name), "name")
        if item is not None and (item.v not in FORMATS or not item.intent):
            raise BadRecord(f"The record of the name {name} is corrupt, or of a newer format")
        return item.intent if item else None

    def current(self, account: str, name: str) -> Stored | None:
        intent_id = self.named(account, name)
        return self.find(intent_id) if intent_id else None

    def open(self, record: Record, vacate: Vacate) -> Stored:
        """Write a new intent and point its name at it, in one transaction."""
        intent = record.intent

        def attempt() -> Stored:
            # The name is read first: if a doubled request lands after that, our write fails.
            current_id = self.named(intent.account, intent.name)
            if replayed := self.find(intent.id):
                return replayed
            current = self.find(current_id) if current_id else None
            if current and (instead := vacate(current)):
                return instead
            write = Write(alerts=record.alerts)
            stored = self._stage(write, Stored(record, None, "", [], None, ""))
            write.set(
                self._table.NameItem(_name_key(intent.account, intent.name), "name"),
                NameItem.intent == current_id if current_id else NameItem.intent.does_not_exist(),
                intent=intent.id,
                expires=None,
            )
            self._table.commit(write)
            return stored

        return self._table.retrying(attempt)

    def expire_name(self, intent: Intent) -> None:
        """Let TTL take a closed intent's name too, unless it has moved on. It is only tidying."""
        write = Write()
        write.set(
            self._table.NameItem(_name_key(intent.account, intent.name), "name"),
            (NameItem.intent == intent.id) & (NameItem.v <= FORMAT),
            expires=math.ceil(intent.ended.forget_at) if intent.ended.forget_at else None,
        )
        with suppress(Raced, Unavailable):
            self._table.commit(write)

    def active(self, account: str, after: str = "", limit: int | None = None) -> dict[str, Summary]:
        """Read the index in order of id. It may lag, and an entry that makes no sense is due."""
        within = IntentItem.pk > after if after else None
        items = query(self._table.IntentItem, account, within, index=ACTIVE_INDEX, limit=limit)
        return {item.pk: _summary(item) for item in items}

    def scan(
        self, cursor: str | None, mentioning: str | None = None
    ) -> tuple[dict[str, str], str | None]:
        """Return one page of all intent ids, or of those with a certain member, and a cursor.

        Each id comes with the cursor that follows it.
        """
        if mentioning is None:
            wanted = Item.sk == "intent"
        else:
            wanted = Item.sk.startswith(pages.PREFIX) & Item.body.contains(
                f'"id":{codec.dumps(mentioning)}'
            )
        limit = _SCAN if mentioning is None else None
        items, cursor = reading.scan(self._table.IntentItem, wanted, cursor, limit)
        return {item.pk: reading.cursor_after(item.pk, item.sk) for item in items}, cursor

    def scan_intents(
        self, cursor: str | None, limit: int
    ) -> tuple[list[Intent], list[str], str | None]:
        """Return one page of all intents without their members, the bad records, and a cursor."""
        items, cursor = reading.scan(self._table.IntentItem, Item.sk == "intent", cursor, limit)
        intents, bad = [], []
        for item in items:
            try:
                intents.append(self._intent(item))
            except BadRecord as error:
                bad.append(str(error))
        return intents, bad, cursor


def _summary(item: IntentItem) -> Summary:
    if item.v in FORMATS:
        with suppress(ValueError, RecursionError):
            return codec.loads(Summary, item.summary or "")
    return Summary()


def _claims_key(account: str) -> str:
    return f"claims#{account}"


def _name_key(account: str, name: str) -> str:
    return f"name#{account}#{name}"
