"""Placement groups."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Read
from leaksweep.cloud.driver import Driver, resource
from leaksweep.cloud.kinds import _plans, instance
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.outcomes import Progress, Requested
from leaksweep.domain.observe.resources import ACTIVE, DELETED, DELETING, Resource
from leaksweep.domain.safety import Permit

DESCRIBE = Read("ec2", "DescribePlacementGroups")
DELETE = Delete("ec2", "DeletePlacementGroup")
_STATES = {"deleting": DELETING, "deleted": DELETED}


class PlacementGroups(Driver):
    reads = (DESCRIBE, instance.DESCRIBE, *_plans.READS)
    deletes = (DELETE,)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for group in region.by_id(DESCRIBE, "PlacementGroups", "GroupIds", ids):
            state = _STATES.get(group["State"], ACTIVE)
            yield resource(group["GroupId"], region, state, group, name=group["GroupName"])

    def user(self, region: Region, found: Resource) -> str | None:
        placed = instance.first_with(region, "placement-group-name", found.name)
        return placed or _plans.user(region, found)

    def advance(self, region: Region, permit: Permit) -> Progress:
        region.delete(DELETE, permit, GroupName=permit.resource.name)
        return Requested()


DRIVER = PlacementGroups()
