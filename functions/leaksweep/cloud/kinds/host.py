"""Dedicated hosts."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Json, Read
from leaksweep.cloud.driver import MANAGED, Driver, refusal, resource
from leaksweep.cloud.kinds import instance
from leaksweep.cloud.region import Region
from leaksweep.domain.basics.durations import DAY
from leaksweep.domain.basics.text import utc
from leaksweep.domain.observe.outcomes import Progress, Requested, Working
from leaksweep.domain.observe.resources import ACTIVE, DELETED, Resource
from leaksweep.domain.safety import Permit

DESCRIBE = Read("ec2", "DescribeHosts")
RELEASE = Delete("ec2", "ReleaseHosts")


class Hosts(Driver):
    reads = (DESCRIBE, instance.DESCRIBE)
    deletes = (RELEASE,)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for item in _items(region, ids):
            yield from_item(region, item)

    def user(self, region: Region, found: Resource) -> str | None:
        """A host lists other accounts' instances too, but not a stopped one that is tied to it."""
        item = next(_items(region, [found.id]), None)
        if item is None:
            raise LookupError("EC2 no longer shows it")
        for each in item.get("Instances", ()):
            return str(each["InstanceId"])
        zone = item["AvailabilityZone"]
        neighbours = () if found.busy else instance.matching(region, "availability-zone", [zone])
        return next((each.id for each in neighbours if found.id in each.uses), None)

    def advance(self, region: Region, permit: Permit) -> Progress:
        if permit.resource.busy:
            return Working(permit.resource.busy)
        reply = region.delete(RELEASE, permit, HostIds=[permit.resource.id])
        return next(map(refusal, reply.get("Unsuccessful", ())), Requested())


def from_item(region: Region, item: Json) -> Resource:
    facts = item.get("HostProperties", {})
    family = facts.get("InstanceFamily") or facts.get("InstanceType", "").partition(".")[0]
    return resource(
        item["HostId"],
        region,
        DELETED if item["State"].startswith("released") else ACTIVE,
        item,
        item.get("AllocationTime"),
        _obligation(item),
        type=family,
        busy=_mac_wait(item, region.clock.now()) if family.startswith("mac") else "",
        units={f"host:{family}": 1},
    )


def _items(region: Region, ids: Sequence[str]) -> Iterator[Json]:
    return region.by_id(DESCRIBE, "Hosts", "HostIds", ids)


def _obligation(item: Json) -> str | None:
    if item.get("HostReservationId"):
        return "is reserved, so releasing it would save nothing"
    return MANAGED if item.get("MemberOfServiceLinkedResourceGroup") else None


def _mac_wait(item: Json, now: float) -> str:
    free_at = item["AllocationTime"].timestamp() + DAY
    if now < free_at:
        return f"its minimum term runs until {utc(free_at)}"
    return "it is being scrubbed" if item["State"] == "pending" else ""


DRIVER = Hosts()
