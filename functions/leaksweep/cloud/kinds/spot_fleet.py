"""Spot fleet requests."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Json, Read
from leaksweep.cloud.driver import Driver, bears_a_tag, refusal, resource
from leaksweep.cloud.region import Region
from leaksweep.domain.outcomes import Progress, Requested
from leaksweep.domain.resources import ACTIVE, DELETED, DELETING, Resource
from leaksweep.domain.safety import Permit

DESCRIBE = Read("ec2", "DescribeSpotFleetRequests")
DESCRIBE_INSTANCES = Read("ec2", "DescribeSpotFleetInstances")
CANCEL = Delete("ec2", "CancelSpotFleetRequests")
_STATES = {
    "cancelled": DELETED,
    "cancelled_running": DELETED,
    "failed": DELETED,
    "cancelled_terminating": DELETING,
}


class SpotFleets(Driver):
    reads = (DESCRIBE, DESCRIBE_INSTANCES)
    deletes = (CANCEL,)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for fleet in region.by_id(DESCRIBE, "SpotFleetRequestConfigs", "SpotFleetRequestIds", ids):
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

    def advance(self, region: Region, permit: Permit) -> Progress:
        reply = region.delete(
            CANCEL, permit, SpotFleetRequestIds=[permit.resource.id], TerminateInstances=True
        )
        failures = reply.get("UnsuccessfulFleetRequests")
        return refusal(failures[0]) if failures else Requested()


def _children(region: Region, fleet: Json) -> tuple[str, ...]:
    if fleet["SpotFleetRequestState"] in ("cancelled", "failed") or not bears_a_tag(fleet):
        return ()
    found = region.items(
        DESCRIBE_INSTANCES, "ActiveInstances", SpotFleetRequestId=fleet["SpotFleetRequestId"]
    )
    return tuple(each["InstanceId"] for each in found)


DRIVER = SpotFleets()
