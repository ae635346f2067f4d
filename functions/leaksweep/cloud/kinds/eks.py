"""EKS clusters, which go after their managed node groups and Fargate profiles.

Every call takes names, and each ARN holds them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from leaksweep.cloud.calls import Delete, Json, Read, last_part, naming, unless_missing
from leaksweep.cloud.driver import Driver, delete_or_wait
from leaksweep.cloud.kinds import instance, sagemaker
from leaksweep.cloud.region import Region
from leaksweep.cloud.sources import ServiceSource, TagsById
from leaksweep.domain.basics.names import INTENT_TAG
from leaksweep.domain.observe.launchers import GROUP_TAG, NODE_GROUP_TAG
from leaksweep.domain.observe.outcomes import DeleteFailed, Progress, Working
from leaksweep.domain.observe.resources import (
    ACTIVE,
    DELETE_FAILED,
    DELETING,
    EMPTY,
    Resource,
    has_compute,
)
from leaksweep.domain.record.node_managers import EKS_NODE_TAG
from leaksweep.domain.safety import Permit

LIST = Read("eks", "ListClusters")
DESCRIBE = Read("eks", "DescribeCluster")
CAPABILITIES = Read("eks", "ListCapabilities")
_STATES = {"DELETING": DELETING, "DELETE_FAILED": DELETE_FAILED}
_BUSY = {"CREATING": "it is still being created", "UPDATING": "it is being updated"}


class Parts(Driver):
    """The driver of a cluster's node groups, or of its Fargate profiles."""

    list_call: Read
    list_key: str
    describe_call: Read
    noun: str  # What the reply's key and the fields for its name and ARN begin with.

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for arn in ids:
            item = self._named(region, *arn.split("/")[1:3])
            if item and item[f"{self.noun}Arn"] == arn:  # A later namesake has another ARN.
                yield self.resource(region, item, **self.facts(region, item))

    def facts(self, region: Region, item: Json) -> Json:
        """Return those that take further calls."""
        return {}

    def advance(self, region: Region, permit: Permit) -> Progress:
        part = permit.resource
        names = {"clusterName": part.id.split("/")[1], f"{self.noun}Name": part.name}
        return delete_or_wait(region, self.deletes[0], permit, **names)

    def of_cluster(self, region: Region, cluster: str) -> Iterator[Json]:
        listed = region.items(self.list_call, self.list_key, clusterName=cluster)
        for name in unless_missing(lambda: list(map(str, listed))) or ():
            if item := self._named(region, cluster, name):
                yield item

    def resource(self, region: Region, item: Json, **facts: Any) -> Resource:
        arn = item[f"{self.noun}Arn"]
        cluster = f"{arn.rpartition(':')[0]}:cluster/{item['clusterName']}"
        return _resource(region, arn, item, name=item[f"{self.noun}Name"], part_of=cluster, **facts)

    def _named(self, region: Region, cluster: str, name: str) -> Json | None:
        names = {"clusterName": cluster, f"{self.noun}Name": name}
        reply = unless_missing(region.read, self.describe_call, **names)
        return reply[self.noun] if reply else None


class NodeGroups(Parts):
    """EKS drains and terminates their nodes."""

    list_call, list_key = Read("eks", "ListNodegroups"), "nodegroups"
    describe_call, noun = Read("eks", "DescribeNodegroup"), "nodegroup"
    reads = (describe_call, *instance.NODE_READS)
    deletes = (Delete("eks", "DeleteNodegroup"),)

    def facts(self, region: Region, item: Json) -> Json:
        groups = item.get("resources", {}).get("autoScalingGroups", ())
        names = [each["name"] for each in groups if INTENT_TAG in (item.get("tags") or {})]
        nodes = instance.tagged_with(region, GROUP_TAG, names)
        # Nodes that bear the tag are members, and have their own prices.
        units = instance.running_types(node for node in nodes if node.tag is None) or None
        return {"children": tuple(node.id for node in nodes), "respawns": True, "units": units}


class FargateProfiles(Parts):
    """A cluster deletes one at a time, and refuses the others meanwhile."""

    list_call, list_key = Read("eks", "ListFargateProfiles"), "fargateProfileNames"
    describe_call, noun = Read("eks", "DescribeFargateProfile"), "fargateProfile"
    reads = (describe_call,)
    deletes = (Delete("eks", "DeleteFargateProfile"),)


_PARTS = NODE_GROUPS, PROFILES = NodeGroups(), FargateProfiles()


class EksClusters(Driver, ServiceSource):
    """As a source, it lists the parts of every cluster too, since a shared one may have ours."""

    reads = (
        *(LIST, DESCRIBE, CAPABILITIES, *instance.NODE_READS, *sagemaker.HYPERPOD_READS),
        *(call for each in _PARTS for call in (each.list_call, each.describe_call)),
    )
    deletes = (Delete("eks", "DeleteCluster"),)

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
        progress = delete_or_wait(region, self.deletes[0], permit, name=permit.resource.name)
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
    return _resource(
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
        for node in instance.tagged_with(region, EKS_NODE_TAG, [found.name])
        if node.keep or (node.tag and not node.untouchable and NODE_GROUP_TAG not in node.tags)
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
        return tuple(pod for pod, eks in region.recent(sagemaker.hyperpods_on_eks) if eks == arn)
    except Exception:
        return None


def _resource(region: Region, arn: str, item: Json, **facts: Any) -> Resource:
    return Resource(
        arn,
        region.name,
        _STATES.get(item["status"], ACTIVE),
        item.get("tags") or {},
        item["createdAt"].timestamp(),
        busy=_BUSY.get(item["status"], ""),
        **facts,
    )


DRIVERS = {
    "eks-cluster": EksClusters(),
    "eks-node-group": NODE_GROUPS,
    "eks-fargate-profile": PROFILES,
}
