"""What instances really do, and where their metrics fail to show it."""

import math
from collections import defaultdict

from tests.fakes.ec2.instance_types import TYPES
from tests.fakes.metrics import GPU, PERIOD

# Whoever waits longer than this for a point must take it to be missing.
LATENESS = 900
_LEVELS = {
    "NetworkIn": 50e6,
    "NetworkOut": 50e6,
    "EBSReadBytes": 200e6,
    "EBSWriteBytes": 200e6,
    "CPUUtilization": None,  # One busy thread.
}


class Workload:
    def __init__(self, stack, until):
        self.stack, self.until = stack, until
        self.rng, self.clock, self.journal = stack.rng, stack.clock, stack.journal
        self.work = defaultdict(list)  # Instance -> (start, end, metric)
        self.gaps = defaultdict(list)  # Likewise, where None is every metric.
        self.silent = set()  # Instances with a GPU that no agent reports.
        self._left_alone = self.rng.choice((0, 0.5, 1))  # The share with no work and no gap.

    def plan(self, region, node):
        rng, now = self.rng, self.clock.now()
        if rng.random() < self._left_alone:
            return
        if rng.random() < 0.1:
            self.be_busy(region, node, now, math.inf)
        for _ in range(rng.choice((0, 0, 1, 2))):
            start = rng.uniform(now, max(now, self.until))
            self.be_busy(region, node, start, start + rng.choice((30, 300, 1200)))
        gpus = TYPES[node.type].gpus
        if rng.random() < 0.3:
            start = now + rng.uniform(0, 1800)
            length = rng.choice((10, 10, 300, 1800, math.inf))
            metric = rng.choice((None, *_LEVELS, *[GPU] * 3 * bool(gpus)))
            self._lose(region, node, metric, start, start + length)
            if length < PERIOD:  # It comes again and again, so that some fall inside a window.
                for again in range(int(start) + 2 * PERIOD, int(self.until) + 3600, 2 * PERIOD):
                    self._lose(region, node, metric, again, again + length)
        if gpus and rng.random() < 0.2:
            self.journal.note("metrics: GPUs with no agent", f"{node.id} has an unreported GPU")
            self._metrics(region).no_agent(node, [rng.randrange(gpus)])
            self.silent.add(node)

    def _lose(self, region, node, metric, start, end):
        span = _span(self.clock.now(), start, end)
        self.journal.note("metrics: gaps", f"{node.id} lacks {metric} {span}")
        self._metrics(region).gap(node, start, end, metric)
        self.gaps[node].append((start, end, metric))

    def be_busy(self, region, node, start, end):
        """Keep one signal high, and all the others low."""
        rng, has = self.rng, TYPES[node.type]
        if has.gpus and rng.random() < 0.7:
            metric, levels = GPU, {"gpu": {rng.randrange(has.gpus): 95}}
        else:
            metric = rng.choice(list(_LEVELS))
            levels = {metric: _LEVELS[metric] or 100 / has.vcpus}
        span = _span(self.clock.now(), start, end)
        self.journal.note(f"work: {metric}", f"{node.id} is busy by {metric} {span}")
        self._metrics(region).work(node, start, end, **levels)
        self.work[node].append((start, end, metric))

    def _metrics(self, region):
        return self.stack.aws.metrics(region.name, region.account)

    # What the metrics could have shown

    def showed_work(self, node, start, end):
        """Tell whether it worked in this span, in a period that no gap has taken."""
        for since, until, metric in self.work[node]:
            first, last = max(since, start), min(until, end)
            if first >= last:
                continue
            gaps = [(a, b) for a, b, lost in self.gaps[node] if lost in (None, metric)]
            for period in range(int(first // PERIOD) * PERIOD, math.ceil(last), PERIOD):
                if not any(a < period + PERIOD and period < b for a, b in gaps):
                    return True
        return False

    def covered_until(self, node, reached):
        """A gap that no point has followed yet looks like metrics that are late."""
        newest = reached // PERIOD * PERIOD
        trailing = (a for a, b, _ in self.gaps[node] if a < newest + 2 * PERIOD and newest < b)
        return min([reached, *(a // PERIOD * PERIOD for a in trailing)])

    def has_whole_window(self, versions, length, earliest_end, latest_end):
        """Tell whether all ran, with no gap, for `length` up to some time between the two ends.

        `versions` maps each instance to its state at the time.
        """
        if self.silent & versions.keys():
            return False
        gaps = [(a, b) for node in versions for a, b, _ in self.gaps[node]]
        first = max(earliest_end - length, *(int(each.started) for each in versions.values()))
        starts = (first, *(b for _, b in gaps if b > first))
        return any(
            start + length <= latest_end
            and not any(a < start + length and start < b for a, b in gaps)
            for start in starts
        )

    def stays_busy(self, node):
        return any(end == math.inf for _, end, _ in self.work[node])

    def stays_unknown(self, node):
        return node in self.silent or any(end == math.inf for _, end, _ in self.gaps[node])


def _span(now, start, end):
    return f"from +{start - now:.0f} s to +{end - now:.0f} s"
