"""The worker's attempt at a stop: claim, look, stop, look again, and record it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from leaksweep.domain import safety
from leaksweep.domain.basics.kinds import EC2, SERVICES, TAGGING
from leaksweep.domain.basics.names import WORKER
from leaksweep.domain.lifecycle import idle_timer, parking
from leaksweep.domain.lifecycle import stop_words as words
from leaksweep.domain.observe.idleness import IdleFinding, Readings
from leaksweep.domain.record import restarts
from leaksweep.domain.record.intent import Intent, Record
from leaksweep.domain.safety import StopPermit
from leaksweep.domain.stops import stop_attempts
from leaksweep.service.basics.context import Services
from leaksweep.service.observe import metrics
from leaksweep.service.teardown.worker import SECOND_LOOK, Worker

_FOR_METRICS = 0.3  # The share of the remaining time.
_FOR_STOPPING = 0.6


class StopAttempt(Worker):
    """One attempt at each of several intents of one account. A sweep sends the next."""

    def __init__(self, services: Services, account: str, deadline: float) -> None:
        super().__init__(services, account, deadline)
        self.readings: dict[str, dict[str, Readings]] = {}

    def run(self, intent_ids: Sequence[str]) -> int:
        """Return the number of faults."""
        self._change(intent_ids, self._claim)
        self._look(self._ours(), first=True)
        self._check_idleness()
        self._look(self._stop(), after=SECOND_LOOK)
        self._change(self._ours(), self._finish)
        for stored in self.stored.values():
            if stored.record.intent.enrolment and not stored.record.intent.live:
                self.services.store.intents.expire_name(stored.record.intent)
        return self.faults

    def _claim_in(self, intent: Intent) -> str | None:
        return intent.stop.attempts.claim if intent.stop and intent.live else None

    def _ours(self) -> list[str]:
        return [i for i, s in self.stored.items() if self._claim_in(s.record.intent) == self.token]

    def _claim(self, record: Record) -> None:
        if record.intent.account == self.account and record.intent.live:
            parking.cancel_if_switched(record, self.control, self._now())
            if safety.is_enforcing(self.control, self.settings) is safety.ALLOWED:
                stop_attempts.claim(record, self.token, self._now(), self.settings)

    def _other_sources(self, intent: Intent) -> set[str]:
        """Compute in another service counts, even if it is of a kind that is only reported."""
        if not intent.parked or intent.enrolment:
            return set() if intent.enrolment else set(SERVICES)
        members = self.stored[intent.id].record.members.values()
        known = {member.kind.source for member in members if member.kind.holds_gate}
        return super()._other_sources(intent) | (known - {EC2, TAGGING})

    def _check_idleness(self) -> None:
        """Read the metrics again. That is slow, so another look at the instances follows."""
        records = [self.stored[each].record for each in self._ours()]
        idle = [r for r in records if not r.intent.parked]
        idle = [r for r in idle if idle_timer.nodes(r, self.seen[r.intent.id])]
        if idle and self.reader:
            until = self._share(_FOR_METRICS)
            self.readings = metrics.read_metrics(self.services, self.reader, idle, self.seen, until)
            self._look(self._ours())
            self._change([i for i in self._ours() if i in self.readings], self._cancel_unless_idle)

    def _finding(self, record: Record) -> IdleFinding | None:
        seen = replace(self.seen[record.intent.id], readings=self.readings.get(record.intent.id))
        return idle_timer.find(record, seen, self._now())

    def _cancel_unless_idle(self, record: Record) -> None:
        finding, intent = self._finding(record), record.intent
        running = idle_timer.nodes(record, self.seen[intent.id])
        if self._claim_in(intent) == self.token and running and finding and not finding.idle:
            if intent.stop and len(running) == len(restarts.instances(record)):
                intent.stop.tried = False  # It stopped nothing, so it must leave no trace.
            parking.cancel(record, self._now(), WORKER, words.NOT_IDLE)
            idle_timer.record_finding(record, finding, self._now(), self.settings)

    def _permits(self) -> dict[str, dict[str, list[StopPermit]]]:
        """Return the permits by region, and in each by intent."""
        permits: dict[str, dict[str, list[StopPermit]]] = defaultdict(lambda: defaultdict(list))
        for intent_id in self._ours():
            record = self.stored[intent_id].record
            evidence = self._evidence(record, None if intent_id in self.lost else self.token)
            finding = self._finding(record)
            for member in restarts.instances(record):
                if isinstance(permit := safety.may_stop(evidence, member.id, finding), StopPermit):
                    permits[permit.resource.region][intent_id].append(permit)
        return permits

    def _stop(self) -> list[str]:
        """Return the intents that a stop was tried for."""
        if not self._permits():
            return []
        self._read_claims_and_controls()
        permits = self._permits()
        self.outcomes |= self._send_stops(permits, self._share(_FOR_STOPPING))
        return list(dict.fromkeys(i for by_intent in permits.values() for i in by_intent))

    def _finish(self, record: Record) -> None:
        if self._claim_in(record.intent) != self.token:
            return
        self._absorb(record)
        evidence = self._evidence(record, self.token)
        stop_attempts.finish(evidence, self.outcomes, self._finding(record), self._now())
        parking.cancel_if_switched(record, self.control, self._now())
