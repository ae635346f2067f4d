"""Security groups."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Read
from leaksweep.cloud.driver import Driver, resource
from leaksweep.cloud.kinds import instance
from leaksweep.cloud.region import Region
from leaksweep.domain.outcomes import Progress, Requested
from leaksweep.domain.resources import ACTIVE, Resource
from leaksweep.domain.safety import Permit

DESCRIBE = Read("ec2", "DescribeSecurityGroups")
DELETE = Delete("ec2", "DeleteSecurityGroup")


class SecurityGroups(Driver):
    reads = (DESCRIBE, instance.DESCRIBE)
    deletes = (DELETE,)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for group in region.by_filter(DESCRIBE, "SecurityGroups", "group-id", ids):
            default = "is its VPC's default group" if group.get("GroupName") == "default" else None
            yield resource(group["GroupId"], region, ACTIVE, group, untouchable=default)

    def user(self, region: Region, found: Resource) -> str | None:
        return instance.first_with(region, "instance.group-id", found.id)

    def advance(self, region: Region, permit: Permit) -> Progress:
        region.delete(DELETE, permit, GroupId=permit.resource.id)
        return Requested()


DRIVER = SecurityGroups()
