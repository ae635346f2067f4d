"""Spot instance requests."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Json, Read
from leaksweep.cloud.driver import Driver, resource
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.outcomes import Progress, Requested
from leaksweep.domain.observe.resources import ACTIVE, DELETED, Resource
from leaksweep.domain.safety import Permit

DESCRIBE = Read("ec2", "DescribeSpotInstanceRequests")
CANCEL = Delete("ec2", "CancelSpotInstanceRequests")
ACTIVE_STATES = ("open", "active", "disabled")


class SpotRequests(Driver):
    reads = (DESCRIBE,)
    deletes = (CANCEL,)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        found = region.by_filter(DESCRIBE, "SpotInstanceRequests", "spot-instance-request-id", ids)
        for request in found:
            yield from_item(region, request)

    def advance(self, region: Region, permit: Permit) -> Progress:
        region.delete(CANCEL, permit, SpotInstanceRequestIds=[permit.resource.id])
        return Requested()


def from_item(region: Region, request: Json) -> Resource:
    active = request["State"] in ACTIVE_STATES
    return resource(
        request["SpotInstanceRequestId"],
        region,
        ACTIVE if active else DELETED,
        request,
        request.get("CreateTime"),
        respawns=active and request.get("Type") == "persistent",
        children=(request["InstanceId"],) if request.get("InstanceId") else (),
    )


DRIVER = SpotRequests()
