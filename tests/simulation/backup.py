"""A copy of the table, with the promises that had been made when it was taken."""

import math
from copy import deepcopy


class Backup:
    def __init__(self, stack, oracle):
        self.stack, self.oracle = stack, oracle
        self._items = stack.aws.table.items()
        self._promises = {c.id: deepcopy(c.surviving) for c in oracle.clusters.values()}

    def switch_to(self, what, same_id=False):
        """Point the stack at it. Callers still rely on all that they were told."""
        self.stack.journal.note(f"switched off: {what}", what)
        self.stack.switch_table(self._items, same_id)
        self.oracle.switched_off()
        self.oracle.resumed_at = math.inf
        keys = {item["pk"]["S"] for item in self._items}
        for cluster in self.oracle.clusters.values():
            surviving = deepcopy(self._promises.get(cluster.id, cluster.at_opening))
            cluster.rewound, cluster.lost = True, cluster.id not in keys
            if cluster.lost:
                self.stack.journal.tally("restores: records lost")
            elif surviving.wanted_until < cluster.wanted_until:
                self.stack.journal.tally("restores: promises lost")
            # What a caller has given back since then stays given back.
            surviving.held &= cluster.told.held
            surviving.relaunch_until = min(surviving.relaunch_until, cluster.told.relaunch_until)
            cluster.surviving = surviving
