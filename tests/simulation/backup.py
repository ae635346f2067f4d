"""A copy of the table, with what it was known to hold when it was taken."""

import math
from copy import deepcopy

from tests.simulation.promises import wanted_until


class Backup:
    def __init__(self, stack, oracle):
        self.stack, self.oracle = stack, oracle
        self._items = stack.aws.table.items()
        self._spans = [(start, min(end, stack.clock.now())) for start, end in oracle.table]
        self._recorded = {c.id: deepcopy(c.recorded) for c in oracle.clusters.values()}

    def switch_to(self, what, same_id=False):
        """Point the stack at it. Callers still rely on all that they were told."""
        stack, oracle = self.stack, self.oracle
        stack.journal.note(f"switched off: {what}", what)
        oracle.inbox.salvage(stack.aws.table.items())
        stack.switch_table(self._items, same_id)
        oracle.switched_off("pause")
        oracle.table, oracle.resumed_at = (*self._spans, (stack.clock.now(), math.inf)), math.inf
        oracle.accepted_at = math.inf
        keys = {item["pk"]["S"] for item in self._items}
        for cluster in oracle.enrolled.values():
            cluster.rewound = True
        for cluster in oracle.clusters.values():
            cluster.recorded = deepcopy(self._recorded.get(cluster.id, cluster.at_opening))
            cluster.rewound, cluster.lost = True, cluster.id not in keys
            if cluster.lost:
                stack.journal.tally("restores: records lost")
            elif wanted_until(oracle.promises(cluster)) < oracle.wanted_until(cluster):
                stack.journal.tally("restores: promises lost")
