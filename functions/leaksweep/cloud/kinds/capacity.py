"""Capacity that bills while it is empty: dedicated hosts and capacity reservations."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Json, Read
from leaksweep.cloud.driver import MANAGED, Driver, OneCallDriver, refusal_in, resource
from leaksweep.cloud.kinds import _plans, instance
from leaksweep.cloud.region import Region
from leaksweep.domain.basics.durations import DAY
from leaksweep.domain.basics.text import count, utc
from leaksweep.domain.observe.outcomes import Progress, Working
from leaksweep.domain.observe.resources import ACTIVE, DELETED, DELETING, Resource
from leaksweep.domain.safety import Permit

HOSTS = Read("ec2", "DescribeHosts")
RESERVATIONS = Read("ec2", "DescribeCapacityReservations")
_TARGET = "capacity-reservation-specification.capacity-reservation-target.capacity-reservation-id"
_OVER = ("expired", "cancelled", "failed", "payment-failed", "unsupported")
_UNCOMMITTED = ("assessing", "delayed")  # A future reservation that EC2 cancels at no charge.


class Hosts(Driver):
    reads = (HOSTS, instance.DESCRIBE)
    deletes = (Delete("ec2", "ReleaseHosts"),)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for item in _hosts(region, ids):
            yield host(region, item)

    def user(self, region: Region, found: Resource) -> str | None:
        """A host lists other accounts' instances too, but not a stopped one that is tied to it."""
        item = next(_hosts(region, [found.id]), None)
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
        reply = region.delete(self.deletes[0], permit, HostIds=[permit.resource.id])
        return refusal_in(reply, "Unsuccessful")


def host(region: Region, item: Json) -> Resource:
    facts = item.get("HostProperties", {})
    family = facts.get("InstanceFamily") or facts.get("InstanceType", "").partition(".")[0]
    return resource(
        item["HostId"],
        region,
        DELETED if item["State"].startswith("released") else ACTIVE,
        item,
        item.get("AllocationTime"),
        _host_obligation(item),
        type=family,
        busy=_mac_wait(item, region.clock.now()) if family.startswith("mac") else "",
        units={f"host:{family}": 1},
    )


def _hosts(region: Region, ids: Sequence[str]) -> Iterator[Json]:
    return region.by_id(HOSTS, "Hosts", "HostIds", ids)


def _host_obligation(item: Json) -> str | None:
    if item.get("HostReservationId"):
        return "is reserved, so releasing it would save nothing"
    return MANAGED if item.get("MemberOfServiceLinkedResourceGroup") else None


def _mac_wait(item: Json, now: float) -> str:
    free_at = item["AllocationTime"].timestamp() + DAY
    if now < free_at:
        return f"its minimum term runs until {utc(free_at)}"
    return "it is being scrubbed" if item["State"] == "pending" else ""


class CapacityReservations(OneCallDriver):
    """They are cancelled only where that is free."""

    reads = (RESERVATIONS, instance.DESCRIBE, *_plans.READS)
    deletes = (Delete("ec2", "CancelCapacityReservation"),)
    id_parameter = "CapacityReservationId"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for item in _reservations(region, ids):
            yield reservation(region, item)

    def user(self, region: Region, found: Resource) -> str | None:
        return (
            instance.first_with(region, "capacity-reservation-id", found.id)
            or instance.first_with(region, _TARGET, found.id)  # A stopped one needs it to start.
            or _occupants(region, found.id)
            or _plans.user(region, found)
        )


def reservation(region: Region, item: Json) -> Resource:
    state = DELETING if item["State"] == "cancelling" else ACTIVE
    return resource(
        item["CapacityReservationId"],
        region,
        DELETED if item["State"] in _OVER else state,
        item,
        item.get("CreateDate"),
        _obligation(item, region.clock.now()),
        units=_units(item),
    )


def _units(item: Json) -> dict[str, float] | None:
    """Only its unused places count, since an instance in one has its own price.

    A full one is not called free, because it bills as soon as an instance leaves.
    """
    unused = item.get("AvailableInstanceCount")
    by_the_hour = item["State"] == "active" and item.get("ReservationType") != "capacity-block"
    return {item.get("InstanceType", ""): unused} if unused and by_the_hour else None


def _reservations(region: Region, ids: Sequence[str]) -> Iterator[Json]:
    return region.by_id(RESERVATIONS, "CapacityReservations", "CapacityReservationIds", ids)


def _occupants(region: Region, reservation_id: str) -> str | None:
    """A reservation can be shared with other accounts, whose instances only its counts show."""
    for item in _reservations(region, [reservation_id]):
        total = item.get("TotalInstanceCount", 0)
        used = total - item.get("AvailableInstanceCount", total)
        if item["State"] == "active" and used > 0:
            return f"{count(used, 'instance')} that this account cannot see"
    return None


def _obligation(item: Json, now: float) -> str | None:
    if item.get("ReservationType") == "capacity-block":
        return "is a Capacity Block, which cannot be cancelled"
    if item.get("CapacityReservationFleetId"):
        return "belongs to a capacity reservation fleet"
    commitment = None if item["State"] in _UNCOMMITTED else item.get("CommitmentInfo")
    ends = (commitment or {}).get("CommitmentEndDate")
    if commitment and (ends is None or ends.timestamp() > now):
        return "is committed, and cancelling it costs money"
    return None


DRIVERS = {"host": Hosts(), "capacity-reservation": CapacityReservations()}
