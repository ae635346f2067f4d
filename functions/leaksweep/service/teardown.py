"""The teardown worker: the only code that deletes."""

import math
import secrets
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from leaksweep.cloud.calls import explain
from leaksweep.cloud.kinds import KINDS
from leaksweep.domain import teardown as rules
from leaksweep.domain.errors import BadRecord, NotFound, Unavailable
from leaksweep.domain.intent import Record
from leaksweep.domain.members import absorb
from leaksweep.domain.resources import COMPUTE, DOWN, INSTANCE, ORDER, Observation, Resource
from leaksweep.domain.teardown import Removal
from leaksweep.service import controls, survey
from leaksweep.service.context import Services, log
from leaksweep.store.intents import Stored

_SECOND_LOOK = 1  # Seconds before looking again at what showed nothing, or no change.
_FOR_LOOKING = 0.3  # The share of the remaining time that one look may take.
_FOR_DELETING = 0.6


class Attempt:
    """One attempt at each of several intents of one account, sharing their EC2 calls."""

    def __init__(self, services: Services, account: str, deadline: float) -> None:
        self.services, self.settings = services, services.settings
        self.account, self.deadline = account, deadline
        self.token = secrets.token_hex(8)
        self.forbidden = controls.current(services).forbids(services.settings)
        self.stored: dict[str, Stored] = {}
        self.seen: dict[str, Observation] = {}
        self.removal = Removal()
        self.lost: set[str] = set()  # Claims that could not be confirmed.
        self.faults = 0

    def run(self, intent_ids: Sequence[str]) -> int:
        """Return the number of faults. Whatever is left undone, a sweep sends again."""
        self._claim(intent_ids)
        self._look(list(self.stored))
        # EC2 shows new instances late, so nothing at all is worth a second look.
        empty = [
            i for i, s in self.stored.items() if not s.record.intent.gate_open and self._empty(i)
        ]
        self._look(empty, after=_SECOND_LOOK)

        self._look(self._remove(COMPUTE))
        self._look([i for i in self.stored if self._unconfirmed(i)], after=_SECOND_LOOK)
        self._look(self._remove([kind for kind in ORDER if kind not in COMPUTE]))
        self._change(list(self.stored), self._finish)
        self._queue_next()
        return self.faults

    def _now(self) -> float:
        return self.services.clock.now()

    def _share(self, fraction: float) -> float:
        return self._now() + fraction * (self.deadline - self._now())

    def _claim(self, intent_ids: Sequence[str]) -> None:
        def claim(record: Record) -> None:
            if record.intent.account == self.account and not rules.bar(
                record.intent, self.forbidden
            ):
                rules.claim(record, self.token, self._now(), self.settings)

        self._change(intent_ids, claim)
        for intent_id, stored in list(self.stored.items()):
            intent = stored.record.intent
            # One that may not be deleted still gets one look, to answer its gate.
            to_look_at = rules.is_due(intent, self._now()) and not intent.looked
            if intent.account != self.account or not (intent.claim == self.token or to_look_at):
                del self.stored[intent_id]

    def _change(self, intent_ids: Sequence[str], apply: Callable[[Record], object]) -> None:
        def change(intent_id: str) -> Stored:
            return self.services.store.intents.change(self.stored.get(intent_id, intent_id), apply)

        for intent_id, result in self.services.each(change, intent_ids):
            if not isinstance(result, Exception):
                self.stored[intent_id] = result
                continue
            self.stored.pop(intent_id, None)
            if not isinstance(result, NotFound | BadRecord):  # Sweeps report those.
                trace = None if isinstance(result, Unavailable) else result
                log.error("skipped %s: %s", intent_id, explain(result), exc_info=trace)
                self.faults += 1

    def _look(self, intent_ids: Sequence[str], after: float = 0) -> None:
        """Read the tags afresh, and store what shows before anything is done to it."""
        records = [self.stored[i].record for i in intent_ids if i in self.stored]
        if not records:
            return
        if after:
            self.services.clock.sleep(after)
        try:
            reader = self.services.clouds.reader(self.account)
            self.seen |= survey.observe(self.services, reader, records, self._share(_FOR_LOOKING))
        except Unavailable as error:
            for record in records:
                errors = dict.fromkeys(record.scope, str(error))
                self.seen[record.intent.id] = Observation(self._now(), deep=False, errors=errors)
        self._change([record.intent.id for record in records], self._absorb)

    def _absorb(self, record: Record) -> bool:
        return absorb(record, self.seen[record.intent.id], self._now(), self.settings)

    def _empty(self, intent_id: str) -> bool:
        found = self.seen[intent_id].resources.values()
        return not any(resource.kind == INSTANCE for resource in found)

    def _unconfirmed(self, intent_id: str) -> bool:
        pending = self.stored[intent_id].record.pending()
        return any(m.id in self.removal.accepted and m.state not in DOWN for m in pending)

    def _remove(self, kinds: Sequence[str]) -> list[str]:
        """Delete kind by kind, and return the intents that it was tried for."""
        touched: dict[str, None] = {}
        for kind in kinds:
            if not self._targets(kind) or not self._still_allowed():
                continue
            by_region: dict[str, dict[str, list[Resource]]] = defaultdict(lambda: defaultdict(list))
            for intent_id, found in self._targets(kind):
                by_region[found.region][intent_id].append(found)
                touched[intent_id] = None
            self._remove_kind(kind, {r: list(groups.values()) for r, groups in by_region.items()})
        return list(touched)

    def _targets(self, kind: str) -> list[tuple[str, Resource]]:
        return [
            (intent_id, found)
            for intent_id, stored in self.stored.items()
            if stored.record.intent.claim == self.token
            and intent_id not in self.lost
            and not rules.bar(stored.record.intent, self.forbidden)
            for found in rules.targets(stored.record, self.seen[intent_id], kind, self.removal)
        ]

    def _still_allowed(self) -> bool:
        """Honour a pause, or an `abandon`, that came while we were looking."""
        find = partial(self.services.store.intents.get, members=False)
        for intent_id, latest in self.services.each(find, list(self.stored)):
            if isinstance(latest, Exception) or latest.record.intent.claim != self.token:
                self.lost.add(intent_id)
        self.forbidden = self.forbidden or self.services.store.control.get().forbids(self.settings)
        return not self.forbidden

    def _remove_kind(self, kind: str, groups: dict[str, list[list[Resource]]]) -> None:
        clouds, until = self.services.clouds, self._share(_FOR_DELETING)

        def remove(region: str) -> Removal:
            done = Removal()
            reader = clouds.reader(self.account).region(region, until)
            deleter = clouds.deleter(self.account).region(region, until)
            KINDS[kind].remove(reader, deleter, groups[region], done)
            return done

        for region, done in self.services.everywhere(remove, list(groups), until).items():
            if isinstance(done, Exception):
                tried = (found.id for group in groups[region] for found in group)
                done = Removal(errors=dict.fromkeys(tried, explain(done)))
            log.info("%s in %s: %d accepted, %d refused", kind, region, *_tally(done))
            self.removal.accepted |= done.accepted
            self.removal.deferred |= done.deferred
            self.removal.errors |= done.errors

    def _finish(self, record: Record) -> None:
        intent, seen, now = record.intent, self.seen[record.intent.id], self._now()
        recorded = self._absorb(record)
        if why := rules.bar(intent, self.forbidden):
            rules.give_back(intent, self.token, now)
            rules.observe_only(record, seen, why)
        else:
            rules.finish(record, self.token, seen, self.removal, now, self.settings)
        rules.settle(record, seen, recorded, self.forbidden, now, self.settings)

    def _queue_next(self) -> None:
        """Queue the quick retries. Lambda cuts off long chains, so slow ones are the sweep's."""
        soon = defaultdict(list)
        for intent_id, stored in self.stored.items():
            intent = stored.record.intent
            unfinished = not self.removal.deferred.isdisjoint(stored.record.members)
            quick = 0 < intent.failures < self.settings.attempts or unfinished
            if quick and intent.due_at and not rules.bar(intent, self.forbidden):
                soon[math.ceil(intent.due_at - self._now())].append(intent_id)
        for delay, intent_ids in soon.items():
            try:
                self.services.queues.teardown(self.account, intent_ids, delay)
            except Exception as error:
                log.error("a retry waits for the next sweep: %s", explain(error))
                self.faults += 1


def _tally(done: Removal) -> tuple[int, int]:
    return len(done.accepted), len(done.errors)
