"""Capacity reservations. They are cancelled only where that is free."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Json, Region
from leaksweep.cloud.kinds.base import Kind, resource
from leaksweep.domain.resources import ACTIVE, DELETED, DELETING, Resource

_OVER = ("expired", "cancelled", "failed", "payment-failed", "unsupported")


class CapacityReservations(Kind):
    name = "capacity-reservation"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        call = region.ec2.describe_capacity_reservations
        for item in region.by_id(call, "CapacityReservations", "CapacityReservationIds", ids):
            state = DELETING if item["State"] == "cancelling" else ACTIVE
            yield resource(
                item["CapacityReservationId"],
                region,
                DELETED if item["State"] in _OVER else state,
                item,
                item.get("CreateDate"),
                _obligation(item, region.clock.now()),
            )

    def delete(self, region: Region, found: Resource) -> None:
        region.ec2.cancel_capacity_reservation(CapacityReservationId=found.id)


def _obligation(item: Json, now: float) -> str:
    if item.get("ReservationType") == "capacity-block":
        return "is a Capacity Block, which cannot be cancelled"
    if item.get("CapacityReservationFleetId"):
        return "belongs to a capacity reservation fleet"
    commitment = item.get("CommitmentInfo")
    ends = (commitment or {}).get("CommitmentEndDate")
    if commitment and (ends is None or ends.timestamp() > now):
        return "is committed, and cancelling it costs money"
    return ""
