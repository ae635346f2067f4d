"""EKS clusters. One goes after its node groups and Fargate profiles, which have their own rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from leaksweep.cloud.calls import Delete, Json, Read, last_part, naming, unless_missing
from leaksweep.cloud.driver import Driver, delete_or_wait
from leaksweep.cloud.kinds import _eks, _nodes, hyperpod_cluster
from leaksweep.cloud.region import Region
from leaksweep.cloud.sources import ServiceSource, TagsById
from leaksweep.domain.observe.launchers import NODE_GROUP_TAG
from leaksweep.domain.observe.outcomes import DeleteFailed, Progress, Working
from leaksweep.domain.observe.resources import ACTIVE, EMPTY, Resource, has_compute
from leaksweep.domain.record.node_managers import EKS_NODE_TAG
from leaksweep.domain.safety import Permit

LIST = Read("eks", "ListClusters")
DESCRIBE = Read("eks", "DescribeCluster")
CAPABILITIES = Read("eks", "ListCapabilities")
DELETE = Delete("eks", "DeleteCluster")
_PARTS = (_eks.NODE_GROUPS, _eks.PROFILES)


class EksClusters(Driver, ServiceSource):
    """As a source, it lists the parts of every cluster too, since a shared one may have ours."""

    reads = (
        *(LIST, DESCRIBE, CAPABILITIES, *_nodes.READS, *hyperpod_cluster.READS),
        *(call for each in _PARTS for call in each.reads),
    )
    deletes = (DELETE,)

    def tags_by_id(self, region: Region, since: float) -> TagsById:
        names = [str(name) for name in region.items(LIST, "clusters")]
        for item in filter(None, (named(region, name) for name in names)):
            yield item["arn"], item.get("tags") or {}
        yield from ((part.id, part.tags) for name in names for part in _parts(region, name))

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for arn in ids:
            if item := named(region, last_part(arn)):
                found = from_item(region, arn, item)
                automatic = item.get("computeConfig", {}).get("enabled", False)
                yield _with_relatives(region, found, automatic) if found.tag else found

    def advance(self, region: Region, permit: Permit) -> Progress:
        if part := next(_parts(region, permit.resource.name), None):
            return Working(f"it waits for its {part.kind.name} {part.name} to go")
        progress = delete_or_wait(region, DELETE, permit, name=permit.resource.name)
        if isinstance(progress, Working) and not permit.resource.busy:
            return _blocked(region, permit.resource.name) or progress
        return progress


def _blocked(region: Region, name: str) -> DeleteFailed | None:
    """A capability, such as Argo CD, never goes by itself, and EKS refuses the delete meanwhile."""
    with naming(CAPABILITIES):
        listed = list(region.items(CAPABILITIES, "capabilities", clusterName=name))
    staying = [each["capabilityName"] for each in listed if each["status"] != "DELETING"]
    command = f"aws eks delete-capability --region {region.name} --cluster-name {name}"
    commands = " && ".join(f"{command} --capability-name {each}" for each in staying)
    return DeleteFailed(f"its EKS capabilities must go first. Run: {commands}") if staying else None


def from_item(region: Region, arn: str, item: Json) -> Resource:
    protected = bool(item.get("deletionProtection"))
    return _eks.resource(
        region, arn, item, name=item["name"], protected=protected, units={"eks-cluster:": 1}
    )


def named(region: Region, name: str) -> Json | None:
    reply = unless_missing(region.read, DESCRIBE, name=name)
    return reply["cluster"] if reply else None


def _parts(region: Region, name: str) -> Iterator[Resource]:
    return (p.resource(region, item) for p in _PARTS for item in p.of_cluster(region, name))


def _with_relatives(region: Region, found: Resource, automatic: bool) -> Resource:
    """Its children are the nodes outside its node groups that somebody has tagged or kept.

    A controller would replace those until the cluster goes. Auto Mode ends its own nodes.
    """
    parts = list(_parts(region, found.name))
    children = tuple(
        node.id
        for node in _nodes.tagged_with(region, EKS_NODE_TAG, [found.name])
        if node.keep or (node.tag and not node.untouchable and not _is_in_a_group(node))
    )
    idle = not automatic and not any(has_compute(part.kind, part.state) for part in parts)
    return replace(
        found,
        state=EMPTY if idle and found.state == ACTIVE else found.state,
        parts=tuple(part.id for part in parts),
        children=children,
        respawns=True,
        needed_by=_hyperpods(region, found.id),
    )


def _hyperpods(region: Region, arn: str) -> tuple[str, ...] | None:
    """If SageMaker cannot be read, the cluster can still be reported. It is only not deleted."""
    try:
        return tuple(pod for pod, eks in region.recent(hyperpod_cluster.on_eks) if eks == arn)
    except Exception:
        return None


def _is_in_a_group(node: Resource) -> bool:
    return NODE_GROUP_TAG in node.tags


DRIVER = EksClusters()
