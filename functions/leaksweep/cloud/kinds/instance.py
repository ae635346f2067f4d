"""Instances."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from leaksweep.cloud.calls import FILTER_VALUES, Delete, Json, Read, Stop, chunks, filters, tags_of
from leaksweep.cloud.driver import BatchDriver, resource
from leaksweep.cloud.region import Region
from leaksweep.cloud.sources import EC2_TAGS, Tagged, instances_with
from leaksweep.domain.basics.kinds import group_id
from leaksweep.domain.basics.names import INTENT_TAG
from leaksweep.domain.observe.launchers import FLEET_TAGS, GROUP_TAG
from leaksweep.domain.observe.outcomes import Progress, Requested
from leaksweep.domain.observe.resources import STOPPED, Resource
from leaksweep.domain.safety import Permit, StopPermit

DESCRIBE = Read("ec2", "DescribeInstances")
_PLACEMENT_GROUPS = Read("ec2", "DescribePlacementGroups")
TERMINATE = Delete("ec2", "TerminateInstances")
STOP = Stop("ec2", "StopInstances")
NODE_READS = (DESCRIBE, EC2_TAGS)  # Those of `tagged_with`.
_NOT_TERMINATED = ("pending", "running", "shutting-down", "stopping", "stopped")


class Instances(BatchDriver):
    reads = (DESCRIBE, _PLACEMENT_GROUPS)
    deletes = (TERMINATE,)
    batch_size = 500
    allowance = 1000  # EC2's burst of terminations.

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        return _instances(region, region.by_filter(DESCRIBE, "Reservations", "instance-id", ids))

    def advance_batch(self, region: Region, permits: Sequence[Permit]) -> Progress:
        region.delete(TERMINATE, *permits, InstanceIds=[each.resource.id for each in permits])
        return Requested()


class Stopper:
    """Stops instances, in batches as they are terminated."""

    batch_size = 500
    allowance = 1000

    def __init__(self) -> None:
        self.were_stopped: set[str] = set()  # Those that EC2 has answered were stopped already.

    def advance_batch(self, region: Region, permits: Sequence[StopPermit]) -> Progress:
        for each in region.stop(STOP, permits)["StoppingInstances"]:
            if each["PreviousState"]["Name"] == STOPPED:
                self.were_stopped.add(each["InstanceId"])
        return Requested()


def in_states(region: Region, states: Sequence[str], page: int = 1000) -> Iterator[Resource]:
    """Yield every instance of the region that is in one of these states, tagged or not."""
    wanted = filters({"instance-state-name": states})
    found = region.items(DESCRIBE, "Reservations", Filters=wanted, MaxResults=page)
    return _instances(region, found)


def matching(region: Region, name: str, values: Sequence[str]) -> Iterator[Resource]:
    """Yield the instances that are not terminated, and match any of a filter's values.

    EC2 can filter by a placement group's name only, so `placement-group-id` is translated.
    """
    if name == "placement-group-id":
        groups = region.by_id(_PLACEMENT_GROUPS, "PlacementGroups", "GroupIds", values)
        name, values = "placement-group-name", [group["GroupName"] for group in groups]
    for chunk in chunks(values, FILTER_VALUES):
        wanted = filters({name: chunk, "instance-state-name": _NOT_TERMINATED})
        yield from _instances(region, region.items(DESCRIBE, "Reservations", Filters=wanted))


def tagged(region: Region, intent_ids: Sequence[str]) -> Tagged:
    """List by describing, which unlike DescribeTags can ask for what an account hides."""
    found = matching(region, f"tag:{INTENT_TAG}", intent_ids)
    return ((each.tag, each.id) for each in found if each.tag)


def tagged_with(region: Region, key: str, values: Sequence[str]) -> list[Resource]:
    """Find the nodes of a fleet or a service, by a tag that AWS puts on them.

    Return those that are not terminated. One read may miss a kept node, so there are two.
    """
    found = {each.id: each for each in matching(region, f"tag:{key}", values)}
    missed = [each for _, each in instances_with(region, key, values) if each not in found]
    return [*found.values(), *matching(region, "instance-id", missed)]


def running_types(nodes: Iterable[Resource]) -> Counter[str]:
    return Counter(node.type for node in nodes if node.running)


def first_with(region: Region, name: str, value: str) -> str | None:
    """Return the id of any instance that matches a filter and is not terminated."""
    return next((found.id for found in matching(region, name, [value])), None)


def _instances(region: Region, reservations: Iterator[Json]) -> Iterator[Resource]:
    for each in reservations:
        for item in each["Instances"]:
            yield _instance(region, item, each.get("ReservationId", ""))


def _instance(region: Region, item: Json, reservation: str) -> Resource:
    tags = tags_of(item.get("Tags"))
    group = tags.get(GROUP_TAG)
    parents = (
        group and group_id(region.name, group),
        *map(tags.get, FLEET_TAGS),
        item.get("SpotInstanceRequestId"),
    )
    attachments = {
        each["NetworkInterfaceId"]: each.get("Attachment", {})
        for each in item.get("NetworkInterfaces", ())
    }
    disks = {m.get("DeviceName"): m.get("Ebs", {}) for m in item.get("BlockDeviceMappings", ())}
    parts = {disk["VolumeId"]: disk for disk in disks.values() if "VolumeId" in disk} | attachments
    # LaunchTime is the latest start, so it would make an old instance look new.
    attached = [
        each["AttachTime"]
        for each in attachments.values()
        if each.get("DeviceIndex") == 0 and each.get("AttachTime")
    ]
    return resource(
        item["InstanceId"],
        region,
        item["State"]["Name"],
        item,
        min(attached, default=None),
        started=item["LaunchTime"].timestamp() if "LaunchTime" in item else None,
        type=item.get("InstanceType", ""),
        parents=tuple(parent for parent in parents if parent),
        takes=tuple(part for part, how in parts.items() if how.get("DeleteOnTermination")),
        outlives=tuple(part for part, how in parts.items() if not how.get("DeleteOnTermination")),
        root=disks.get(item.get("RootDeviceName"), {}).get("VolumeId", ""),
        uses=_uses(item, tags),
        reservation=reservation,
        public=bool(item.get("PublicIpAddress")),
    )


def _uses(item: Json, tags: dict[str, str]) -> tuple[str, ...]:
    groups = [*item.get("SecurityGroups", ())]
    groups += [g for each in item.get("NetworkInterfaces", ()) for g in each.get("Groups", ())]
    used = [group.get("GroupId") for group in groups]
    placement = item.get("Placement", {})
    used += [
        tags.get("aws:ec2launchtemplate:id"),
        placement.get("GroupId"),
        placement.get("HostId"),
    ]
    return tuple(dict.fromkeys(each for each in used if each))


DRIVER = Instances()
