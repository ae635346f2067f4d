"""EMR clusters. EMR replaces a node that is terminated, so only the cluster is ever ended."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from botocore.exceptions import ClientError

from leaksweep.cloud.calls import Delete, Json, Read, code_of, last_part, tags_of
from leaksweep.cloud.driver import Driver, bears_a_tag
from leaksweep.cloud.kinds import instance
from leaksweep.cloud.region import Region
from leaksweep.cloud.sources import ServiceSource, TagsById
from leaksweep.domain.observe.outcomes import Progress, Requested
from leaksweep.domain.observe.resources import ACTIVE, DELETED, DELETING, Resource
from leaksweep.domain.safety import Permit

_PREFIX = "elasticmapreduce"
LIST = Read("emr", "ListClusters", _PREFIX)
DESCRIBE = Read("emr", "DescribeCluster", _PREFIX)
TERMINATE = Delete("emr", "TerminateJobFlows", _PREFIX)
RUNNING = ["STARTING", "BOOTSTRAPPING", "RUNNING", "WAITING"]
_STATES = {"TERMINATING": DELETING, "TERMINATED": DELETED, "TERMINATED_WITH_ERRORS": DELETED}


class EmrClusters(Driver, ServiceSource):
    reads = (LIST, DESCRIBE, *instance.NODE_READS)
    deletes = (TERMINATE,)

    def tags_by_id(self, region: Region, since: float) -> TagsById:
        for each in region.items(LIST, "Clusters", ClusterStates=[*RUNNING, "TERMINATING"]):
            if _born(each) >= since and (item := _cluster(region, each["Id"])):
                yield region.arn(_PREFIX, f"cluster/{each['Id']}"), tags_of(item.get("Tags"))

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for arn in ids:
            if item := _cluster(region, last_part(arn)):
                found = from_item(region, arn, item)
                wanted = bears_a_tag(item) and found.state != DELETED
                yield _with_nodes(region, found) if wanted else found

    def advance(self, region: Region, permit: Permit) -> Progress:
        region.delete(TERMINATE, permit, JobFlowIds=[permit.resource.name])
        return Requested()


def from_item(region: Region, arn: str, item: Json) -> Resource:
    return Resource(
        arn,
        region.name,
        _STATES.get(item["Status"]["State"], ACTIVE),
        tags_of(item.get("Tags")),
        _born(item),
        name=item["Id"],
        respawns=True,
        protected=bool(item.get("TerminationProtected")),
    )


def fee(nodes: Iterable[Resource]) -> dict[str, int]:
    """Return the units of EMR's own fee, which comes on top of the nodes' prices."""
    return {f"emr:{name}": count for name, count in instance.running_types(nodes).items()}


def _cluster(region: Region, cluster_id: str) -> Json | None:
    try:
        cluster: Json = region.read(DESCRIBE, ClusterId=cluster_id)["Cluster"]
    except ClientError as error:
        if code_of(error) == "InvalidRequestException":  # The id is all that the request has.
            return None
        raise
    return cluster


def _born(item: Json) -> float:
    return float(item["Status"]["Timeline"]["CreationDateTime"].timestamp())


def _with_nodes(region: Region, found: Resource) -> Resource:
    """The price is EMR's own fee. The nodes bear the cluster's tags, and have their own prices."""
    nodes = instance.tagged_with(region, found.kind.node_tag, [found.name])
    return replace(found, children=tuple(node.id for node in nodes), units=fee(nodes) or None)


DRIVER = EmrClusters()
