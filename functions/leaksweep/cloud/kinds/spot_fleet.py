"""Spot fleet requests."""

from collections.abc import Iterator, Sequence
from functools import partial

from leaksweep.cloud.calls import Delete, Json, Read
from leaksweep.cloud.driver import bears_a_tag, refusal, resource, with_children
from leaksweep.cloud.kinds import _nodes
from leaksweep.cloud.kinds._fleets import FleetDriver
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.launchers import SPOT_FLEET_TAG
from leaksweep.domain.observe.outcomes import Progress, Requested
from leaksweep.domain.observe.resources import ACTIVE, DELETED, DELETING, Resource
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


class SpotFleets(FleetDriver):
    reads = (DESCRIBE, DESCRIBE_INSTANCES, *_nodes.READS)
    deletes = (CANCEL,)
    node_tag = SPOT_FLEET_TAG

    def fleets(self, region: Region, ids: Sequence[str], whole: bool) -> Iterator[Resource]:
        for fleet in region.by_id(DESCRIBE, "SpotFleetRequestConfigs", "SpotFleetRequestIds", ids):
            state = _STATES.get(fleet["SpotFleetRequestState"], ACTIVE)
            maintains = fleet["SpotFleetRequestConfig"].get("Type", "maintain") == "maintain"
            found = resource(
                fleet["SpotFleetRequestId"],
                region,
                state,
                fleet,
                fleet.get("CreateTime"),
                respawns=state == ACTIVE and maintains,
            )
            yield with_children(found, partial(_children, region, fleet, whole))

    def advance(self, region: Region, permit: Permit) -> Progress:
        reply = region.delete(
            CANCEL, permit, SpotFleetRequestIds=[permit.resource.id], TerminateInstances=True
        )
        failures = reply.get("UnsuccessfulFleetRequests")
        return refusal(failures[0]) if failures else Requested()


def _children(region: Region, fleet: Json, whole: bool) -> tuple[str, ...]:
    state = fleet["SpotFleetRequestState"]
    matters = whole or bears_a_tag(fleet) or _STATES.get(state) == DELETING
    if state in ("cancelled", "failed") or not matters:
        return ()
    found = region.items(
        DESCRIBE_INSTANCES, "ActiveInstances", SpotFleetRequestId=fleet["SpotFleetRequestId"]
    )
    return tuple(each["InstanceId"] for each in found)


DRIVER = SpotFleets()
