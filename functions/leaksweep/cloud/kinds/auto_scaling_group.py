"""Auto Scaling groups."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Read, chunks, tags_of
from leaksweep.cloud.driver import Driver, resource
from leaksweep.cloud.region import Region
from leaksweep.domain.kinds import group_id
from leaksweep.domain.outcomes import Progress, Requested
from leaksweep.domain.resources import ACTIVE, DELETING, Resource
from leaksweep.domain.safety import Permit

DESCRIBE = Read("autoscaling", "DescribeAutoScalingGroups")
DELETE = Delete("autoscaling", "DeleteAutoScalingGroup")


class Groups(Driver):
    reads = (DESCRIBE,)
    deletes = (DELETE,)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for names in chunks([each.split("/", 2)[2] for each in ids], 50):
            for group in region.items(DESCRIBE, "AutoScalingGroups", AutoScalingGroupNames=names):
                name = group["AutoScalingGroupName"]
                by_eks = "eks:nodegroup-name" in tags_of(group.get("Tags"))
                yield resource(
                    group_id(region.name, name),
                    region,
                    DELETING if "delet" in group.get("Status", "").lower() else ACTIVE,
                    group,
                    group.get("CreatedTime"),
                    "is an EKS managed node group" if by_eks else None,
                    name=name,
                    respawns=True,
                    children=tuple(each["InstanceId"] for each in group.get("Instances", ())),
                )

    def advance(self, region: Region, permit: Permit) -> Progress:
        # The group terminates its own instances, which reaches those that do not bear our tag.
        region.delete(DELETE, permit, AutoScalingGroupName=permit.resource.name, ForceDelete=True)
        return Requested()


DRIVER = Groups()
