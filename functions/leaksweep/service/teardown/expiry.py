"""The worker's attempt at deleting the snapshots whose time is over."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import explain
from leaksweep.cloud.kinds import snapshot
from leaksweep.cloud.region import Region
from leaksweep.domain import safety
from leaksweep.domain.observe.observations import Observation
from leaksweep.domain.observe.outcomes import DeleteFailed, Requested
from leaksweep.domain.observe.resources import Resource
from leaksweep.domain.record.intent import Intent, Record
from leaksweep.domain.safety import Permit
from leaksweep.domain.teardown import undo
from leaksweep.service.teardown.keeping import WRITES, Job, SnapshotWorker
from leaksweep.service.teardown.worker import SECOND_LOOK

_FOR_DELETING = 0.6  # The share of the remaining time.


class ExpiryAttempt(SnapshotWorker):
    """One attempt at each of several intents of one account. A sweep sends the next."""

    def run(self, intent_ids: Sequence[str]) -> int:
        """Return the number of faults."""
        self._change(intent_ids, self._claim)
        self.stored = {
            i: s for i, s in self.stored.items() if self._claim_in(s.record.intent) == self.token
        }
        self.seen = {each: Observation(self._now(), all_kinds=False) for each in self.stored}
        regions = {i: set(s.record.intent.undoing.regions) for i, s in self.stored.items()}
        listed = self._list(_images_and_snapshots, regions)
        jobs = [(intent_id, each) for intent_id, (found, _) in listed.items() for each in found]
        due = self._permits(jobs)
        jobs = [job for job in jobs if job[1].id in due]
        for wave in self._waves(jobs, WRITES, self._share(_FOR_DELETING)):
            self._read_claims_and_controls()
            self._delete(self._permits(wave))
        if jobs:
            self.services.clock.sleep(SECOND_LOOK)
            listed = self._list(_images_and_snapshots, regions)

        def finish(record: Record) -> None:
            evidence, (left, unread) = self._evidence(record, self.token), listed[record.intent.id]
            undo.finish_expiry(evidence, left, unread, self.outcomes, self._now())

        self._change(list(self.stored), finish)
        return self.faults

    def _claim_in(self, intent: Intent) -> str | None:
        return intent.undo.attempts.claim if intent.undo else None

    def _claim(self, record: Record) -> None:
        intent, now = record.intent, self._now()
        enforcing = safety.is_enforcing(self.control, self.settings) is safety.ALLOWED
        if enforcing and intent.account == self.account and undo.expiry_is_due(intent, now):
            intent.undoing.attempts.take(self.token, now)

    def _permits(self, jobs: Sequence[Job]) -> dict[str, Permit]:
        judged, now = self._judged(dict(jobs)), self._now()
        verdicts = (safety.may_expire(judged[intent_id], found, now) for intent_id, found in jobs)
        return {each.resource.id: each for each in verdicts if isinstance(each, Permit)}

    def _delete(self, permits: dict[str, Permit]) -> None:
        """Images go first, since each holds a snapshot."""
        for prefix in ("ami-", "snap-"):
            found = [permit.resource for each, permit in permits.items() if each.startswith(prefix)]
            results = self._side_by_side(lambda at, each: snapshot.delete(at, permits[each]), found)
            for each, error in results.items():
                self.outcomes[each] = DeleteFailed(explain(error)) if error else Requested()


def _images_and_snapshots(region: Region, intent_ids: Sequence[str]) -> Iterator[Resource]:
    yield from snapshot.images_for(region, intent_ids)
    yield from snapshot.kept_for(region, intent_ids)
