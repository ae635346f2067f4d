"""The teardown worker's attempt: claim, look, delete kind by kind, look again, and record it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import explain
from leaksweep.cloud.kinds import driver_of
from leaksweep.domain import safety
from leaksweep.domain.basics.kinds import Kind, Phase, in_phases, instances_among
from leaksweep.domain.observe.outcomes import Deferred, DeleteFailed, Outcome, Requested, ids_with
from leaksweep.domain.observe.resources import DOWN
from leaksweep.domain.record.intent import Intent, Record, ids
from leaksweep.domain.safety import ALLOWED, Evidence
from leaksweep.domain.teardown import attempts, gate
from leaksweep.service.basics.context import log
from leaksweep.service.observe.untagged import survey
from leaksweep.service.teardown import deleting
from leaksweep.service.teardown.deleting import Candidates
from leaksweep.service.teardown.keeping import Keeper
from leaksweep.service.teardown.worker import SECOND_LOOK

_FOR_SURVEYS = 0.1  # The share of the remaining time.
_FOR_DELETING = 0.6
MAX_HOPS = 10  # Lambda takes a chain of 16 invocations for a loop, and drops its message.


class TeardownAttempt(Keeper):
    """One attempt at each of several intents of one account, sharing their EC2 calls."""

    def run(self, intent_ids: Sequence[str], hops: int = 0) -> int:
        """Return the number of faults. Whatever is left undone, a sweep sends again.

        `hops` counts the workers in a row that have queued this work for the next one.
        """
        self._claim(intent_ids)
        # What bills is stopped without waiting for the other services, which are slow to list.
        self._look(running := self._running())
        halting = self._halt(running)
        self._look(list(self.stored), first=True)
        unsure = [
            i
            for i, s in self.stored.items()
            if not s.record.intent.ended.gate_open and self._unsure(i)
        ]
        self._look(unsure, after=SECOND_LOOK, first=True)
        if Deferred() not in self.outcomes.values():
            self._look(more := self._halt(list(self.stored)))
            halting += more
        self._survey()
        self._confirm_stops(halting)
        hurry = Deferred() in self.outcomes.values()
        self._save(hurry)
        # A restart spares a stopped cluster, so nothing slow may come between its look and delete.
        self._look([i for i, s in self.stored.items() if _may_be_restarted(s.record)])
        self._look(self._stop_again(hurry))

        self._look(self._delete(Phase.RESPAWNERS, Phase.INSTANCES))
        self._look([i for i in self.stored if self._unconfirmed(i)], after=SECOND_LOOK)
        self._look(self._delete(Phase.LEFTOVERS))
        self._change(list(self.stored), self._finish)
        if hops < MAX_HOPS:
            self._queue_next(hops + 1)
        return self.faults

    def _claim_in(self, intent: Intent) -> str | None:
        return intent.ending.attempts.claim if intent.ending else None

    def _allowed(self, intent: Intent) -> bool:
        return safety.may_tear_down(intent, self.control, self.settings) is ALLOWED

    def _claim(self, intent_ids: Sequence[str]) -> None:
        def claim(record: Record) -> None:
            if record.intent.account == self.account and self._allowed(record.intent):
                attempts.claim(record, self.token, self._now(), self.settings)

        self._change(intent_ids, claim)
        for intent_id, stored in list(self.stored.items()):
            intent = stored.record.intent
            # One that may not be deleted still gets one look, to answer its gate.
            to_look_at = attempts.is_due(intent, self._now()) and not intent.ended.looked
            if intent.account != self.account or not (
                self._claim_in(intent) == self.token or to_look_at
            ):
                del self.stored[intent_id]

    def _survey(self) -> None:
        """Look for untagged parts of each cluster, while its instances still show what they are."""
        records = [s.record for s in self.stored.values() if not s.record.intent.ended.gate_open]
        if self.reader and records:
            until = self._share(_FOR_SURVEYS)
            self.surveys = survey(self.services, self.reader, records, self.seen, until)

    def _unsure(self, intent_id: str) -> bool:
        """EC2 shows new instances late, and another service's failed listing holds no gate."""
        seen, strays = self.seen[intent_id], set(ids(self.stored[intent_id].record.strays()))
        empty = strays.issuperset(instances_among(seen.resources))
        return empty or not seen.services.isdisjoint(seen.errors)

    def _unconfirmed(self, intent_id: str) -> bool:
        pending = self.stored[intent_id].record.pending()
        return any(m.id in self.requested and m.state not in DOWN for m in pending)

    def _delete(self, *phases: Phase) -> list[str]:
        """Delete kind by kind, and return the intents that it was tried for."""
        tried: dict[str, None] = {}
        for kind in in_phases(*phases):
            if not any(self._permitted(kind)):
                continue
            self._read_claims_and_controls()
            by_region = self._candidates(kind)
            self._delete_kind(kind, by_region)
            intents = {c.evidence.record.intent.id for each in by_region.values() for c in each}
            tried |= dict.fromkeys(i for i in self.stored if i in intents)
        return list(tried)

    def _permitted(self, kind: Kind) -> Iterator[tuple[Evidence, str]]:
        """Yield the members of this kind for which a permit seems to be within reach."""
        for intent_id, stored in self.stored.items():
            evidence = self._evidence(stored.record, None if intent_id in self.lost else self.token)
            for member in stored.record.pending():
                if member.kind is kind and deleting.is_candidate(evidence, member.id):
                    yield evidence, member.id

    def _candidates(self, kind: Kind) -> dict[str, list[Candidates]]:
        by_region: dict[str, list[Candidates]] = defaultdict(list)
        for evidence, member_id in self._permitted(kind):
            intents = by_region[evidence.seen.resources[member_id].region]
            if not intents or intents[-1].evidence is not evidence:
                intents.append(Candidates(evidence, []))
            intents[-1].ids.append(member_id)
        return by_region

    def _delete_kind(self, kind: Kind, by_region: dict[str, list[Candidates]]) -> None:
        clouds, until = self.services.clouds, self._share(_FOR_DELETING)

        def delete(region: str) -> dict[str, Outcome]:
            reader = clouds.reader(self.account).region(region, until)
            deleter = clouds.deleter(self.account).region(region, until)
            return deleting.delete(driver_of(kind), reader, deleter, by_region[region])

        for region, outcomes in self.services.everywhere(delete, list(by_region), until).items():
            if isinstance(outcomes, Exception):
                tried = (each for candidates in by_region[region] for each in candidates.ids)
                outcomes = dict.fromkeys(tried, DeleteFailed(explain(outcomes)))
            accepted, refused = ids_with(outcomes, Requested), ids_with(outcomes, DeleteFailed)
            tally = f"{len(accepted)} accepted, {len(refused)} refused"
            log.info("%s in %s: %s", kind.name, region, tally)
            self.outcomes |= outcomes
            self.requested = self.requested | accepted

    def _finish(self, record: Record) -> None:
        intent, seen, now = record.intent, self.seen[record.intent.id], self._now()
        recorded = self._absorb(record)
        verdict = safety.may_tear_down(intent, self.control, self.settings)
        if verdict is ALLOWED:
            attempts.finish(self._evidence(record, self.token), self.outcomes, now)
        else:
            intent.ended.attempts.give_back(self.token, now)
            gate.record_look(record, seen, verdict)
        gate.review(record, seen, recorded, self.control, now, self.settings)

    def _queue_next(self, hops: int) -> None:
        """Queue the quick retries. The slow ones are the sweep's."""
        soon, deferred = defaultdict(list), ids_with(self.outcomes, Deferred)
        for intent_id, stored in self.stored.items():
            intent, tries = stored.record.intent, stored.record.intent.ended.attempts
            unfinished = not deferred.isdisjoint(stored.record.members)
            quick = 0 < tries.failures < self.settings.attempts or unfinished
            if quick and tries.due_at and self._allowed(intent):
                soon[math.ceil(tries.due_at - self._now())].append(intent_id)
        for delay, intent_ids in soon.items():
            try:
                self.services.queues.teardown(self.account, intent_ids, delay, hops)
            except Exception as error:
                log.error("a retry waits for the next sweep: %s", explain(error))
                self.faults += 1


def _may_be_restarted(record: Record) -> bool:
    return bool(record.intent.stop) or any(m.halted_at and m.snapshots for m in record.pending())
