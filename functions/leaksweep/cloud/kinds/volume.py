"""EBS volumes."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Json, Read
from leaksweep.cloud.driver import OneCallDriver, resource
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import ACTIVE, DELETED, DELETING, IN_USE, Resource

DESCRIBE = Read("ec2", "DescribeVolumes")
DELETE = Delete("ec2", "DeleteVolume")
_STATES = {"available": ACTIVE, "error": ACTIVE, "deleting": DELETING, "deleted": DELETED}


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
        type=(kind := volume.get("VolumeType", "")),
        units={f"volume:{kind}": volume["Size"]} if "Size" in volume else None,
    )


DRIVER = Volumes()
