"""EBS volumes."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Json, Read
from leaksweep.cloud.driver import OneCallDriver, resource
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import ACTIVE, DELETED, DELETING, IN_USE, Resource

DESCRIBE = Read("ec2", "DescribeVolumes")
DELETE = Delete("ec2", "DeleteVolume")
_STATES = {"available": ACTIVE, "error": ACTIVE, "deleting": DELETING, "deleted": DELETED}
# The IOPS at which each price of a volume type starts and ends.
_IOPS_TIERS = {
    "gp3": (("gp3", 3000, None),),
    "io1": (("io1", 0, None),),
    "io2": (("io2", 0, 32000), ("io2,tier2", 32000, 64000), ("io2,tier3", 64000, None)),
}
_FREE_THROUGHPUT = 125  # MiB a second, on gp3.


class Volumes(OneCallDriver):
    reads = (DESCRIBE,)
    deletes = (DELETE,)
    id_parameter = "VolumeId"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for volume in region.by_filter(DESCRIBE, "Volumes", "volume-id", ids):
            yield from_item(region, volume)


def from_item(region: Region, volume: Json) -> Resource:
    attachments = volume.get("Attachments", ())
    return resource(
        volume["VolumeId"],
        region,
        _STATES.get(volume["State"], IN_USE),
        volume,
        volume.get("CreateTime"),
        goes_with_instance=any(a.get("DeleteOnTermination") for a in attachments),
        type=volume.get("VolumeType", ""),
        units=billed_units(volume) if "Size" in volume else None,
    )


def billed_units(volume: Json) -> dict[str, float]:
    """It pays for its size, and for the IOPS and throughput that its type does not include."""
    kind, iops = volume.get("VolumeType", ""), volume.get("Iops") or 0
    units: dict[str, float] = {f"volume:{kind}": volume["Size"]}
    for tier, start, end in _IOPS_TIERS.get(kind, ()):
        if iops > start:
            units[f"volume-iops:{tier}"] = min(iops, end or iops) - start
    if kind == "gp3" and (extra := (volume.get("Throughput") or 0) - _FREE_THROUGHPUT) > 0:
        units["volume-throughput:gp3"] = extra / 1024  # Its price is for a GiB a second.
    return units


DRIVER = Volumes()
