"""EC2 fleets."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Json, Read
from leaksweep.cloud.driver import Driver, bears_a_tag, refusal, resource
from leaksweep.cloud.region import Region
from leaksweep.domain.outcomes import Progress, Requested
from leaksweep.domain.resources import ACTIVE, DELETED, DELETING, Resource
from leaksweep.domain.safety import Permit

DESCRIBE = Read("ec2", "DescribeFleets")
DESCRIBE_INSTANCES = Read("ec2", "DescribeFleetInstances")
DELETE = Delete("ec2", "DeleteFleets")
_STATES = {
    "deleted": DELETED,
    "deleted_running": DELETED,
    "failed": DELETED,
    "deleted_terminating": DELETING,
}


class Fleets(Driver):
    reads = (DESCRIBE, DESCRIBE_INSTANCES)
    deletes = (DELETE,)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for fleet in region.by_id(DESCRIBE, "Fleets", "FleetIds", ids):
            state = _STATES.get(fleet["FleetState"], ACTIVE)
            yield resource(
                fleet["FleetId"],
                region,
                state,
                fleet,
                fleet.get("CreateTime"),
                # A "request" fleet replaces nothing, and its first instances may be yet to come.
                respawns=state == ACTIVE and fleet.get("Type", "maintain") == "maintain",
                children=_children(region, fleet),
            )

    def advance(self, region: Region, permit: Permit) -> Progress:
        reply = region.delete(
            DELETE, permit, FleetIds=[permit.resource.id], TerminateInstances=True
        )
        failures = reply.get("UnsuccessfulFleetDeletions")
        return refusal(failures[0]) if failures else Requested()


def _children(region: Region, fleet: Json) -> tuple[str, ...]:
    if fleet.get("Type") == "instant":
        return tuple(i for each in fleet.get("Instances", ()) for i in each.get("InstanceIds", ()))
    if fleet["FleetState"] in ("deleted", "failed") or not bears_a_tag(fleet):
        return ()
    found = region.items(DESCRIBE_INSTANCES, "ActiveInstances", FleetId=fleet["FleetId"])
    return tuple(each["InstanceId"] for each in found)


DRIVER = Fleets()
