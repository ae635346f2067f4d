"""EKS managed node groups. EKS drains and terminates their nodes."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete
from leaksweep.cloud.driver import Driver, delete_or_wait
from leaksweep.cloud.kinds import _eks, _nodes
from leaksweep.cloud.region import Region
from leaksweep.domain.basics.names import INTENT_TAG
from leaksweep.domain.observe.launchers import GROUP_TAG
from leaksweep.domain.observe.outcomes import Progress
from leaksweep.domain.observe.resources import Resource
from leaksweep.domain.safety import Permit

DELETE = Delete("eks", "DeleteNodegroup")


class NodeGroups(Driver):
    reads = (_eks.NODE_GROUPS.describe_call, *_nodes.READS)
    deletes = (DELETE,)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for item in filter(None, (_eks.NODE_GROUPS.by_arn(region, arn) for arn in ids)):
            groups = item.get("resources", {}).get("autoScalingGroups", ())
            names = [each["name"] for each in groups if INTENT_TAG in (item.get("tags") or {})]
            nodes = _nodes.tagged_with(region, GROUP_TAG, names)
            yield _eks.NODE_GROUPS.resource(
                region,
                item,
                children=tuple(node.id for node in nodes),
                respawns=True,
                # Nodes that bear the tag are members, and have their own prices.
                units=_nodes.running_types(node for node in nodes if node.tag is None) or None,
            )

    def advance(self, region: Region, permit: Permit) -> Progress:
        return delete_or_wait(region, DELETE, permit, **_eks.NODE_GROUPS.names(permit.resource))


DRIVER = NodeGroups()
