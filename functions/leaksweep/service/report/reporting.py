"""Reads what a report needs, a page at a time. A launcher sees its own account, an operator all.

There are three sources, in this order: the whole table, only if the period began before the journal
did; the journal; and the intents that sweeps have flagged in the index.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from leaksweep.domain.basics.durations import parse_duration
from leaksweep.domain.basics.errors import BadInput, BadRecord
from leaksweep.domain.basics.replies import PAGE_BYTES, size_of
from leaksweep.domain.basics.text import timestamp
from leaksweep.domain.record.index_entry import Summary
from leaksweep.domain.record.intent import Intent, Record
from leaksweep.domain.record.leak import Leak
from leaksweep.domain.report import rows, words
from leaksweep.domain.status import outlook
from leaksweep.domain.sweep import unswept
from leaksweep.service.basics.context import Caller, Services
from leaksweep.service.basics.costs import Costs
from leaksweep.service.status import queries
from leaksweep.store import upgrade

DEFAULT_PERIOD = "30d"
_CURSOR = re.compile(r"([0-9]{1,10}(?:\.[0-9]{1,9})?) (table|journal|flagged) (.{0,1000})")
_SIZES = (500, 50, 5, 1)  # Records for each page. If they prove too large, the next size is tried.
_MOST_MEMBERS = 40_000


class _TooLarge(Exception):
    """The page's records have too many members to read in one request."""


def page(services: Services, caller: Caller, since: str, cursor: str | None) -> dict[str, Any]:
    period = parse_duration(since, "since")
    if cursor is None:
        return read(services, caller, max(0, services.clock.now() - period))
    if not (parts := _CURSOR.fullmatch(cursor)):
        raise BadInput("the cursor is not one that this route gave")
    return read(services, caller, float(parts[1]), parts[2], parts[3])


def read(
    services: Services, caller: Caller, since: float, source: str = "", after: str = ""
) -> dict[str, Any]:
    for size in _SIZES[:-1]:
        with suppress(_TooLarge):
            found = ReportPage(services, caller, since, size).page(source, after)
            if size_of(found) <= PAGE_BYTES:
                return found
    return ReportPage(services, caller, since, _SIZES[-1]).page(source, after)


def _needs_members(summary: Summary) -> bool:
    """A closed intent with no trouble is in the index only for its snapshots."""
    return summary.troubled if summary.state == "closed" else summary.is_for_reports


class ReportPage:
    """One page."""

    def __init__(self, services: Services, caller: Caller, since: float, size: int) -> None:
        self.services, self.caller, self.since, self.size = services, caller, since, size
        self.now, self.costs = services.clock.now(), Costs(services)
        self.control = services.store.control.get()
        self.oldest = self.control.first_sweep or self.control.journal_from or self.now
        self.leaks: list[rows.Row] = []
        self.billing: list[rows.Row] = []
        self.kept: list[rows.Row] = []
        self.unreadable: list[str] = []
        self.denied: list[str] = []
        self.priced: set[str] = set()  # The keys of the prices that it needs.

    def page(self, source: str = "", after: str = "") -> dict[str, Any]:
        journal_from, settings = self.control.journal_from, self.services.settings
        source = source or ("table" if self.since < journal_from else "")
        read = {"table": self._table, "flagged": self._flagged}.get(source, self._journal)
        rest = read(after)
        self.costs.request(sorted(self.priced))
        return {
            "time": timestamp(self.now),
            "since": timestamp(self.since),
            "records_from": timestamp(
                min(self.now, max(self.oldest, self.now - settings.retention))
            ),
            "stack": self.services.stack,
            "mode": settings.mode,
            "paused": bool(self.control.paused_by),
            "price_basis": self.costs.basis,
            "catches": self.leaks,
            "still_billing": self.billing,
            "kept_disks": self.kept,
            "unreadable": self.unreadable,
            "denied": self.denied,
            "cursor": rest and f"{self.since:.3f} {rest}",
        }

    def _table(self, after: str) -> str:
        scan = self.services.store.intents.scan_intents
        intents, unreadable, cursor = scan(after or None, 2 * self.size)
        self.unreadable += unreadable if self.caller.operator else []
        intents = [each for each in intents if self._may_see(each.account)]
        self.oldest = min([self.oldest, *(each.opened_at for each in intents)])
        eventful = [each.id for each in intents if upgrade.may_have_leaked(each, self.since)]
        for record in self._read(eventful):
            for leak in upgrade.leaks_before_the_journal(record, self.services.settings):
                if leak.at >= self.since:
                    self._add(leak, self.now)
            self._add_billing(record)
        return f"table {cursor}" if cursor else "journal "

    def _journal(self, after: str) -> str:
        found = self.services.store.journal.page(self.since, after, self.size)
        self.unreadable += found.unreadable
        for leak in found.leaks:
            if self._may_see(leak.account):
                self._add(leak, None)
        for record in self._read(found.left):
            self._add_billing(record)
        return f"journal {found.last}" if found.last else "flagged "

    def _flagged(self, after: str) -> str | None:
        accounts = queries.accounts_of(self.services, self.caller)
        if not after:
            self._note_blind_spots(accounts)
        entries = queries.indexed(self.services, accounts, after, _SIZES[0])
        wanted = (each for each in entries if each.summary.is_for_reports or each.summary.kept)
        flagged = list(islice(wanted, self.size + 1))
        whole = {each.id: _needs_members(each.summary) for each in flagged[: self.size]}
        for record in self._read([i for i in whole if whole[i]]):
            self.services.store.journal.follow(record, (), True)
            if (leak := record.intent.leak) and (leak.trial or leak.at >= self.since):
                self._add(leak, self.now)
            self._add_billing(record)
            self._add_kept(record.intent)
        for record in self._read([i for i in whole if not whole[i]], with_members=False):
            self._add_kept(record.intent)
        return f"flagged {flagged[-2].cursor}" if len(flagged) > self.size else None

    def _note_blind_spots(self, accounts: Sequence[str]) -> None:
        control, swept = self.control, self.services.clouds.accounts
        last = control.last_sweep
        if self.now - last > unswept.patience(self.services.settings):
            self.unreadable.append(words.not_swept(timestamp(last) if last else None))
        gaps = unswept.announced(control, swept)
        self.unreadable += [f"Not swept: {it.reason}." for it in gaps if it.account in accounts]
        for account, state in self.services.store.accounts.all().items():
            if account in accounts and account in swept:
                self.billing += rows.of_strays(account, state)
                unread = state.unreadable | state.unread_services
                self.unreadable += [words.unread(account, *each) for each in unread.items()]
                self.denied += [words.denied(account, state.denied)] if state.denied else []

    def _may_see(self, account: str) -> bool:
        return self.caller.operator or account == self.caller.account

    def _add(self, leak: Leak, now: float | None) -> None:
        if leak.forget_at <= self.now and not leak.billing:
            return  # DynamoDB can take days to remove it.
        if leak.outcome == "not_stopped":
            return
        self.leaks.append(rows.of_leak(leak, self.costs, now))
        self.priced.update(leak.peak)

    def _add_billing(self, record: Record) -> None:
        self.billing += rows.needing_a_person(record, self.costs, self.now)
        self.priced |= record.price_keys()

    def _add_kept(self, intent: Intent) -> None:
        if (undo := intent.undo) and undo.count:
            step, _ = outlook.expiry(undo, self.control, self.now, self.services.settings)
            self.kept.append(rows.of_kept_disks(intent, step, self.costs, self.now))
            self.priced.update(undo.units)

    def _read(self, intent_ids: list[str], with_members: bool = True) -> Iterator[Record]:
        members, distinct = 0, list(dict.fromkeys(intent_ids))
        for _, stored in queries.each_stored(self.services, distinct, with_members):
            if members > _MOST_MEMBERS:
                raise _TooLarge
            if isinstance(stored, BadRecord):
                self.unreadable.append(str(stored))
            elif stored:
                members += len(stored.record.members)
                if queries.visible(self.caller, stored.record):
                    yield stored.record
