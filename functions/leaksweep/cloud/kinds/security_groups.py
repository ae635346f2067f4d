"""Security groups."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Region
from leaksweep.cloud.kinds.base import Kind, instance_with, resource
from leaksweep.domain.resources import ACTIVE, Resource


class SecurityGroups(Kind):
    name = "security-group"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        call = region.ec2.describe_security_groups
        for group in region.by_filter(call, "SecurityGroups", "group-id", ids):
            default = "is its VPC's default group" if group.get("GroupName") == "default" else ""
            yield resource(group["GroupId"], region, ACTIVE, group, untouchable=default)

    def user(self, region: Region, found: Resource) -> str | None:
        return instance_with(region, "instance.group-id", found.id)

    def delete(self, region: Region, found: Resource) -> None:
        region.ec2.delete_security_group(GroupId=found.id)
