"""Network interfaces, NAT gateways and VPC endpoints, and who would lose their way out."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from leaksweep.cloud.calls import FILTER_VALUES, Delete, Json, Read, chunks, filters
from leaksweep.cloud.driver import Driver, OneCallDriver, refusal_in, resource
from leaksweep.cloud.kinds import _plans, instance
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.outcomes import Progress
from leaksweep.domain.observe.resources import ACTIVE, DELETED, DELETING, DOWN, IN_USE, Resource
from leaksweep.domain.safety import Permit

NAT_GATEWAYS = Read("ec2", "DescribeNatGateways")
ENDPOINTS = Read("ec2", "DescribeVpcEndpoints")
INTERFACES = Read("ec2", "DescribeNetworkInterfaces")
_ROUTE_TABLES = Read("ec2", "DescribeRouteTables")
_READS = (NAT_GATEWAYS, ENDPOINTS, _ROUTE_TABLES, INTERFACES, instance.DESCRIBE)
# AWS removes a failed gateway.
_GATEWAY_STATES = {"deleting": DELETING, "deleted": DELETED, "failed": DELETED}
_ENDPOINT_STATES = {"deleting": DELETING, "deleted": DELETED}


class NetworkInterfaces(OneCallDriver):
    reads = (INTERFACES, *_plans.READS)
    deletes = (Delete("ec2", "DeleteNetworkInterface"),)
    id_parameter = "NetworkInterfaceId"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for item in region.by_filter(INTERFACES, "NetworkInterfaces", "network-interface-id", ids):
            yield resource(
                item["NetworkInterfaceId"],
                region,
                ACTIVE if item["Status"] == "available" else IN_USE,
                item,
                goes_with_instance=bool(item.get("Attachment", {}).get("DeleteOnTermination")),
            )

    def user(self, region: Region, found: Resource) -> str | None:
        return _plans.user(region, found)


class NatGateways(OneCallDriver):
    """A gateway's Elastic IP addresses and the routes to it stay."""

    reads = _READS
    deletes = (Delete("ec2", "DeleteNatGateway"),)
    id_parameter = "NatGatewayId"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for item in _nat_gateways(region, "nat-gateway-id", ids):
            yield nat_gateway(region, item)

    def user(self, region: Region, found: Resource) -> str | None:
        return _routed_user(region, found.vpc, found.id, lambda table: _routes_to(table, found.id))


def nat_gateway(region: Region, item: Json) -> Resource:
    addresses = (each.get("AllocationId") for each in item.get("NatGatewayAddresses", ()))
    zonal = item.get("AvailabilityMode", "zonal") == "zonal"
    return resource(
        item["NatGatewayId"],
        region,
        _GATEWAY_STATES.get(item["State"], ACTIVE),
        item,
        item.get("CreateTime"),
        vpc=item["VpcId"],
        outlives=tuple(filter(None, addresses)),
        units={"nat-gateway:": 1} if zonal else None,
    )


class VpcEndpoints(Driver):
    reads = _READS
    deletes = (Delete("ec2", "DeleteVpcEndpoints"),)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for item in _endpoints(region, ids):
            yield endpoint(region, item)

    def user(self, region: Region, found: Resource) -> str | None:
        item = next(_endpoints(region, [found.id]), None)
        if item is None:
            raise LookupError("EC2 no longer shows it")

        def depends(table: Json) -> bool:
            if item.get("PrivateDnsEnabled") and found.type == "Interface":
                # It serves the whole VPC. Only a default route leads to the service without it.
                return not any(map(_is_default, table["Routes"]))
            listed = table["RouteTableId"] in item.get("RouteTableIds", ())
            return listed or _routes_to(table, found.id)

        return _routed_user(region, found.vpc, found.id, depends)

    def advance(self, region: Region, permit: Permit) -> Progress:
        reply = region.delete(self.deletes[0], permit, VpcEndpointIds=[permit.resource.id])
        return refusal_in(reply, "Unsuccessful")


def endpoint(region: Region, item: Json) -> Resource:
    kind = item.get("VpcEndpointType", "Gateway")
    zones = len(item.get("SubnetIds", ()))
    return resource(
        item["VpcEndpointId"],
        region,
        _ENDPOINT_STATES.get(item["State"].lower(), ACTIVE),
        item,
        item.get("CreationTimestamp"),
        type=kind,
        vpc=item["VpcId"],
        units={} if kind == "Gateway" or not zones else {f"vpc-endpoint:{kind}": zones},
    )


def _endpoints(region: Region, ids: Sequence[str]) -> Iterator[Json]:
    return region.by_id(ENDPOINTS, "VpcEndpoints", "VpcEndpointIds", ids)


def _is_default(route: Json) -> bool:
    return route.get("DestinationCidrBlock") == "0.0.0.0/0" and route.get("State") != "blackhole"


def _nat_gateways(region: Region, name: str, values: Sequence[str]) -> Iterator[Json]:
    for chunk in chunks(values, FILTER_VALUES):  # This call spells its parameter differently.
        yield from region.items(NAT_GATEWAYS, "NatGateways", Filter=filters({name: chunk}))


def _routes_to(table: Json, target: str) -> bool:
    targets = (route.get(key) for route in table["Routes"] for key in ("NatGatewayId", "GatewayId"))
    return target in targets


def _routed_user(
    region: Region, vpc: str, own_id: str, depends: Callable[[Json], bool]
) -> str | None:
    """Name an instance or interface in a subnet whose route table `depends` on the resource."""
    tables = list(region.by_filter(_ROUTE_TABLES, "RouteTables", "vpc-id", [vpc]))
    if not tables:
        raise LookupError(f"EC2 shows no route table in {vpc}, though every VPC has one")
    if not any(map(depends, tables)):
        return None
    needs = {}  # By subnet, and under None for those that use the main table.
    for table in tables:
        for each in table.get("Associations", ()):
            if each.get("GatewayId") and _routes_to(table, own_id):
                return str(each["GatewayId"])  # All that comes in there passes through it.
            if each.get("SubnetId") or each.get("Main"):
                needs[each.get("SubnetId") or None] = depends(table)
    interfaces = region.by_filter(INTERFACES, "NetworkInterfaces", "vpc-id", [vpc])
    users = [item for item in interfaces if needs.get(item["SubnetId"], needs.get(None, True))]
    return first_survivor(region, _without_passive(region, vpc, own_id, users))


def _without_passive(region: Region, vpc: str, own_id: str, users: list[Json]) -> list[Json]:
    """Read twice, since one empty read would make a _routed_user of a gateway's own interface."""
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
    for item in region.by_filter(ENDPOINTS, "VpcEndpoints", "vpc-id", [vpc]):
        yield from item.get("NetworkInterfaceIds", ())
    for gateway in _nat_gateways(region, "vpc-id", [vpc]):
        forwards = gateway.get("ConnectivityType") == "private" and gateway["State"] == "available"
        if gateway["NatGatewayId"] == own_id or not forwards:
            addresses = gateway.get("NatGatewayAddresses", ())
            yield from (each.get("NetworkInterfaceId", "") for each in addresses)


DRIVERS = {
    "network-interface": NetworkInterfaces(),
    "nat-gateway": NatGateways(),
    "vpc-endpoint": VpcEndpoints(),
}
