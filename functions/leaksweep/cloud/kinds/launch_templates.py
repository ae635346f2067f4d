"""Launch templates. EC2 deletes one that is in use, so we check first."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Json, Region
from leaksweep.cloud.kinds.base import Kind, instance_with, resource
from leaksweep.domain.resources import ACTIVE, Resource

_LAUNCHING = ("submitted", "active", "modifying")


class LaunchTemplates(Kind):
    name = "launch-template"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        call = region.ec2.describe_launch_templates
        for item in region.by_id(call, "LaunchTemplates", "LaunchTemplateIds", ids):
            born, name = item.get("CreateTime"), item["LaunchTemplateName"]
            yield resource(item["LaunchTemplateId"], region, ACTIVE, item, born, name=name)

    def user(self, region: Region, found: Resource) -> str | None:
        users = (name for name, item in _launchers(region) if _refers_to(item, found))
        return instance_with(region, "tag:aws:ec2launchtemplate:id", found.id) or next(users, None)

    def delete(self, region: Region, found: Resource) -> None:
        region.ec2.delete_launch_template(LaunchTemplateId=found.id)


def _launchers(region: Region) -> Iterator[tuple[str, Json]]:
    """Yield whatever may launch from a template later, even if it has no instance now."""
    for group in region.pages(region.autoscaling.describe_auto_scaling_groups, "AutoScalingGroups"):
        yield group["AutoScalingGroupName"], group
    for fleet in region.pages(region.ec2.describe_fleets, "Fleets"):
        if fleet["FleetState"] in _LAUNCHING:
            yield fleet["FleetId"], fleet
    for fleet in region.pages(region.ec2.describe_spot_fleet_requests, "SpotFleetRequestConfigs"):
        if fleet["SpotFleetRequestState"] in _LAUNCHING:
            yield fleet["SpotFleetRequestId"], fleet


def _refers_to(value: object, template: Resource) -> bool:
    if isinstance(value, dict):
        named = value.get("LaunchTemplateName") == template.name
        if named or value.get("LaunchTemplateId") == template.id:
            return True
        value = list(value.values())
    return isinstance(value, list) and any(_refers_to(each, template) for each in value)
