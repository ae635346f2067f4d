"""Capacity reservations. They are cancelled only where that is free."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Json, Read
from leaksweep.cloud.driver import OneCallDriver, resource
from leaksweep.cloud.kinds import _plans, instance
from leaksweep.cloud.region import Region
from leaksweep.domain.basics.text import count
from leaksweep.domain.observe.resources import ACTIVE, DELETED, DELETING, Resource

DESCRIBE = Read("ec2", "DescribeCapacityReservations")
CANCEL = Delete("ec2", "CancelCapacityReservation")
_TARGET = "capacity-reservation-specification.capacity-reservation-target.capacity-reservation-id"
_OVER = ("expired", "cancelled", "failed", "payment-failed", "unsupported")
_UNCOMMITTED = ("assessing", "delayed")  # A future reservation that EC2 cancels at no charge.


class CapacityReservations(OneCallDriver):
    reads = (DESCRIBE, instance.DESCRIBE, *_plans.READS)
    deletes = (CANCEL,)
    id_parameter = "CapacityReservationId"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for item in _items(region, ids):
            yield from_item(region, item)

    def user(self, region: Region, found: Resource) -> str | None:
        return (
            instance.first_with(region, "capacity-reservation-id", found.id)
            or instance.first_with(region, _TARGET, found.id)  # A stopped one needs it to start.
            or _occupants(region, found.id)
            or _plans.user(region, found)
        )


def from_item(region: Region, item: Json) -> Resource:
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


def _items(region: Region, ids: Sequence[str]) -> Iterator[Json]:
    return region.by_id(DESCRIBE, "CapacityReservations", "CapacityReservationIds", ids)


def _occupants(region: Region, reservation_id: str) -> str | None:
    """A reservation can be shared with other accounts, whose instances only its counts show."""
    for item in _items(region, [reservation_id]):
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


DRIVER = CapacityReservations()
