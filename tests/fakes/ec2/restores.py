"""EC2's calls that make images, volumes and instances from snapshots, and what those depend on."""

from operator import itemgetter

from tests.fakes.ec2 import filters, shapes
from tests.fakes.errors import aws_error

# Every region has these, each with its VPC and the last letter of its zone.
SUBNETS = {
    "subnet-default": ("vpc-default", "a"),
    "subnet-b": ("vpc-default", "b"),
    "subnet-c1": ("vpc-default", "c"),
    "subnet-c2": ("vpc-default", "c"),
    "subnet-elsewhere": ("vpc-other", "a"),
}
_TUNING = {"gp3": {"Iops", "Throughput"}, "io1": {"Iops"}, "io2": {"Iops"}}
_TUNING |= {"gp3a": _TUNING["gp3"], "io2a": _TUNING["io2"]}


class Restores:
    def describe_subnets(self, Filters=()):
        rows = (
            {"SubnetId": subnet, "VpcId": vpc, "AvailabilityZone": self._region.name + zone}
            for subnet, (vpc, zone) in SUBNETS.items()
        )
        fields = {"subnet-id": itemgetter("SubnetId"), "vpc-id": itemgetter("VpcId")}
        return {"Subnets": list(filter(filters.predicate(Filters, fields), rows))}

    def create_security_group(self, GroupName, VpcId, Description, TagSpecifications=()):
        if any((g.name, g.vpc) == (GroupName, VpcId) for g in self._region.alive("security-group")):
            raise aws_error("InvalidGroup.Duplicate")
        tags = _tags(TagSpecifications)
        made = self._region.create("security-group", tags, name=GroupName, vpc=VpcId)
        return {"GroupId": made.id}

    def register_image(self, Name, BlockDeviceMappings, TagSpecifications=(), **settings):
        if any(image.name == Name for image in self._region.alive("image")):
            raise aws_error("InvalidAMIName.Duplicate")
        uses = tuple(self._completed(each["Ebs"]["SnapshotId"]) for each in BlockDeviceMappings)
        tags = _tags(TagSpecifications)
        made = self._region.create("image", tags, name=Name, uses=uses, facts=settings)
        return {"ImageId": made.id}

    def create_volume(self, AvailabilityZone, ClientToken, TagSpecifications=(), **ebs):
        region = self._region
        if volume := region.client_tokens.get(ClientToken):
            if not volume.alive or volume.zone != AvailabilityZone:
                raise aws_error("IdempotentParameterMismatch")
        else:
            tags, described = _tags(TagSpecifications), self._disk(ebs)
            volume = region.create("volume", tags, zone=AvailabilityZone, **described)
            region.client_tokens[ClientToken] = volume
        return self._tagged(shapes.volume(volume), volume)

    def attach_volume(self, InstanceId, VolumeId, Device):
        region = self._region
        instance, volume = region.known("instance", InstanceId), region.known("volume", VolumeId)
        if volume.attached_to:
            raise aws_error("VolumeInUse")
        if instance.state not in ("running", "stopped"):
            raise aws_error("IncorrectState")
        if shapes.volume(volume)["AvailabilityZone"] != instance.zone:
            raise aws_error("InvalidVolume.ZoneMismatch")
        facts = volume.facts | {"Device": Device}
        volume.change(region.now(), attached_to=instance, attached_at=region.now(), facts=facts)
        instance.change(region.now(), attachments=(*instance.attachments, volume))
        return {}

    def _launch_from_snapshots(self, request, tags, token):
        """Return nothing unless the image was registered here."""
        region = self._region
        if request.get("ImageId") not in region.resources:
            return []
        image, cards = region.known("image", request["ImageId"]), request["NetworkInterfaces"]
        if cards[1:] and any("AssociatePublicIpAddress" in each for each in cards):
            raise aws_error("InvalidParameterCombination", "a public address needs one interface")
        mappings = request["BlockDeviceMappings"]
        disks = [self._disk(each["Ebs"] | {"Device": each["DeviceName"]}) for each in mappings]
        if disks[0]["parent"] is not image.uses[0]:
            raise aws_error("InvalidBlockDeviceMapping", "the root's snapshot is the image's")
        groups = dict.fromkeys(group for each in cards for group in each["Groups"])
        instance = region.instance(
            tags.get("instance"),
            volume_tags=tags.get("volume"),
            interface_tags=tags.get("network-interface"),
            zone=request["Placement"]["AvailabilityZone"],
            type=request["InstanceType"],
            subnets=(cards[0]["SubnetId"],),
            uses=tuple(region.known("security-group", each) for each in groups),
            client_token=token,
        )
        vars(instance.attachments[-1]).update(disks[0])
        for disk in disks[1:]:
            region.create("volume", tags.get("volume"), attached_to=instance, **disk)
        return [instance]

    def _disk(self, ebs):
        """Return a volume's fields. Its `parent` is the snapshot that it is made from."""
        if ebs.keys() & {"Iops", "Throughput"} - _TUNING.get(ebs["VolumeType"], set()):
            raise aws_error("InvalidParameterCombination", f"a {ebs['VolumeType']} is not tuned")
        facts = dict(ebs)
        snapshot = self._completed(facts.pop("SnapshotId"))
        return {
            "parent": snapshot,
            "size": facts.pop("Size", None) or facts.pop("VolumeSize"),
            "delete_on_termination": facts.pop("DeleteOnTermination", False),
            "facts": facts,
        }

    def _completed(self, snapshot_id):
        snapshot = self._region.known("snapshot", snapshot_id)
        if snapshot.state != "completed":
            raise aws_error("IncorrectState", f"{snapshot_id} is {snapshot.state}")
        return snapshot


def _tags(specifications):
    return {tag["Key"]: tag["Value"] for each in specifications for tag in each["Tags"]}
