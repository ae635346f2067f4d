"""A fake Amazon MSK, whose clusters take minutes to go."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime

from tests.fakes import HUB, REGION, Aws
from tests.fakes.world import World


@dataclass
class Cluster:
    id: str
    tags: dict
    born: float
    ready_at: float
    gone_at: float = math.inf


class Kafka:
    def __init__(self, clock):
        self.clock, self.clusters, self.delete_takes = clock, {}, 600
        self.shows_deleted = False

    def create(self, tags, creating=0, age=0):
        arn = f"arn:aws:kafka:{REGION}:{HUB}:cluster/events/{len(self.clusters):08}"
        now = self.clock.now()
        self.clusters[arn] = Cluster(arn, tags, now - age, now + creating)
        return self.clusters[arn]

    def alive(self):
        return [each for each in self.clusters.values() if self.clock.now() < each.gone_at]

    def list_clusters_v2(self, NextToken="0"):
        """Give one cluster on each page."""
        start = int(NextToken)
        shown = list(self.clusters.values()) if self.shows_deleted else self.alive()
        more = {"NextToken": str(start + 1)} if start + 1 < len(shown) else {}
        return {"ClusterInfoList": list(map(self._info, shown[start : start + 1])), **more}

    def describe_cluster_v2(self, ClusterArn):
        return {"ClusterInfo": self._info(self.clusters[ClusterArn])}

    def delete_cluster(self, ClusterArn):
        assert self._info(self.clusters[ClusterArn])["State"] == "ACTIVE"
        self.clusters[ClusterArn].gone_at = self.clock.now() + self.delete_takes
        return {}

    def _info(self, cluster):
        state = "CREATING" if self.clock.now() < cluster.ready_at else "ACTIVE"
        if cluster.gone_at != math.inf:
            state = "DELETING" if self.clock.now() < cluster.gone_at else "DELETED"
        return {
            "ClusterArn": cluster.id,
            "State": state,
            "Tags": cluster.tags,
            "CreationTime": datetime.fromtimestamp(cluster.born, UTC),
        }


class AwsWithKafka(Aws):
    def __init__(self):
        super().__init__()
        self.kafka = Kafka(self.clock)

    def _service(self, call):
        return self.kafka if call.service == "kafka" else super()._service(call)


def ended_with_kafka(extra_tags=None, delete=("kafka",), **options):
    """Return a world, and an intent that was just taken down with an instance and a cluster."""
    world = World(AwsWithKafka())
    intent, _ = world.launch(delete=delete)
    cluster = world.aws.kafka.create(world.tags(intent) | (extra_tags or {}), **options)
    world.down(intent)
    world.clock.advance(0.1)
    return world, intent, cluster
