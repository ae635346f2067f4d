"""The list that `status` shows. It reads a record only where it has no row that is still true."""

from dataclasses import dataclass
from itertools import groupby

from leaksweep.domain.record.intent import Record
from leaksweep.domain.status import rows
from leaksweep.domain.status.rows import Row
from leaksweep.domain.sweep import accounts
from leaksweep.service.basics.context import Caller, Services
from leaksweep.service.status import queries
from leaksweep.service.status.queries import Active, Filter, Spot

PAGE = 1000
FEW = 100  # A list that is no longer is read from the records, which never lag.
_MOST_RECORDS = 200  # For each page, so that the first one comes soon.


@dataclass(frozen=True)
class Line:
    id: str
    account: str
    row: Row
    silent_at: float | None
    cursor: str  # Where the list goes on after it.


@dataclass(frozen=True)
class Page:
    lines: list[Line]
    bad_records: list[str]
    cursor: str | None


def page(services: Services, caller: Caller, wanted: Filter, cursor: str | None) -> Page:
    if wanted.scans:
        read = queries.page(services, caller, wanted, cursor)
        lines = [_of_record(services, each, read) for each in read.records]
        return Page(lines, read.bad_records, read.cursor)

    active, rest = queries.active(services, caller, wanted, cursor, PAGE)
    lines = _copied(services, active) if cursor or len(active) > FEW else []
    copied = {line.id for line in lines}
    spots = [Spot(each.id, each.cursor) for each in active if each.id not in copied]
    if len(spots) > _MOST_RECORDS:
        spots, rest = spots[:_MOST_RECORDS], spots[_MOST_RECORDS - 1].cursor
    read = queries.read(services, caller, spots, rest)
    lines = [line for line in lines if read.cursor is None or line.cursor <= read.cursor]
    lines += [_of_record(services, each, read) for each in read.records]
    lines = [line for line in lines if wanted.admits(line.account, line.row)]
    return Page(sorted(lines, key=lambda line: line.cursor), read.bad_records, read.cursor)


def _copied(services: Services, active: list[Active]) -> list[Line]:
    """A record that sweeps could not read is left out, so that it is read and named."""
    lines, now = [], services.clock.now()
    for account, found in groupby(active, lambda each: each.account):
        state = services.store.accounts.get(account)
        if accounts.has_unnamed_bad_records(state):
            continue
        bad = accounts.bad_records(state)
        quiet = {it.id: it for it in found if rows.is_quiet(it.summary, now) and it.id not in bad}
        copies = services.store.rows.current(account, {i: it.summary for i, it in quiet.items()})
        lines += [
            Line(i, account, row, quiet[i].summary.silent_at, quiet[i].cursor)
            for i, row in copies.items()
        ]
    return lines


def _of_record(services: Services, record: Record, read: queries.Page) -> Line:
    intent, row = record.intent, rows.of_record(record, services.clock.now())
    return Line(intent.id, intent.account, row, intent.silent_at, read.cursors[intent.id])
