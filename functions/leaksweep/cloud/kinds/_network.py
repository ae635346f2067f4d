"""Who would lose their way out if a NAT gateway or an endpoint went."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from leaksweep.cloud.calls import FILTER_VALUES, Json, Read, chunks, filters
from leaksweep.cloud.kinds import instance, network_interface
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import DOWN

NAT_GATEWAYS = Read("ec2", "DescribeNatGateways")
ENDPOINTS = Read("ec2", "DescribeVpcEndpoints")
_ROUTE_TABLES = Read("ec2", "DescribeRouteTables")
READS = (NAT_GATEWAYS, ENDPOINTS, _ROUTE_TABLES, network_interface.DESCRIBE, instance.DESCRIBE)


def nat_gateways(region: Region, name: str, values: Sequence[str]) -> Iterator[Json]:
    for chunk in chunks(values, FILTER_VALUES):  # This call spells its parameter differently.
        yield from region.items(NAT_GATEWAYS, "NatGateways", Filter=filters({name: chunk}))


def routes_to(table: Json, target: str) -> bool:
    targets = (route.get(key) for route in table["Routes"] for key in ("NatGatewayId", "GatewayId"))
    return target in targets


def user(region: Region, vpc: str, own_id: str, depends: Callable[[Json], bool]) -> str | None:
    """Name an instance or interface in a subnet whose route table `depends` on the resource."""
    tables = list(region.by_filter(_ROUTE_TABLES, "RouteTables", "vpc-id", [vpc]))
    if not tables:
        raise LookupError(f"EC2 shows no route table in {vpc}, though every VPC has one")
    if not any(map(depends, tables)):
        return None
    needs = {}  # By subnet, and under None for those that use the main table.
    for table in tables:
        for each in table.get("Associations", ()):
            if each.get("GatewayId") and routes_to(table, own_id):
                return str(each["GatewayId"])  # All that comes in there passes through it.
            if each.get("SubnetId") or each.get("Main"):
                needs[each.get("SubnetId") or None] = depends(table)
    interfaces = region.by_filter(network_interface.DESCRIBE, "NetworkInterfaces", "vpc-id", [vpc])
    users = [item for item in interfaces if needs.get(item["SubnetId"], needs.get(None, True))]
    return first_survivor(region, _without_passive(region, vpc, own_id, users))


def _without_passive(region: Region, vpc: str, own_id: str, users: list[Json]) -> list[Json]:
    """Read twice, since one empty read would make a user of a gateway's own interface."""
    for _ in range(2):
        if any(not item.get("Attachment", {}).get("InstanceId") for item in users):
            passive = set(passive_interfaces(region, vpc, own_id))
            users = [item for item in users if item["NetworkInterfaceId"] not in passive]
    return users


def first_survivor(region: Region, interfaces: Iterable[Json]) -> str | None:
    """Name an interface, or its instance. One may still be listed after that has terminated."""
    for item in interfaces:
        holder = item.get("Attachment", {}).get("InstanceId")
        holders = instance.DRIVER.describe(region, [holder]) if holder else ()
        if not any(each.state in DOWN for each in holders):
            return str(holder or item["NetworkInterfaceId"])
    return None


def passive_interfaces(region: Region, vpc: str, own_id: str) -> Iterator[str]:
    """Endpoints and public NAT gateways need neither kind. A private one may send on to another."""
    for endpoint in region.by_filter(ENDPOINTS, "VpcEndpoints", "vpc-id", [vpc]):
        yield from endpoint.get("NetworkInterfaceIds", ())
    for gateway in nat_gateways(region, "vpc-id", [vpc]):
        forwards = gateway.get("ConnectivityType") == "private" and gateway["State"] == "available"
        if gateway["NatGatewayId"] == own_id or not forwards:
            addresses = gateway.get("NatGatewayAddresses", ())
            yield from (each.get("NetworkInterfaceId", "") for each in addresses)
