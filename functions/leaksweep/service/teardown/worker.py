"""What a worker's attempts at teardowns and at stops share: their records, looks and claims."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from leaksweep.cloud.accounts import Access
from leaksweep.cloud.calls import explain
from leaksweep.cloud.kinds import instance
from leaksweep.domain.basics.errors import BadRecord, NotFound, Unavailable
from leaksweep.domain.basics.kinds import EC2, KINDS, TAGGING
from leaksweep.domain.members import untagged
from leaksweep.domain.observe.observations import Observation
from leaksweep.domain.observe.outcomes import DeleteFailed, Outcome
from leaksweep.domain.record.intent import Intent, Record
from leaksweep.domain.record.keeping import Snapshots
from leaksweep.domain.safety import Evidence, StopPermit
from leaksweep.domain.sweep import absorb
from leaksweep.service.basics import controls
from leaksweep.service.basics.context import Services, log
from leaksweep.service.observe import observing
from leaksweep.service.teardown.batches import Batches
from leaksweep.store.intents import Stored

SECOND_LOOK = 1  # Seconds before looking again at what showed nothing, or no change.
_FOR_LOOKING = 0.3  # The share of the remaining time that one look may take.


class Worker(ABC):
    def __init__(self, services: Services, account: str, deadline: float) -> None:
        self.services, self.settings = services, services.settings
        self.account, self.deadline = account, deadline
        self.token = secrets.token_hex(8)
        self.control = controls.current(services)
        self.stored: dict[str, Stored] = {}
        self.seen: dict[str, Observation] = {}
        self.outcomes: dict[str, Outcome] = {}
        self.requested: set[str] = set()
        self.lost: set[str] = set()  # Claims that could not be confirmed.
        self.reader: Access | None = None
        self.surveys: dict[str, untagged.Survey] = {}
        self.snapshots: dict[str, Snapshots] = {}
        self.unstoppable: set[str] = set()  # Instances that EC2 has said it cannot stop.
        self.stopper = instance.Stopper()
        self.faults = 0

    @abstractmethod
    def _claim_in(self, intent: Intent) -> str | None:
        """Return the claim that the record holds for this sort of work."""

    def _now(self) -> float:
        return self.services.clock.now()

    def _share(self, fraction: float) -> float:
        return self._now() + fraction * (self.deadline - self._now())

    def _evidence(self, record: Record, claim: str | None) -> Evidence:
        seen, snapshots = self.seen[record.intent.id], self.snapshots.get(record.intent.id, {})
        answers = self.requested, snapshots, self.stopper.were_stopped
        return Evidence(record, seen, self.control, self.settings, claim, *answers)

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

    def _look(self, intent_ids: Sequence[str], after: float = 0, first: bool = False) -> None:
        """Read the tags afresh, and store what shows before anything is done to it.

        Other services are slow to list, so only the `first` looks list them.
        """
        records = [self.stored[i].record for i in intent_ids if i in self.stored]
        if not records:
            return
        if after:
            self.services.clock.sleep(after)
        try:
            self.reader = self.services.clouds.reader(self.account)
            others = {r.intent.id: self._other_sources(r.intent) for r in records if first}
            until = self._share(_FOR_LOOKING)
            seen = observing.observe(self.services, self.reader, records, until, others)
            for intent_id in seen.keys() & self.seen.keys():
                seen[intent_id].carry_over(self.seen[intent_id])
            self.seen |= seen
            self._read_other_intents_claims()
        except Unavailable as error:
            for record in records:
                failed = Observation.failed(self._now(), record.scope, str(error))
                self.seen[record.intent.id] = failed
        self._change([record.intent.id for record in records], self._absorb)

    def _other_sources(self, intent: Intent) -> set[str]:
        """List only the groups that it was opened with. Sweeps find what is only reported."""
        sources = {k.source for k in KINDS if k.group in intent.terms.kinds} - {EC2, TAGGING}
        return sources | {TAGGING} if sources else set()

    def _read_other_intents_claims(self) -> None:
        shown = {each for seen in self.seen.values() for each in seen.resources}
        claimed = self.services.store.intents.claimed(self.account, shown) if shown else {}
        for seen in self.seen.values():
            seen.claimed = claimed

    def _absorb(self, record: Record) -> bool:
        seen, now = self.seen[record.intent.id], self._now()
        if found := self.surveys.get(record.intent.id):
            untagged.store(record, found, seen, now, self.settings)
        for each in self.unstoppable & record.members.keys():
            record.members[each].unstoppable = True
        return absorb.take_in(record, seen, now, self.settings)

    def _send_stops(
        self, permits: Mapping[str, Mapping[str, list[StopPermit]]], until: float
    ) -> dict[str, Outcome]:
        """Take the permits by region, and in each by intent. Return what came of each."""

        def stop(name: str) -> dict[str, Outcome]:
            region = self.services.clouds.deleter(self.account).region(name, until)
            return Batches(self.stopper, region).send(list(permits[name].values()))

        results: dict[str, Outcome] = {}
        for name, outcomes in self.services.everywhere(stop, list(permits), until).items():
            if isinstance(outcomes, Exception):
                tried = (p.resource.id for each in permits[name].values() for p in each)
                outcomes = dict.fromkeys(tried, DeleteFailed(explain(outcomes)))
            log.info("asked to stop %s in %s", len(outcomes), name)
            results |= outcomes
        return results

    def _read_claims_and_controls(self) -> None:
        """Notice a pause, a rescue, an `abandon` or another intent's claim since we looked."""
        self._read_other_intents_claims()
        find = partial(self.services.store.intents.get, members=False)
        for intent_id, latest in self.services.each(find, list(self.stored)):
            if isinstance(latest, Exception) or self._claim_in(latest.record.intent) != self.token:
                self.lost.add(intent_id)
        self.control = self.services.store.control.get()
