"""EC2's calls about snapshots and their images, and the tags on which the stack may make them."""

from operator import attrgetter

from tests.fakes.ec2 import shapes
from tests.fakes.errors import Misuse, aws_error

_SHORTEST_PAUSE = 15  # Seconds between two snapshots of one volume.


class Snapshots:
    def create_snapshots(self, InstanceSpecification, **request):
        instance = self._region.known("instance", InstanceSpecification["InstanceId"])
        if not instance.alive:
            raise aws_error("IncorrectInstanceState", f"{instance.id} is {instance.state}")
        volumes = shapes.of_kind(instance.attachments, "volume")
        left_out = InstanceSpecification.get("ExcludeDataVolumeIds", ())
        if volumes[0].id in left_out:
            raise aws_error("InvalidParameterValue", "the root volume is no data volume")
        taken = self._take(instance, [each for each in volumes if each.id not in left_out], request)
        return {"Snapshots": taken}

    def create_snapshot(self, VolumeId, **request):
        volume = self._region.known("volume", VolumeId)
        return self._take(volume, [volume], request)[0]

    def _take(self, source, volumes, request):
        region, faults = self._region, self._region.faults
        if "CopyTagsFromSource" in request:
            raise Misuse("that would copy the intent's tag")
        tags = {t["Key"]: t["Value"] for each in request["TagSpecifications"] for t in each["Tags"]}
        if len(tags) > 50 or any(len(value) > 256 for value in tags.values()):
            raise aws_error("TagLimitExceeded")
        allowed = "leaksweep-intent" in source.tags and "leaksweep-keep" not in source.tags
        if not allowed or faults.strikes(faults.snapshot_denied):
            raise aws_error("UnauthorizedOperation", "not authorized to ec2:CreateSnapshots")
        recent = (s for volume in volumes for s in volume.children)
        if any(region.now() < each.born + _SHORTEST_PAUSE for each in recent):
            raise aws_error("SnapshotCreationPerVolumeRateExceeded")
        made = [region.snapshot(volume, tags) for volume in volumes]
        return [self._tagged(shapes.snapshot(each), each) for each in made]

    def describe_snapshots(self, **request):
        def read():
            fields = {"snapshot-id": attrgetter("id"), "status": attrgetter("state")}
            found = self._select("snapshot", request, "SnapshotIds", fields)
            return [self._tagged(shapes.snapshot(each), each) for each in found]

        if request.get("OwnerIds") != ["self"]:
            raise Misuse("without OwnerIds, EC2 also lists everybody's public snapshots")
        return self._page(request, "Snapshots", read)

    def delete_snapshot(self, SnapshotId):
        snapshot = self._deletable("snapshot", SnapshotId)
        if any(snapshot in image.uses for image in self._region.alive("image")):
            raise aws_error("InvalidSnapshot.InUse", f"{SnapshotId} is in use by an image")
        return self._remove_own(snapshot)

    def describe_images(self, **request):
        def read():
            found = self._select("image", request, "ImageIds", {"name": attrgetter("name")})
            return [self._tagged(shapes.image(each), each) for each in found]

        return self._page(request, "Images", read)

    def deregister_image(self, ImageId):
        return self._remove_own(self._deletable("image", ImageId))

    def _remove_own(self, resource):
        if "leaksweep-undo" not in resource.tags or "leaksweep-keep" in resource.tags:
            raise aws_error("UnauthorizedOperation", f"not authorized to delete {resource.id}")
        self._region.remove(resource)
        return {}

    def describe_instance_attribute(self, InstanceId, Attribute):
        if Attribute != "disableApiTermination":
            raise Misuse(f"the stack has no business with {Attribute}")
        protected = self._region.known("instance", InstanceId).protected
        return {"InstanceId": InstanceId, "DisableApiTermination": {"Value": protected}}
