"""EBS volumes."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Region
from leaksweep.cloud.kinds.base import Kind, resource
from leaksweep.domain.resources import ACTIVE, DELETED, DELETING, IN_USE, Resource

_STATES = {"available": ACTIVE, "error": ACTIVE, "deleting": DELETING, "deleted": DELETED}


class Volumes(Kind):
    name = "volume"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for volume in region.by_filter(region.ec2.describe_volumes, "Volumes", "volume-id", ids):
            attachments = volume.get("Attachments", ())
            yield resource(
                volume["VolumeId"],
                region,
                _STATES.get(volume["State"], IN_USE),
                volume,
                volume.get("CreateTime"),
                goes_with_instance=any(a.get("DeleteOnTermination") for a in attachments),
            )

    def delete(self, region: Region, found: Resource) -> None:
        region.ec2.delete_volume(VolumeId=found.id)
