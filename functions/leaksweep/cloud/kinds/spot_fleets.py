"""Spot fleet requests."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Json, Region
from leaksweep.cloud.kinds.base import Kind, Refusal, bears_a_tag, resource
from leaksweep.domain.resources import ACTIVE, DELETED, DELETING, Resource

_STATES = {
    "cancelled": DELETED,
    "cancelled_running": DELETED,
    "failed": DELETED,
    "cancelled_terminating": DELETING,
}


class SpotFleets(Kind):
    name = "spot-fleet"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        call = region.ec2.describe_spot_fleet_requests
        for fleet in region.by_id(call, "SpotFleetRequestConfigs", "SpotFleetRequestIds", ids):
            state = _STATES.get(fleet["SpotFleetRequestState"], ACTIVE)
            maintains = fleet["SpotFleetRequestConfig"].get("Type", "maintain") == "maintain"
            yield resource(
                fleet["SpotFleetRequestId"],
                region,
                state,
                fleet,
                fleet.get("CreateTime"),
                respawns=state == ACTIVE and maintains,
                children=_children(region, fleet),
            )

    def delete(self, region: Region, found: Resource) -> None:
        reply = region.ec2.cancel_spot_fleet_requests(
            SpotFleetRequestIds=[found.id], TerminateInstances=True
        )
        for failure in reply.get("UnsuccessfulFleetRequests", ()):
            raise Refusal(f"{failure['Error'].get('Code')}: {failure['Error'].get('Message')}")


def _children(region: Region, fleet: Json) -> tuple[str, ...]:
    if fleet["SpotFleetRequestState"] in ("cancelled", "failed") or not bears_a_tag(fleet):
        return ()
    call = region.ec2.describe_spot_fleet_instances
    found = region.pages(call, "ActiveInstances", SpotFleetRequestId=fleet["SpotFleetRequestId"])
    return tuple(each["InstanceId"] for each in found)
