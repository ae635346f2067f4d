"""An operator who pauses, approves, retries and abandons."""

import math

from leaksweep.domain.lifecycle import awaits_approval
from leaksweep.service import operations, queries
from tests.fakes.world import OPERATOR


class Operator:
    def __init__(self, stack, oracle, until):
        self.stack, self.oracle, self.until = stack, oracle, until
        self.rng, self.clock, self.journal = stack.rng, stack.clock, stack.journal

    def run(self):
        actions = (self._switch_off, self._sweep, self._approve, self._rescue, self._rescue)
        while (pause := self.rng.expovariate(1 / 300)) < self.until - self.clock.now():
            self.clock.sleep(pause)
            self.rng.choice(actions)()
        while True:
            self.clock.sleep(2 * self.stack.settings.period)
            self._approve()

    def _ask(self, action, *arguments):
        answer = self.stack.ask(lambda: action(self.stack.services, OPERATOR, *arguments))
        if action is not queries.page:
            self.journal.note(f"operator: {action.__name__}", f"{action.__name__} {arguments}")
        return answer

    def _switch_off(self):
        stack, how = self.stack, self.rng.choice(("pause", "report mode", "restored table"))
        self.journal.note(f"switched off: {how}", how)
        if how == "report mode":
            stack.deploy(mode="report")
        elif how == "restored table":
            stack.aws.table.restore()
        # A table that no sweep has seen yet cannot be told from its copy.
        noticed = how != "restored table" or stack.journal.counts["events: suspect"]
        if noticed and (how != "pause" or self._ask(operations.pause)):
            self.oracle.forbidden_since = self.clock.now()
        self.clock.sleep(self.rng.uniform(10, 400))
        self.oracle.forbidden_since = math.inf
        if how == "report mode":
            stack.deploy(mode="enforce")
        while how != "report mode" and not self._ask(operations.resume):
            self.clock.sleep(30)

    def _sweep(self):
        self.stack.start_sweep(self.stack.sweep_on_request)

    def _approve(self):
        """Approve only once an alert has asked for it."""
        counts = self.journal.counts
        asked = ("breaker_tripped", "awaiting_approval", "table_restored")
        if any(counts[f"events: {kind}"] for kind in asked):
            page = self._ask(queries.page)
            for record in page.records if page else ():
                if awaits_approval(record.intent):
                    self._ask(operations.approve, record.intent.id)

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
