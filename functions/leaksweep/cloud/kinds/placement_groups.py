"""Placement groups."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Region
from leaksweep.cloud.kinds.base import Kind, resource
from leaksweep.domain.resources import ACTIVE, DELETED, DELETING, Resource

_STATES = {"deleting": DELETING, "deleted": DELETED}


class PlacementGroups(Kind):
    name = "placement-group"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        call = region.ec2.describe_placement_groups
        for group in region.by_id(call, "PlacementGroups", "GroupIds", ids):
            state = _STATES.get(group["State"], ACTIVE)
            yield resource(group["GroupId"], region, state, group, name=group["GroupName"])

    def delete(self, region: Region, found: Resource) -> None:
        region.ec2.delete_placement_group(GroupName=found.name)
