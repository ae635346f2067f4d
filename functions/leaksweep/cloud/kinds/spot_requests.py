"""Spot instance requests."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Region
from leaksweep.cloud.kinds.base import Kind, resource
from leaksweep.domain.resources import ACTIVE, DELETED, Resource


class SpotRequests(Kind):
    name = "spot-request"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        call = region.ec2.describe_spot_instance_requests
        for request in region.by_filter(
            call, "SpotInstanceRequests", "spot-instance-request-id", ids
        ):
            active = request["State"] in ("open", "active", "disabled")
            yield resource(
                request["SpotInstanceRequestId"],
                region,
                ACTIVE if active else DELETED,
                request,
                request.get("CreateTime"),
                respawns=active and request.get("Type") == "persistent",
                children=(request["InstanceId"],) if request.get("InstanceId") else (),
            )

    def delete(self, region: Region, found: Resource) -> None:
        region.ec2.cancel_spot_instance_requests(SpotInstanceRequestIds=[found.id])
