"""Auto Scaling groups."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Region, chunks, tags_of
from leaksweep.cloud.kinds.base import Kind, resource
from leaksweep.domain.resources import ACTIVE, DELETING, GROUP, Resource, group_id


class Groups(Kind):
    name = GROUP

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        call = region.autoscaling.describe_auto_scaling_groups
        for names in chunks([each.split("/", 2)[2] for each in ids], 50):
            for group in region.pages(call, "AutoScalingGroups", AutoScalingGroupNames=names):
                name = group["AutoScalingGroupName"]
                by_eks = "eks:nodegroup-name" in tags_of(group.get("Tags"))
                yield resource(
                    group_id(region.name, name),
                    region,
                    DELETING if "delet" in group.get("Status", "").lower() else ACTIVE,
                    group,
                    group.get("CreatedTime"),
                    "is an EKS managed node group" if by_eks else "",
                    name=name,
                    respawns=True,
                    children=tuple(each["InstanceId"] for each in group.get("Instances", ())),
                )

    def delete(self, region: Region, found: Resource) -> None:
        # The group terminates its own instances, which reaches those that do not bear our tag.
        region.autoscaling.delete_auto_scaling_group(
            AutoScalingGroupName=found.name, ForceDelete=True
        )
