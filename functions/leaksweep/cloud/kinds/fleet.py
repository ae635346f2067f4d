"""EC2 fleets."""

from collections.abc import Iterator, Sequence
from functools import partial

from leaksweep.cloud import sources
from leaksweep.cloud.calls import Delete, Json, Read
from leaksweep.cloud.driver import bears_a_tag, refusal, resource, with_children
from leaksweep.cloud.kinds import _nodes, instance
from leaksweep.cloud.kinds._fleets import FleetDriver
from leaksweep.cloud.region import Region
from leaksweep.domain.basics.kinds import GROUP, kind_of
from leaksweep.domain.observe.launchers import FLEET_TAG
from leaksweep.domain.observe.outcomes import Progress, Requested
from leaksweep.domain.observe.resources import ACTIVE, DELETED, DELETING, DOWN, Resource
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
_SPLITS = 6  # Enough halvings to find one unknown id in a full list.


class Fleets(FleetDriver):
    reads = (DESCRIBE, DESCRIBE_INSTANCES, *_nodes.READS)
    deletes = (DELETE,)
    node_tag = FLEET_TAG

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

    def advance(self, region: Region, permit: Permit) -> Progress:
        reply = region.delete(
            DELETE, permit, FleetIds=[permit.resource.id], TerminateInstances=True
        )
        failures = reply.get("UnsuccessfulFleetDeletions")
        return refusal(failures[0]) if failures else Requested()


def _fleets(region: Region, ids: Sequence[str]) -> list[Json]:
    """Describe the fleets in few calls, however many of the ids EC2 does not know.

    An unknown id fails a whole list, and a listing of all fleets leaves out the instant ones.
    Such a fleet is free and launches nothing more, so only a tagged one is searched for.
    """
    ask = partial(region.by_list, DESCRIBE, "Fleets", "FleetIds")
    found, unsure = ask(ids)
    if not unsure:
        return found
    listed = {each["FleetId"]: each for each in region.items(DESCRIBE, "Fleets")}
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
    found = region.items(DESCRIBE_INSTANCES, "ActiveInstances", FleetId=fleet["FleetId"])
    return [each["InstanceId"] for each in found]


DRIVER = Fleets()
