"""The snapshots that keep an ended cluster's disks, and what else keeping them takes."""

from collections.abc import Iterator, Mapping, Sequence

from leaksweep.cloud.calls import FILTER_VALUES, Delete, Json, Read, Save, chunks, filters, tags_of
from leaksweep.cloud.driver import resource
from leaksweep.cloud.kinds import instance, volume
from leaksweep.cloud.region import Region
from leaksweep.domain.basics.kinds import INSTANCE, VOLUME, instances_among
from leaksweep.domain.basics.text import printable
from leaksweep.domain.basics.undo_tags import UNDO_TAG
from leaksweep.domain.observe.resources import Resource
from leaksweep.domain.safety import Permit, SavePermit

DESCRIBE, IMAGES = Read("ec2", "DescribeSnapshots"), Read("ec2", "DescribeImages")
READS = (DESCRIBE, IMAGES)
# It can also read user data, so only the worker has it, and only for what bears an intent's tag.
PROTECTION = Read("ec2", "DescribeInstanceAttribute")
OF_INSTANCE, OF_VOLUME = Save("ec2", "CreateSnapshots"), Save("ec2", "CreateSnapshot")
DELETE, DEREGISTER = Delete("ec2", "DeleteSnapshot"), Delete("ec2", "DeregisterImage")

_MOST_EXCLUDED = 40
_OF_INSTANCE = """
    Architecture BootMode CurrentInstanceBootMode EbsOptimized EnaSupport IamInstanceProfile
    InstanceLifecycle InstanceType KeyName MetadataOptions Placement PlatformDetails RootDeviceName
    SriovNetSupport TpmSupport VirtualizationType
"""
_OF_INTERFACE = "Groups InterfaceType NetworkInterfaceId PrivateIpAddress SourceDestCheck SubnetId"
_OF_ATTACHMENT = "DeleteOnTermination DeviceIndex NetworkCardIndex"
_OF_VOLUME = "AvailabilityZone Iops Size Throughput VolumeType"


def kept_for(region: Region, intent_ids: Sequence[str]) -> Iterator[Resource]:
    """Yield the account's snapshots that were kept for these intents."""
    for chunk in chunks(intent_ids, FILTER_VALUES):
        wanted = {"OwnerIds": ["self"], "Filters": filters({f"tag:{UNDO_TAG}": chunk})}
        for item in region.items(DESCRIBE, "Snapshots", MaxResults=1000, **wanted):
            yield from_item(region, item)


def from_item(region: Region, item: Json) -> Resource:
    """It bills for the blocks that were written, which are at most its volume's size."""
    written = item.get("FullSnapshotSizeInBytes")
    return resource(
        item["SnapshotId"],
        region,
        item["State"],
        item,
        item.get("StartTime"),
        part_of=item.get("VolumeId", ""),
        busy=printable(item.get("StateMessage", ""), 200),
        units={"snapshot:": round(written / 2**30, 3) if written else item.get("VolumeSize", 0)},
    )


def images_for(region: Region, intent_ids: Sequence[str]) -> Iterator[Resource]:
    """Yield what a killed `restore` has left. A snapshot cannot be deleted while it has one."""
    wanted = filters({f"tag:{UNDO_TAG}": intent_ids})
    for item in region.items(IMAGES, "Images", Owners=["self"], Filters=wanted):
        yield resource(item["ImageId"], region, item["State"], item)


def is_protected(region: Region, instance_id: str) -> bool:
    reply = region.read(PROTECTION, InstanceId=instance_id, Attribute="disableApiTermination")
    return bool(reply["DisableApiTermination"]["Value"])


def recipes(region: Region, ids: Sequence[str]) -> dict[str, Json]:
    """Return the fields `instance`, `disks` and `tags` of each instance's or volume's `Recipe`."""
    found = region.by_filter(instance.DESCRIBE, "Reservations", "instance-id", instances_among(ids))
    nodes = {item["InstanceId"]: item for each in found for item in each["Instances"]}
    devices: dict[str, Json] = {each: {each: {}} for each in ids if each.startswith(VOLUME.ids)}
    devices |= {each: _devices(item) for each, item in nodes.items()}
    wanted = sorted({disk for each in devices.values() for disk in each})
    shown = region.by_filter(volume.DESCRIBE, "Volumes", "volume-id", wanted)
    items = nodes | {item["VolumeId"]: item for item in shown}
    return {
        source: {
            "instance": _settings(nodes[source]) if source in nodes else {},
            "disks": {v: _only(items[v], _OF_VOLUME) | how for v, how in disks.items()},
            "tags": {each: tags_of(items[each].get("Tags")) for each in (source, *disks)},
        }
        for source, disks in devices.items()
        if disks and items.keys() >= disks.keys()
    }


def _devices(item: Json) -> Json:
    mappings = (each for each in item.get("BlockDeviceMappings", ()) if "Ebs" in each)
    return {
        each["Ebs"]["VolumeId"]: _only(each | each["Ebs"], "DeviceName DeleteOnTermination")
        for each in mappings
    }


def _settings(item: Json) -> Json:
    interfaces = [
        _only(each, _OF_INTERFACE) | _only(each.get("Attachment", {}), _OF_ATTACHMENT)
        for each in item.get("NetworkInterfaces", ())
    ]
    return _only(item, _OF_INSTANCE) | {"NetworkInterfaces": interfaces}


def _only(item: Json, fields: str) -> Json:
    return {name: item[name] for name in fields.split() if name in item}


def take(
    region: Region, permit: SavePermit, tags: Mapping[str, str], left_out: Sequence[str]
) -> None:
    """Ask for a snapshot of the volume, or of the instance's volumes apart from those left out."""
    found, pairs = permit.resource, [{"Key": key, "Value": value} for key, value in tags.items()]
    common: Json = {
        "Description": f"A disk of {found.id}, kept for `leaksweep restore {tags[UNDO_TAG]}`",
        "TagSpecifications": [{"ResourceType": "snapshot", "Tags": pairs}],
    }
    if found.kind is INSTANCE:
        which = {"InstanceId": found.id, "ExcludeDataVolumeIds": list(left_out[:_MOST_EXCLUDED])}
        region.save(OF_INSTANCE, permit, InstanceSpecification=which, **common)
    else:
        region.save(OF_VOLUME, permit, VolumeId=found.id, **common)


def delete(region: Region, permit: Permit) -> None:
    if permit.resource.id.startswith("ami-"):
        region.delete(DEREGISTER, permit, ImageId=permit.resource.id)
    else:
        region.delete(DELETE, permit, SnapshotId=permit.resource.id)
