"""Auto Scaling groups."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from leaksweep.cloud import sources
from leaksweep.cloud.calls import Delete, Json, Read, chunks, naming, tags_of
from leaksweep.cloud.driver import Driver, bears_a_tag, resource, with_children
from leaksweep.cloud.kinds import instance
from leaksweep.cloud.region import Region
from leaksweep.domain.basics.kinds import group_id
from leaksweep.domain.observe.launchers import GROUP_TAG, NODE_GROUP_TAG
from leaksweep.domain.observe.outcomes import Progress, Requested
from leaksweep.domain.observe.resources import ACTIVE, DELETING, Resource
from leaksweep.domain.safety import Permit

DESCRIBE = Read("autoscaling", "DescribeAutoScalingGroups")
DESCRIBE_WARM_POOL = Read("autoscaling", "DescribeWarmPool")
DELETE = Delete("autoscaling", "DeleteAutoScalingGroup")


class Groups(Driver):
    reads = (DESCRIBE, DESCRIBE_WARM_POOL, *instance.NODE_READS)
    deletes = (DELETE,)

    def describe_whole(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        return self.describe(region, ids, whole=True)

    def describe(
        self, region: Region, ids: Sequence[str], whole: bool = False
    ) -> Iterator[Resource]:
        for names in chunks([each.split("/", 2)[2] for each in ids], 50):
            groups = list(region.items(DESCRIBE, "AutoScalingGroups", AutoScalingGroupNames=names))
            unlisted = _unlisted(region, [each for each in groups if _may_be_deleted(each, whole)])
            for group in groups:
                name = group["AutoScalingGroupName"]
                by_eks = NODE_GROUP_TAG in tags_of(group.get("Tags"))
                found = resource(
                    group_id(region.name, name),
                    region,
                    DELETING if _is_deleting(group) else ACTIVE,
                    group,
                    group.get("CreatedTime"),
                    "is an EKS managed node group" if by_eks else None,
                    name=name,
                    respawns=True,
                    # Both levels refuse a forced delete, and that is the only one we send.
                    protected=group.get("DeletionProtection", "none") != "none",
                )
                children = partial(_children, region, group, unlisted[name], whole)
                yield with_children(found, children)

    def advance(self, region: Region, permit: Permit) -> Progress:
        # The group terminates its own instances, which reaches those that do not bear our tag.
        region.delete(DELETE, permit, AutoScalingGroupName=permit.resource.name, ForceDelete=True)
        return Requested()


def staying(region: Region) -> list[Json]:
    """Return every group of the region that is not being deleted."""
    groups = region.items(DESCRIBE, "AutoScalingGroups", MaxRecords=100)
    return [group for group in groups if not _is_deleting(group)]


def _is_deleting(group: Json) -> bool:
    return "delet" in group.get("Status", "").lower()


def _may_be_deleted(group: Json, whole: bool) -> bool:
    return (whole or bears_a_tag(group)) and not _is_deleting(group)


def _listed(group: Json) -> list[str]:
    return [each["InstanceId"] for each in group.get("Instances", ())]


def _unlisted(region: Region, groups: Sequence[Json]) -> dict[str, list[str]]:
    """Return the instances that name each group, though the group does not name them."""
    listed = {each for group in groups for each in _listed(group)}
    wanted = [group["AutoScalingGroupName"] for group in groups]
    tagged = sources.instances_with(region, GROUP_TAG, wanted)
    names = {each: name for name, each in tagged if each not in listed}
    unlisted = defaultdict(list)
    for found in instance.matching(region, "instance-id", list(names)):
        unlisted[names[found.id]].append(found.id)
    return unlisted


def _children(region: Region, group: Json, unlisted: Sequence[str], whole: bool) -> Iterator[str]:
    """Yield all that a forced delete terminates. A group's own list leaves out its warm pool."""
    yield from (*_listed(group), *unlisted)
    has_pool = group.get("WarmPoolConfiguration") or group.get("WarmPoolSize")
    if has_pool and _may_be_deleted(group, whole):
        name = group["AutoScalingGroupName"]
        with naming(DESCRIBE_WARM_POOL):
            pool = region.items(DESCRIBE_WARM_POOL, "Instances", AutoScalingGroupName=name)
            yield from (each["InstanceId"] for each in pool)


DRIVER = Groups()
