"""Security groups. AWS deletes none that another group's rule names."""

from collections.abc import Collection, Iterator, Sequence

from leaksweep.cloud.calls import Delete, Json, Read, naming
from leaksweep.cloud.driver import OneCallDriver, TiedDriver, resource
from leaksweep.cloud.kinds import _plans, instance, network_interface
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import ACTIVE, TERMINATED, Resource
from leaksweep.domain.safety import Permit

DESCRIBE = Read("ec2", "DescribeSecurityGroups")
DELETE = Delete("ec2", "DeleteSecurityGroup")
_REVOKES = {
    "IpPermissions": Delete("ec2", "RevokeSecurityGroupIngress"),
    "IpPermissionsEgress": Delete("ec2", "RevokeSecurityGroupEgress"),
}
_PORTS = ("IpProtocol", "FromPort", "ToPort")
_RULE_FILTERS = ("ip-permission.group-id", "egress.ip-permission.group-id")


class SecurityGroups(OneCallDriver, TiedDriver):
    reads = (DESCRIBE, instance.DESCRIBE, network_interface.DESCRIBE, *_plans.READS)
    deletes = (DELETE, *_REVOKES.values())
    id_parameter = "GroupId"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for group in region.by_filter(DESCRIBE, "SecurityGroups", "group-id", ids):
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
            for group in region.by_filter(DESCRIBE, "SecurityGroups", name, [found.id])
        } - {found.id}

    def untie(self, reader: Region, deleter: Region, permit: Permit, *named: Permit) -> None:
        own, others = permit.resource.id, {each.resource.id: each for each in named}
        for group in reader.by_filter(DESCRIBE, "SecurityGroups", "group-id", [own]):
            for field, revoke in _REVOKES.items():
                if rules := list(_rules_naming(group.get(field, ()), others)):
                    ids = {pair["GroupId"] for rule in rules for pair in rule["UserIdGroupPairs"]}
                    permits = (others[each] for each in ids)
                    with naming(revoke):
                        deleter.delete(revoke, permit, *permits, GroupId=own, IpPermissions=rules)


def _interfaces(region: Region, group_id: str) -> Iterator[str]:
    """Yield the interfaces in the group, such as a database's or a load balancer's."""
    key = "NetworkInterfaces"
    for item in region.by_filter(network_interface.DESCRIBE, key, "group-id", [group_id]):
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


DRIVER = SecurityGroups()
