"""NAT gateways. Their Elastic IP addresses and the routes to them stay."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Json
from leaksweep.cloud.driver import OneCallDriver, resource
from leaksweep.cloud.kinds import _network
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import ACTIVE, DELETED, DELETING, Resource

DELETE = Delete("ec2", "DeleteNatGateway")
_STATES = {"deleting": DELETING, "deleted": DELETED, "failed": DELETED}  # AWS removes a failed one.


class NatGateways(OneCallDriver):
    reads = _network.READS
    deletes = (DELETE,)
    id_parameter = "NatGatewayId"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for item in _network.nat_gateways(region, "nat-gateway-id", ids):
            yield from_item(region, item)

    def user(self, region: Region, found: Resource) -> str | None:
        return _network.user(
            region, found.vpc, found.id, lambda table: _network.routes_to(table, found.id)
        )


def from_item(region: Region, item: Json) -> Resource:
    addresses = (each.get("AllocationId") for each in item.get("NatGatewayAddresses", ()))
    zonal = item.get("AvailabilityMode", "zonal") == "zonal"
    return resource(
        item["NatGatewayId"],
        region,
        _STATES.get(item["State"], ACTIVE),
        item,
        item.get("CreateTime"),
        vpc=item["VpcId"],
        outlives=tuple(filter(None, addresses)),
        units={"nat-gateway:": 1} if zonal else None,
    )


DRIVER = NatGateways()
