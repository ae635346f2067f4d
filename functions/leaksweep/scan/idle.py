"""Judges the idleness of the clusters that a scan found."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from leaksweep.cloud import metrics
from leaksweep.cloud.calls import Clients, Json, explain
from leaksweep.cloud.clock import Clock
from leaksweep.cloud.parallel import in_threads
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.idleness import Readings, judge
from leaksweep.scan.clusters import Cluster
from leaksweep.scan.inventory import Inventory

_PATIENCE = 300
_THREADS = 40
_STOPPED = "Every instance is stopped, so there is nothing to measure."


@dataclass(frozen=True)
class Activity:
    """The metrics of one region's running instances."""

    after: float
    read_at: float
    readings: Mapping[str, Readings]

    @property
    def error(self) -> str | None:
        return next((each.error for each in self.readings.values() if each.error), None)

    def view(self, cluster: Cluster) -> Json:
        running = [node for node in cluster.nodes if node.running]
        finding = judge(running, self.readings, self.after, self.read_at)
        return {"idle": finding.idle, "idle_evidence": finding.evidence if running else _STOPPED}


def read(
    clients: Clients, clock: Clock, found: Mapping[str, Inventory], after: float
) -> dict[str, Activity]:
    """Metrics have a time limit of their own, so that slow ones cannot hide the instances."""
    now = clock.now()
    running = {name: [n for n in each.nodes if n.running] for name, each in found.items()}

    def measure(name: str) -> Activity:
        region = Region(name, clients, None, clock, now + _PATIENCE)
        return Activity(after, clock.now(), metrics.read(region, running[name], after))

    def unread(name: str, error: Exception) -> Activity:
        return Activity(after, now, {n.id: Readings(error=explain(error)) for n in running[name]})

    results = in_threads([partial(measure, name) for name in found], _THREADS, _PATIENCE)
    return {
        name: unread(name, each) if isinstance(each, Exception) else each
        for name, each in zip(found, results, strict=True)
    }
