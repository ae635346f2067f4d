"""Instances."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Json, Read, filters, tags_of
from leaksweep.cloud.driver import BatchDriver, resource
from leaksweep.cloud.region import Region
from leaksweep.domain.kinds import group_id
from leaksweep.domain.outcomes import Progress, Requested
from leaksweep.domain.resources import Resource
from leaksweep.domain.safety import Permit

DESCRIBE = Read("ec2", "DescribeInstances")
TERMINATE = Delete("ec2", "TerminateInstances")
_NOT_TERMINATED = ("pending", "running", "shutting-down", "stopping", "stopped")


class Instances(BatchDriver):
    reads = (DESCRIBE,)
    deletes = (TERMINATE,)
    batch_size = 500
    allowance = 1000  # EC2's burst of terminations.

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        return _instances(region, region.by_filter(DESCRIBE, "Reservations", "instance-id", ids))

    def advance_batch(self, region: Region, permits: Sequence[Permit]) -> Progress:
        region.delete(TERMINATE, *permits, InstanceIds=[each.resource.id for each in permits])
        return Requested()


def in_states(region: Region, states: Sequence[str]) -> Iterator[Resource]:
    """Yield every instance of the region that is in one of these states, tagged or not."""
    wanted = filters({"instance-state-name": states})
    found = region.items(DESCRIBE, "Reservations", Filters=wanted, MaxResults=1000)
    return _instances(region, found)


def first_with(region: Region, name: str, value: str) -> str | None:
    """Return the id of any instance that matches a filter and is not terminated."""
    wanted = filters({name: [value], "instance-state-name": _NOT_TERMINATED})
    found = region.items(DESCRIBE, "Reservations", Filters=wanted)
    return next((i["InstanceId"] for each in found for i in each["Instances"]), None)


def _instances(region: Region, reservations: Iterator[Json]) -> Iterator[Resource]:
    return (_instance(region, item) for each in reservations for item in each["Instances"])


def _instance(region: Region, item: Json) -> Resource:
    tags = tags_of(item.get("Tags"))
    group = tags.get("aws:autoscaling:groupName")
    parents = (
        group and group_id(region.name, group),
        tags.get("aws:ec2:fleet-id"),
        tags.get("aws:ec2spot:fleet-request-id"),
        item.get("SpotInstanceRequestId"),
    )
    attachments = {
        each["NetworkInterfaceId"]: each.get("Attachment", {})
        for each in item.get("NetworkInterfaces", ())
    }
    disks = [each["Ebs"] for each in item.get("BlockDeviceMappings", ()) if "Ebs" in each]
    takes = [disk["VolumeId"] for disk in disks if disk.get("DeleteOnTermination")]
    takes += [name for name, each in attachments.items() if each.get("DeleteOnTermination")]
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
        takes=tuple(takes),
    )


DRIVER = Instances()
