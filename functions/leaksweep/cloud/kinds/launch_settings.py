"""What instances are launched with: key pairs, templates, placement groups and security groups.

EC2 would delete a key pair or a template that is in use, so their drivers look for users too.
"""

from collections.abc import Collection, Iterator, Sequence

from leaksweep.cloud.calls import Delete, Json, Read, naming
from leaksweep.cloud.driver import OneCallDriver, TiedDriver, resource
from leaksweep.cloud.kinds import _plans, instance, network
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import ACTIVE, DELETED, DELETING, TERMINATED, Resource
from leaksweep.domain.safety import Permit

_KEY_PAIRS = Read("ec2", "DescribeKeyPairs")
_TEMPLATES = Read("ec2", "DescribeLaunchTemplates")
_PLACEMENT_GROUPS = Read("ec2", "DescribePlacementGroups")
_PLACEMENT_STATES = {"deleting": DELETING, "deleted": DELETED}
_GROUPS = Read("ec2", "DescribeSecurityGroups")
_REVOKES = {
    "IpPermissions": Delete("ec2", "RevokeSecurityGroupIngress"),
    "IpPermissionsEgress": Delete("ec2", "RevokeSecurityGroupEgress"),
}
_PORTS = ("IpProtocol", "FromPort", "ToPort")
_RULE_FILTERS = ("ip-permission.group-id", "egress.ip-permission.group-id")


class KeyPairs(OneCallDriver):
    reads = (_KEY_PAIRS, instance.DESCRIBE, *_plans.READS)
    deletes = (Delete("ec2", "DeleteKeyPair"),)
    id_parameter = "KeyPairId"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for key in region.by_filter(_KEY_PAIRS, "KeyPairs", "key-pair-id", ids):
            born = key.get("CreateTime")
            yield resource(key["KeyPairId"], region, ACTIVE, key, born, name=key["KeyName"])

    def user(self, region: Region, found: Resource) -> str | None:
        return instance.first_with(region, "key-name", found.name) or _plans.user(region, found)


class LaunchTemplates(OneCallDriver):
    reads = (_TEMPLATES, instance.DESCRIBE, *_plans.OWN_READS)
    deletes = (Delete("ec2", "DeleteLaunchTemplate"),)
    id_parameter = "LaunchTemplateId"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for item in region.by_id(_TEMPLATES, "LaunchTemplates", "LaunchTemplateIds", ids):
            born, name = item.get("CreateTime"), item["LaunchTemplateName"]
            yield resource(item["LaunchTemplateId"], region, ACTIVE, item, born, name=name)

    def user(self, region: Region, found: Resource) -> str | None:
        launched = instance.first_with(region, "tag:aws:ec2launchtemplate:id", found.id)
        return launched or _plans.direct_user(region, found)


class PlacementGroups(OneCallDriver):
    reads = (_PLACEMENT_GROUPS, instance.DESCRIBE, *_plans.READS)
    deletes = (Delete("ec2", "DeletePlacementGroup"),)
    id_parameter, by_name = "GroupName", True

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for group in region.by_id(_PLACEMENT_GROUPS, "PlacementGroups", "GroupIds", ids):
            state = _PLACEMENT_STATES.get(group["State"], ACTIVE)
            yield resource(group["GroupId"], region, state, group, name=group["GroupName"])

    def user(self, region: Region, found: Resource) -> str | None:
        placed = instance.first_with(region, "placement-group-name", found.name)
        return placed or _plans.user(region, found)


class SecurityGroups(OneCallDriver, TiedDriver):
    """AWS deletes none that another group's rule names."""

    reads = (_GROUPS, instance.DESCRIBE, network.INTERFACES, *_plans.READS)
    deletes = (Delete("ec2", "DeleteSecurityGroup"), *_REVOKES.values())
    id_parameter = "GroupId"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for group in region.by_filter(_GROUPS, "SecurityGroups", "group-id", ids):
            name = group.get("GroupName", "")
            default = "is its VPC's default group" if name == "default" else None
            yield resource(group["GroupId"], region, ACTIVE, group, untouchable=default, name=name)

    def user(self, region: Region, found: Resource) -> str | None:
        return (
            instance.first_with(region, "instance.group-id", found.id)
            or next(_interfaces(region, found.id), None)
            or _plans.user(region, found)
        )

    def named_by(self, region: Region, found: Resource) -> set[str]:
        return {
            group["GroupId"]
            for name in _RULE_FILTERS
            for group in region.by_filter(_GROUPS, "SecurityGroups", name, [found.id])
        } - {found.id}

    def untie(self, reader: Region, deleter: Region, permit: Permit, *named: Permit) -> None:
        own, others = permit.resource.id, {each.resource.id: each for each in named}
        for group in reader.by_filter(_GROUPS, "SecurityGroups", "group-id", [own]):
            for field, revoke in _REVOKES.items():
                if rules := list(_rules_naming(group.get(field, ()), others)):
                    ids = {pair["GroupId"] for rule in rules for pair in rule["UserIdGroupPairs"]}
                    permits = (others[each] for each in ids)
                    with naming(revoke):
                        deleter.delete(revoke, permit, *permits, GroupId=own, IpPermissions=rules)


def _interfaces(region: Region, group_id: str) -> Iterator[str]:
    """Yield the interfaces in the group, such as a database's or a load balancer's."""
    for item in region.by_filter(network.INTERFACES, "NetworkInterfaces", "group-id", [group_id]):
        # One may still be listed as attached after its instance has terminated.
        holder = item.get("Attachment", {}).get("InstanceId")
        holders = instance.DRIVER.describe(region, [holder]) if holder else ()
        if not any(each.state == TERMINATED for each in holders):
            yield item["NetworkInterfaceId"]


def _rules_naming(rules: Sequence[Json], groups: Collection[str]) -> Iterator[Json]:
    """Yield the parts of the rules that name these groups, without their address ranges."""
    for rule in rules:
        named = (pair.get("GroupId") for pair in rule.get("UserIdGroupPairs", ()))
        if pairs := [{"GroupId": each} for each in named if each in groups]:
            ports = {key: value for key, value in rule.items() if key in _PORTS}
            yield {**ports, "UserIdGroupPairs": pairs}


DRIVERS = {
    "key-pair": KeyPairs(),
    "launch-template": LaunchTemplates(),
    "placement-group": PlacementGroups(),
    "security-group": SecurityGroups(),
}
