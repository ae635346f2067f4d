"""Capacity reservations. They are cancelled only where that is free."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Json, Read
from leaksweep.cloud.driver import Driver, resource
from leaksweep.cloud.region import Region
from leaksweep.domain.outcomes import Progress, Requested
from leaksweep.domain.resources import ACTIVE, DELETED, DELETING, Resource
from leaksweep.domain.safety import Permit

DESCRIBE = Read("ec2", "DescribeCapacityReservations")
CANCEL = Delete("ec2", "CancelCapacityReservation")
_OVER = ("expired", "cancelled", "failed", "payment-failed", "unsupported")


class CapacityReservations(Driver):
    reads = (DESCRIBE,)
    deletes = (CANCEL,)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for item in region.by_id(DESCRIBE, "CapacityReservations", "CapacityReservationIds", ids):
            state = DELETING if item["State"] == "cancelling" else ACTIVE
            yield resource(
                item["CapacityReservationId"],
                region,
                DELETED if item["State"] in _OVER else state,
                item,
                item.get("CreateDate"),
                _obligation(item, region.clock.now()),
            )

    def advance(self, region: Region, permit: Permit) -> Progress:
        region.delete(CANCEL, permit, CapacityReservationId=permit.resource.id)
        return Requested()


def _obligation(item: Json, now: float) -> str | None:
    if item.get("ReservationType") == "capacity-block":
        return "is a Capacity Block, which cannot be cancelled"
    if item.get("CapacityReservationFleetId"):
        return "belongs to a capacity reservation fleet"
    commitment = item.get("CommitmentInfo")
    ends = (commitment or {}).get("CommitmentEndDate")
    if commitment and (ends is None or ends.timestamp() > now):
        return "is committed, and cancelling it costs money"
    return None


DRIVER = CapacityReservations()
