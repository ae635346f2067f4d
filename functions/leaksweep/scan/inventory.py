"""Reads what bills in one region."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from leaksweep.cloud.calls import Json, explain, filters, tags_of
from leaksweep.cloud.driver import managed
from leaksweep.cloud.kinds import address, instance, spot_request, volume
from leaksweep.cloud.region import Region
from leaksweep.domain.names import KEEP_TAG
from leaksweep.domain.resources import Resource

T = TypeVar("T")

_PRESENT = ("pending", "running", "stopping", "stopped")


@dataclass(frozen=True)
class Leftover:
    """Something that bills, or will, and serves no instance."""

    id: str
    kind: str
    region: str
    reason: str
    name: str = ""
    born: float | None = None


@dataclass
class Inventory:
    nodes: list[Resource] = field(default_factory=list)
    leftovers: list[Leftover] = field(default_factory=list)
    persistent: set[str] = field(default_factory=set)  # Spot requests that replace their instance.
    errors: dict[str, str] = field(default_factory=dict)  # What was not read -> why


def read(region: Region) -> Inventory:
    """Read each kind whole or not at all: half a listing would show workers with no head."""
    found = Inventory()

    def whole(what: str, listing: Callable[[Region], Iterator[T]]) -> list[T]:
        try:
            return list(listing(region))
        except Exception as error:
            found.errors[what] = explain(error)
            return []

    found.nodes = whole("instances", partial(instance.in_states, states=_PRESENT))
    if found.errors:
        return Inventory(errors={"everything": found.errors["instances"]})
    requests = whole("spot requests", _persistent_requests)
    found.persistent = {each["SpotInstanceRequestId"] for each in requests}
    reason = "an open persistent spot request: it launches whenever there is capacity"
    loose = [
        _leftover(region, each, each["SpotInstanceRequestId"], "spot-request", reason)
        for each in requests
        if each["State"] == "open"
    ]
    found.leftovers = loose + whole("volumes", _volumes) + whole("addresses", _addresses)
    return found


def _persistent_requests(region: Region) -> Iterator[Json]:
    wanted = filters({"state": spot_request.ACTIVE_STATES})
    requests = region.items(
        spot_request.DESCRIBE, "SpotInstanceRequests", Filters=wanted, MaxResults=1000
    )
    return (each for each in requests if each.get("Type") == "persistent")


def _volumes(region: Region) -> Iterator[Leftover]:
    wanted = filters({"status": ["available"]})
    for each in region.items(volume.DESCRIBE, "Volumes", Filters=wanted, MaxResults=500):
        reason = f"an unattached volume of {each['Size']} GiB ({each['VolumeType']})"
        yield _leftover(region, each, each["VolumeId"], "volume", reason)


def _addresses(region: Region) -> Iterator[Leftover]:
    for each in region.items(address.DESCRIBE, "Addresses"):
        if not (each.get("AssociationId") or each.get("ServiceManaged")):
            reason = f"an unattached address, {each['PublicIp']}"
            address_id = each.get("AllocationId") or each["PublicIp"]
            yield _leftover(region, each, address_id, "address", reason)


def _leftover(region: Region, item: Json, resource_id: str, kind: str, reason: str) -> Leftover:
    tags, created = tags_of(item.get("Tags")), item.get("CreateTime")
    if why := managed(item):
        reason += f", which {why}"
    if KEEP_TAG in tags:
        reason += f", but tagged {KEEP_TAG}"
    born = created.timestamp() if created else None
    return Leftover(resource_id, kind, region.name, reason, tags.get("Name", ""), born)
