"""Lists what bills beside instances in EC2: disks, addresses and capacity."""

from collections.abc import Iterator
from dataclasses import replace

from leaksweep.cloud.calls import filters
from leaksweep.cloud.kinds import address, capacity_reservation, host, spot_request, volume
from leaksweep.cloud.region import Region
from leaksweep.domain.basics.names import KEEP_TAG
from leaksweep.domain.observe.resources import DOWN, EMPTY, Resource
from leaksweep.scan.billables import Billable
from leaksweep.scan.listings import _account


def spot_requests(region: Region) -> Iterator[Billable]:
    """Yield the persistent ones. They cost nothing, but they launch instances."""
    wanted = filters({"state": spot_request.ACTIVE_STATES})
    key = "SpotInstanceRequests"
    for item in region.items(spot_request.DESCRIBE, key, Filters=wanted, MaxResults=1000):
        found = replace(spot_request.from_item(region, item), units={})
        if found.respawns:
            reason = "an open persistent spot request: it launches whenever there is capacity"
            leak = _loose(found, reason) if item["State"] == "open" else ""
            yield Billable(found, "spot-request", "persistent spot request", leak=leak)


def volumes(region: Region) -> Iterator[Billable]:
    for item in region.items(volume.DESCRIBE, "Volumes", MaxResults=500):
        found = volume.from_item(region, item)
        if found.state in DOWN or item["State"] == "error":  # AWS does not bill for a failed one.
            continue
        size, attached = item.get("Size", "?"), item.get("Attachments", ())
        reason = f"an unattached volume of {size} GiB ({found.type})"
        yield Billable(
            found,
            "volume",
            f"{size} GiB {found.type}",
            tuple(each["InstanceId"] for each in attached if each.get("InstanceId")),
            _loose(found, reason) if item["State"] == "available" else "",
        )


def addresses(region: Region) -> Iterator[Billable]:
    for item in region.items(address.DESCRIBE, "Addresses"):
        ip = item.get("PublicIp") or item.get("CarrierIp") or item.get("CustomerOwnedIp", "")
        found = address.from_item(region, {"AllocationId": ip, **item})
        in_use = item.get("AssociationId") or item.get("ServiceManaged")
        holders = (item["InstanceId"],) if item.get("InstanceId") else ()
        leak = "" if in_use else _loose(found, f"an unattached address, {ip}")
        yield Billable(found, "address", f"address {ip}", holders, leak)


def _loose(found: Resource, reason: str) -> str:
    if found.untouchable:
        reason += f", which {found.untouchable}"
    return f"{reason}, but tagged {KEEP_TAG}" if found.keep else reason


def hosts(region: Region) -> Iterator[Billable]:
    for item in region.items(host.DESCRIBE, "Hosts"):
        found = host.from_item(region, item)
        if found.state in DOWN:
            continue
        guests = tuple(each["InstanceId"] for each in item.get("Instances", ()))
        billable = Billable(found, "host", f"dedicated {found.type} host", guests)
        if not _account.is_ours(region, item.get("OwnerId")):
            billable.resource = replace(found, units={}, untouchable="is another account's")
            billable.notes = (f"account {item['OwnerId']} shares it, and pays for it",)
        yield billable


def reservations(region: Region) -> Iterator[Billable]:
    for item in region.items(capacity_reservation.DESCRIBE, "CapacityReservations"):
        payer = item.get("UnusedReservationBillingOwnerId") or item.get("OwnerId")
        if item["State"] != "active" or not _account.is_ours(region, payer):
            continue
        found = capacity_reservation.from_item(region, item)
        size, total = item.get("InstanceType", ""), item["TotalInstanceCount"]
        unused = item["AvailableInstanceCount"]
        billable = Billable(found, "capacity-reservation", f"{unused} of {total} x {size} unused")
        if item.get("ReservationType") == "capacity-block":
            billable.no_price = "a Capacity Block is paid for in advance, at a price of its own"
        else:
            state = EMPTY if 0 < unused == total else found.state
            billable.resource = replace(found, state=state, units=found.units or {})
        yield billable
