"""Keeps what makes `explain` and `status` cheap. A sweep asks for it, and the worker does it.

No decision reads any of it, and both commands give the same answers while it is behind.
"""

from itertools import islice

from leaksweep.cloud.calls import OutOfTime, chunks, explain
from leaksweep.domain.alerts.pacing import LONGEST_LIFE
from leaksweep.domain.basics.errors import Problem
from leaksweep.domain.record.alert import Alert
from leaksweep.domain.record.control import Indexing, index_era
from leaksweep.domain.status import rows
from leaksweep.service.basics.context import STACK, Services, log
from leaksweep.service.status import queries
from leaksweep.store.batch import Batch
from leaksweep.store.intents import Stored

_MOST_HOPS = 10  # Lambda cuts off a chain of about 16 messages.
_AT_ONCE = 100


def run(services: Services, deadline: float, hops: int = 0) -> int:
    """Return the number of faults. The next turn does what fails, so nothing is raised."""
    try:
        return Turn(services, deadline).run(hops)
    except Exception as error:
        _log(error)
        return 1


def _log(error: Exception) -> None:
    trace = None if isinstance(error, Problem) else error
    log.error("indexing waits for its next turn: %s", explain(error), exc_info=trace)


class Turn:
    def __init__(self, services: Services, deadline: float) -> None:
        self.services, self.store, self.deadline = services, services.store, deadline
        self.state = Indexing()

    def run(self, hops: int) -> int:
        era = index_era(self.store.control.get(), self.store.table.identity(), self._now())
        if era is None or not self._claim(era):
            return 0
        faults, unfinished = 0, False
        for job in (self._settle_notes, self._renew_rows, self._backfill):
            try:
                job()
            except OutOfTime:
                unfinished = True
            except Exception as error:
                _log(error)
                faults += 1
        self.store.indexing.change(self._release)
        if unfinished and hops < _MOST_HOPS:
            self.services.queues.index(hops + 1)
        return faults

    def _now(self) -> float:
        return self.services.clock.now()

    def _check_time(self) -> None:
        if self._now() >= self.deadline:
            raise OutOfTime

    def _claim(self, era: str) -> bool:
        claimed = False

        def claim(state: Indexing, _: list[Alert]) -> None:
            nonlocal claimed
            if claimed := self._now() >= state.busy_until:
                state.busy_until = self._now() + LONGEST_LIFE
                if state.era != era:
                    state.era, state.cursor, state.complete = era, None, False

        self.state = self.store.indexing.change(claim)
        return claimed

    def _release(self, state: Indexing, _: list[Alert]) -> None:
        if (state.era, state.busy_until) == (self.state.era, self.state.busy_until):
            state.cursor, state.complete = self.state.cursor, self.state.complete
            state.busy_until = 0

    def _settle_notes(self) -> None:
        notes = self.store.members.notes()
        while some := list(islice(notes, _AT_ONCE)):
            batch, settled = Batch(self.store.table), []
            for note in some:
                if self._now() < self.deadline:
                    self.store.members.settle(note, batch)
                    settled.append(note)
            batch.flush()
            for note in settled:
                batch.delete((note.pk, note.sk))
            batch.flush()
            self._check_time()

    def _renew_rows(self) -> None:
        for account in queries.accounts_of(self.services, STACK):
            self._check_time()
            summaries, marks = self.store.intents.active(account), self.store.rows.marks(account)
            batch, now = Batch(self.store.table), self._now()
            listed = {i for i, each in summaries.items() if each.state != "closed"}
            for intent_id in sorted(marks.keys() - listed):
                self.store.rows.delete(account, intent_id, batch)
            batch.flush()
            stale = [
                intent_id
                for intent_id, each in summaries.items()
                if rows.is_quiet(each, now) and marks.get(intent_id) != each.mark
            ]
            for some in chunks(stale, _AT_ONCE):
                self._copy(list(some))
                self._check_time()

    def _copy(self, intent_ids: list[str]) -> None:
        batch = Batch(self.store.table)
        for _, stored in queries.each_stored(self.services, intent_ids):
            # Sweeps report the bad ones.
            if isinstance(stored, Stored) and stored.record.intent.live:
                row = rows.of_record(stored.record)
                row.mark = stored.mark
                self.store.rows.put(stored.record.intent, row, batch)
            if self._now() >= self.deadline:
                break
        batch.flush()

    def _backfill(self) -> None:
        while not self.state.complete:
            self._check_time()
            self.state.cursor = self.store.members.backfill(self.state.cursor)
            self.state.complete = self.state.cursor is None
