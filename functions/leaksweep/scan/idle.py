"""Judges the idleness of the clusters that a scan found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from leaksweep.cloud import metrics
from leaksweep.cloud.calls import Json
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.idleness import Readings, judge
from leaksweep.domain.observe.resources import Resource
from leaksweep.scan.clusters import Cluster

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


def read(region: Region, nodes: Sequence[Resource], after: float) -> Activity:
    running = [node for node in nodes if node.running]
    return Activity(after, region.clock.now(), metrics.read(region, running, after))


def unread(nodes: Sequence[Resource], after: float, now: float, error: str) -> Activity:
    return Activity(after, now, {node.id: Readings(error=error) for node in nodes if node.running})
