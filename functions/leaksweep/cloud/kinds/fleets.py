"""EC2 fleets, spot fleets and spot instance requests."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from leaksweep.cloud import sources
from leaksweep.cloud.calls import Delete, Json, Read
from leaksweep.cloud.driver import Driver, bears_a_tag, refusal_in, resource, with_children
from leaksweep.cloud.kinds import instance
from leaksweep.cloud.region import Region
from leaksweep.domain.basics.groups import grouped
from leaksweep.domain.basics.kinds import GROUP, kind_of
from leaksweep.domain.observe.launchers import FLEET_TAG, SPOT_FLEET_TAG
from leaksweep.domain.observe.outcomes import Progress, Requested
from leaksweep.domain.observe.resources import ACTIVE, DELETED, DELETING, DOWN, Resource
from leaksweep.domain.safety import Permit

FLEETS = Read("ec2", "DescribeFleets")
_FLEET_INSTANCES = Read("ec2", "DescribeFleetInstances")
_STATES = {  # A fleet is "deleted", and a spot fleet "cancelled".
    **dict.fromkeys(("deleted", "deleted_running", "cancelled", "cancelled_running"), DELETED),
    **dict.fromkeys(("deleted_terminating", "cancelled_terminating"), DELETING),
    "failed": DELETED,
}
_SPLITS = 6  # Enough halvings to find one unknown id in a full list.
SPOT_FLEETS = Read("ec2", "DescribeSpotFleetRequests")
_SPOT_FLEET_INSTANCES = Read("ec2", "DescribeSpotFleetInstances")
SPOT_REQUESTS = Read("ec2", "DescribeSpotInstanceRequests")
ACTIVE_REQUESTS = ("open", "active", "disabled")


class FleetDriver(Driver):
    node_tag: str  # EC2 puts the fleet's id in this tag of each instance.
    ids_parameter: str  # Of its delete.
    failures_key: str  # Where the reply to that lists what failed.

    @abstractmethod
    def fleets(self, region: Region, ids: Sequence[str], whole: bool) -> Iterator[Resource]:
        """Yield each with its own list of instances, which has only those that are running."""

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        return map(_over_once_empty, self.fleets(region, ids, whole=False))

    def describe_whole(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        """Add the instances that name each fleet."""
        fleets = list(map(_over_once_empty, self.fleets(region, ids, whole=True)))
        nodes = instance.tagged_with(region, self.node_tag, [each.id for each in fleets])
        naming = grouped(nodes, lambda node: node.tags.get(self.node_tag))
        for each in fleets:
            children = (*each.children, *(node.id for node in naming[each.id]))
            yield replace(each, children=tuple(dict.fromkeys(children)))

    def advance(self, region: Region, permit: Permit) -> Progress:
        named = {self.ids_parameter: [permit.resource.id]}
        reply = region.delete(self.deletes[0], permit, **named, TerminateInstances=True)
        return refusal_in(reply, self.failures_key)


def _over_once_empty(fleet: Resource) -> Resource:
    """A deleted fleet launches nothing, so it is over once it has no instance left to end."""
    over = fleet.state == DELETING and not fleet.children
    return replace(fleet, state=DELETED) if over else fleet


class Fleets(FleetDriver):
    reads = (FLEETS, _FLEET_INSTANCES, *instance.NODE_READS)
    deletes = (Delete("ec2", "DeleteFleets"),)
    node_tag = FLEET_TAG
    ids_parameter, failures_key = "FleetIds", "UnsuccessfulFleetDeletions"

    def fleets(self, region: Region, ids: Sequence[str], whole: bool) -> Iterator[Resource]:
        fleets = _fleets(region, ids)
        ending = [i for each in fleets if _state(each) == DELETING for i in _launched(each)]
        shown = instance.matching(region, "instance-id", ending)
        running = {each.id for each in shown if each.state not in DOWN}
        for fleet in fleets:
            state = _state(fleet)
            # AWS may show a deleted instant fleet as terminating for 48 hours.
            if state == DELETING and _is_instant(fleet) and running.isdisjoint(_launched(fleet)):
                state = DELETED
            found = resource(
                fleet["FleetId"],
                region,
                state,
                fleet,
                fleet.get("CreateTime"),
                # A "request" fleet replaces nothing, and its first instances may be yet to come.
                respawns=state == ACTIVE and fleet.get("Type", "maintain") == "maintain",
            )
            yield with_children(found, partial(_children, region, fleet, whole))


def _fleets(region: Region, ids: Sequence[str]) -> list[Json]:
    """Describe the fleets in few calls, however many of the ids EC2 does not know.

    An unknown id fails a whole list, and a listing of all fleets leaves out the instant ones.
    Such a fleet is free and launches nothing more, so only a tagged one is searched for.
    """
    ask = partial(region.by_list, FLEETS, "Fleets", "FleetIds")
    found, unsure = ask(ids)
    if not unsure:
        return found
    listed = {each["FleetId"]: each for each in region.items(FLEETS, "Fleets")}
    found += [listed[each] for each in unsure if each in listed]
    instant = sources.tagged_fleets(region).intersection(unsure) - listed.keys()
    more, unsure = ask(sorted(instant), _SPLITS)
    needed = _only_parents(region, unsure)
    return found + more + ask(needed, len(needed))[0]


def _only_parents(region: Region, ids: Sequence[str]) -> list[str]:
    """Return the fleets that have an instance to which neither a tag nor a group would lead."""
    parents = {
        parent
        for each in instance.matching(region, f"tag:{FLEET_TAG}", ids)
        if each.tag is None and GROUP not in map(kind_of, each.parents)
        for parent in each.parents
    }
    return [each for each in ids if each in parents]


def _state(fleet: Json) -> str:
    return _STATES.get(fleet["FleetState"], ACTIVE)


def _is_instant(fleet: Json) -> bool:
    return fleet.get("Type") == "instant"


def _launched(fleet: Json) -> list[str]:
    return [i for each in fleet.get("Instances", ()) for i in each.get("InstanceIds", ())]


def _children(region: Region, fleet: Json, whole: bool) -> list[str]:
    if _is_instant(fleet):
        return _launched(fleet)
    matters = whole or bears_a_tag(fleet) or _state(fleet) == DELETING
    if fleet["FleetState"] in ("deleted", "failed") or not matters:
        return []
    found = region.items(_FLEET_INSTANCES, "ActiveInstances", FleetId=fleet["FleetId"])
    return [each["InstanceId"] for each in found]


class SpotFleets(FleetDriver):
    reads = (SPOT_FLEETS, _SPOT_FLEET_INSTANCES, *instance.NODE_READS)
    deletes = (Delete("ec2", "CancelSpotFleetRequests"),)
    node_tag = SPOT_FLEET_TAG
    ids_parameter, failures_key = "SpotFleetRequestIds", "UnsuccessfulFleetRequests"

    def fleets(self, region: Region, ids: Sequence[str], whole: bool) -> Iterator[Resource]:
        for fleet in region.by_id(
            SPOT_FLEETS, "SpotFleetRequestConfigs", "SpotFleetRequestIds", ids
        ):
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
            yield with_children(found, partial(_spot_children, region, fleet, whole))


def _spot_children(region: Region, fleet: Json, whole: bool) -> tuple[str, ...]:
    state = fleet["SpotFleetRequestState"]
    matters = whole or bears_a_tag(fleet) or _STATES.get(state) == DELETING
    if state in ("cancelled", "failed") or not matters:
        return ()
    found = region.items(
        _SPOT_FLEET_INSTANCES, "ActiveInstances", SpotFleetRequestId=fleet["SpotFleetRequestId"]
    )
    return tuple(each["InstanceId"] for each in found)


class SpotRequests(Driver):
    reads = (SPOT_REQUESTS,)
    deletes = (Delete("ec2", "CancelSpotInstanceRequests"),)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        found = region.by_filter(
            SPOT_REQUESTS, "SpotInstanceRequests", "spot-instance-request-id", ids
        )
        for request in found:
            yield spot_request(region, request)

    def advance(self, region: Region, permit: Permit) -> Progress:
        region.delete(self.deletes[0], permit, SpotInstanceRequestIds=[permit.resource.id])
        return Requested()


def spot_request(region: Region, request: Json) -> Resource:
    active = request["State"] in ACTIVE_REQUESTS
    return resource(
        request["SpotInstanceRequestId"],
        region,
        ACTIVE if active else DELETED,
        request,
        request.get("CreateTime"),
        respawns=active and request.get("Type") == "persistent",
        children=(request["InstanceId"],) if request.get("InstanceId") else (),
    )


DRIVERS = {"fleet": Fleets(), "spot-fleet": SpotFleets(), "spot-request": SpotRequests()}
