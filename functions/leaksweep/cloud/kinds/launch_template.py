"""Launch templates. EC2 would delete one that is in use, so this driver looks for users."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Json, Read
from leaksweep.cloud.driver import Driver, resource
from leaksweep.cloud.kinds import auto_scaling_group, fleet, instance, spot_fleet
from leaksweep.cloud.region import Region
from leaksweep.domain.outcomes import Progress, Requested
from leaksweep.domain.resources import ACTIVE, Resource
from leaksweep.domain.safety import Permit

DESCRIBE = Read("ec2", "DescribeLaunchTemplates")
DELETE = Delete("ec2", "DeleteLaunchTemplate")
_LAUNCHING = ("submitted", "active", "modifying")


class LaunchTemplates(Driver):
    reads = (
        DESCRIBE,
        auto_scaling_group.DESCRIBE,
        fleet.DESCRIBE,
        instance.DESCRIBE,
        spot_fleet.DESCRIBE,
    )
    deletes = (DELETE,)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for item in region.by_id(DESCRIBE, "LaunchTemplates", "LaunchTemplateIds", ids):
            born, name = item.get("CreateTime"), item["LaunchTemplateName"]
            yield resource(item["LaunchTemplateId"], region, ACTIVE, item, born, name=name)

    def user(self, region: Region, found: Resource) -> str | None:
        launched = instance.first_with(region, "tag:aws:ec2launchtemplate:id", found.id)
        users = (name for name, item in _respawners(region) if _refers_to(item, found))
        return launched or next(users, None)

    def advance(self, region: Region, permit: Permit) -> Progress:
        region.delete(DELETE, permit, LaunchTemplateId=permit.resource.id)
        return Requested()


def _respawners(region: Region) -> Iterator[tuple[str, Json]]:
    """Yield whatever may launch from a template later, even if it has no instance now."""
    for item in region.items(auto_scaling_group.DESCRIBE, "AutoScalingGroups"):
        yield item["AutoScalingGroupName"], item
    for item in region.items(fleet.DESCRIBE, "Fleets"):
        if item["FleetState"] in _LAUNCHING:
            yield item["FleetId"], item
    for item in region.items(spot_fleet.DESCRIBE, "SpotFleetRequestConfigs"):
        if item["SpotFleetRequestState"] in _LAUNCHING:
            yield item["SpotFleetRequestId"], item


def _refers_to(value: object, template: Resource) -> bool:
    if isinstance(value, dict):
        named = value.get("LaunchTemplateName") == template.name
        if named or value.get("LaunchTemplateId") == template.id:
            return True
        value = list(value.values())
    return isinstance(value, list) and any(_refers_to(each, template) for each in value)


DRIVER = LaunchTemplates()
