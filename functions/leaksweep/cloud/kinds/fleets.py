"""EC2 fleets."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Json, Region
from leaksweep.cloud.kinds.base import Kind, Refusal, bears_a_tag, resource
from leaksweep.domain.resources import ACTIVE, DELETED, DELETING, Resource

_STATES = {
    "deleted": DELETED,
    "deleted_running": DELETED,
    "failed": DELETED,
    "deleted_terminating": DELETING,
}


class Fleets(Kind):
    name = "fleet"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for fleet in region.by_id(region.ec2.describe_fleets, "Fleets", "FleetIds", ids):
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

    def delete(self, region: Region, found: Resource) -> None:
        reply = region.ec2.delete_fleets(FleetIds=[found.id], TerminateInstances=True)
        for failure in reply.get("UnsuccessfulFleetDeletions", ()):
            raise Refusal(f"{failure['Error'].get('Code')}: {failure['Error'].get('Message')}")


def _children(region: Region, fleet: Json) -> tuple[str, ...]:
    if fleet.get("Type") == "instant":
        return tuple(i for each in fleet.get("Instances", ()) for i in each.get("InstanceIds", ()))
    if fleet["FleetState"] in ("deleted", "failed") or not bears_a_tag(fleet):
        return ()
    call = region.ec2.describe_fleet_instances
    found = region.pages(call, "ActiveInstances", FleetId=fleet["FleetId"])
    return tuple(each["InstanceId"] for each in found)
