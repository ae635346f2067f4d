"""VPC endpoints."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Json
from leaksweep.cloud.driver import Driver, refusal, resource
from leaksweep.cloud.kinds import _network
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.outcomes import Progress, Requested
from leaksweep.domain.observe.resources import ACTIVE, DELETED, DELETING, Resource
from leaksweep.domain.safety import Permit

DELETE = Delete("ec2", "DeleteVpcEndpoints")
_STATES = {"deleting": DELETING, "deleted": DELETED}


class VpcEndpoints(Driver):
    reads = _network.READS
    deletes = (DELETE,)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for item in _items(region, ids):
            yield from_item(region, item)

    def user(self, region: Region, found: Resource) -> str | None:
        item = next(_items(region, [found.id]), None)
        if item is None:
            raise LookupError("EC2 no longer shows it")

        def depends(table: Json) -> bool:
            if item.get("PrivateDnsEnabled") and found.type == "Interface":
                # It serves the whole VPC. Only a default route leads to the service without it.
                return not any(map(_is_default, table["Routes"]))
            listed = table["RouteTableId"] in item.get("RouteTableIds", ())
            return listed or _network.routes_to(table, found.id)

        return _network.user(region, found.vpc, found.id, depends)

    def advance(self, region: Region, permit: Permit) -> Progress:
        reply = region.delete(DELETE, permit, VpcEndpointIds=[permit.resource.id])
        return next(map(refusal, reply.get("Unsuccessful", ())), Requested())


def from_item(region: Region, item: Json) -> Resource:
    kind = item.get("VpcEndpointType", "Gateway")
    zones = len(item.get("SubnetIds", ()))
    return resource(
        item["VpcEndpointId"],
        region,
        _STATES.get(item["State"].lower(), ACTIVE),
        item,
        item.get("CreationTimestamp"),
        type=kind,
        vpc=item["VpcId"],
        units={} if kind == "Gateway" or not zones else {f"vpc-endpoint:{kind}": zones},
    )


def _items(region: Region, ids: Sequence[str]) -> Iterator[Json]:
    return region.by_id(_network.ENDPOINTS, "VpcEndpoints", "VpcEndpointIds", ids)


def _is_default(route: Json) -> bool:
    return route.get("DestinationCidrBlock") == "0.0.0.0/0" and route.get("State") != "blackhole"


DRIVER = VpcEndpoints()
