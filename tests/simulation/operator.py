"""An operator who pauses, restores, approves, retries, abandons and adopts."""

from leaksweep.domain.lifecycle import awaits_approval
from leaksweep.service import launch, operations, queries
from tests.fakes.world import OPERATOR
from tests.simulation import adoption
from tests.simulation.backup import Backup

_ASK_FOR_APPROVAL = ("breaker_tripped", "awaiting_approval")


class Operator:
    def __init__(self, stack, oracle, regions, until):
        self.stack, self.oracle, self.regions, self.until = stack, oracle, regions, until
        self.rng, self.clock, self.journal = stack.rng, stack.clock, stack.journal
        self.busy = True
        self._has_restored = False
        self._has_retried = set()

    def run(self):
        if self.rng.random() < 0.2:
            self._restore()
        actions = (
            *(self._switch_off, self._sweep, self._approve, self._rescue, self._rescue),
            *(self._retry, self._adopt),
        )
        while (pause := self.rng.expovariate(1 / 200)) < self.until - self.clock.now():
            self.clock.sleep(pause)
            self.rng.choice(actions)()
        self.busy = False
        while True:
            self.clock.sleep(2 * self.stack.settings.period)
            self._approve()
            self._retry_what_was_kept()

    def _ask(self, action, *arguments):
        answer = self.stack.ask(lambda: action(self.stack.services, OPERATOR, *arguments))
        if action is not queries.page:
            self.journal.note(f"operator: {action.__name__}", f"{action.__name__} {arguments}")
        return answer

    def _switch_off(self):
        how = self.rng.choice(("pause", "report mode"))
        self.journal.note(f"switched off: {how}", how)
        if how == "report mode":
            self.stack.deploy(mode="report")
        if how == "report mode" or self._ask(operations.pause):
            self.oracle.switched_off()
        self.clock.sleep(self.rng.uniform(10, 400))
        if how == "report mode":
            self.oracle.switching_on(was_paused=False)
            self.stack.deploy(mode="enforce")
        else:
            self._resume()

    def _resume(self):
        self.oracle.switching_on(was_paused=True)
        self.oracle.resumed_at = min(self.oracle.resumed_at, self.clock.now())
        while not self._ask(operations.resume):
            self.clock.sleep(30)

    def _restore(self):
        """Restore a backup that is some minutes old, and perhaps go back to the first table."""
        rng, clock = self.rng, self.clock
        # A backup from before the stack's first sweep cannot be told from a new table.
        while not (self.stack.has_swept and (self.oracle.clusters or clock.now() > self.until)):
            clock.sleep(5)
        clock.sleep(rng.choice((0, 0, rng.uniform(0, 300))))
        backup = Backup(self.stack, self.oracle)
        clock.sleep(rng.choice((0, 30, 100, 200)))
        first_table, self._has_restored = Backup(self.stack, self.oracle), True
        backup.switch_to("restored table")
        clock.sleep(rng.uniform(10, 150))
        self._resume()
        if rng.random() < 0.4:
            clock.sleep(rng.uniform(0, 150))
            first_table.switch_to("earlier table", same_id=True)
            clock.sleep(rng.uniform(10, 500))
            self._resume()

    def _sweep(self):
        self.stack.start_sweep(on_request=True)

    def _approve(self):
        """Look only after a restore, or once an alert has asked for it."""
        counts = self.journal.counts
        if self._has_restored or any(counts[f"events: {kind}"] for kind in _ASK_FOR_APPROVAL):
            page = self._ask(queries.page)
            for record in page.records if page else ():
                if awaits_approval(record.intent):
                    self._decide(record.intent.id)

    def _decide(self, intent_id):
        """A restored table may lack promises, so ask the owner whether the cluster is wanted."""
        cluster = self.oracle.clusters.get(intent_id)
        if not (cluster and cluster.rewound) or self.oracle.is_unwanted(cluster):
            self._ask(operations.approve, intent_id)
            if cluster:
                cluster.heard_at = self.clock.now()
        elif cluster.wanted_until > self.clock.now():
            cluster.ever_held = True
            self._ask(launch.hold, intent_id)

    def _rescue(self):
        events = self.oracle.events
        failed = [c for c in self.oracle.clusters.values() if events[c.id, "teardown_failed"]]
        if not failed:
            return
        cluster = self.rng.choice(failed)
        if self.rng.random() < 0.25:
            cluster.maybe_abandoned = True
            self._ask(operations.abandon, cluster.id)
            return
        for resource in cluster.resources():
            resource.protected = resource.ignores_terminate = False
        self._ask(operations.retry, cluster.id)

    def _retry(self):
        if self.oracle.clusters:
            self._ask(operations.retry, self.rng.choice(list(self.oracle.clusters)))

    def _retry_what_was_kept(self):
        for intent_id in list(self.oracle.clusters):
            if self.oracle.events[intent_id, "kept"] and intent_id not in self._has_retried:
                self._has_retried.add(intent_id)
                self._ask(operations.retry, intent_id)

    def _adopt(self):
        adoption.adopt_one(self.stack, self.oracle, self.rng.choice(self.regions))
