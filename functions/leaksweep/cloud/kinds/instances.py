"""Instances."""

import hashlib
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from leaksweep.cloud.calls import Json, Region, chunks, code_of, explain, tags_of
from leaksweep.cloud.kinds.base import Kind, resource
from leaksweep.domain.resources import INSTANCE, Resource, group_id
from leaksweep.domain.teardown import Removal

_BATCH = 500
_ALLOWANCE = 1000  # EC2's burst of terminations. The rest wait until it has filled again.
_SPLITS = 80  # Of one intent's batches. EC2's burst of calls is 100.
_THROTTLED = "RequestLimitExceeded"
_PAUSES = (2, 4, 8, 16)

Batch = list[Sequence[str]]  # Instance ids, grouped by intent.


class Instances(Kind):
    name = INSTANCE

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        call = region.ec2.describe_instances
        for reservation in region.by_filter(call, "Reservations", "instance-id", ids):
            for item in reservation["Instances"]:
                yield _instance(region, item)

    def delete(self, region: Region, found: Resource) -> None:
        _terminate(region, [found.id])

    def remove(
        self, reader: Region, deleter: Region, groups: Sequence[Sequence[Resource]], done: Removal
    ) -> None:
        """Terminate in batches. One bad id fails a whole batch, so a failed one is split."""
        queue = deque(_batches(groups, deleter.clock.now()))
        allowance, splits = _ALLOWANCE, _SPLITS
        while queue:
            batch = queue.popleft()
            ids = [instance for group in batch for instance in group]
            if deleter.expired or len(ids) > allowance:
                done.deferred.update(i for i in ids if i not in done.errors)
                continue
            try:
                _terminate(deleter, ids)
            except Exception as error:
                done.errors.update(dict.fromkeys(ids, explain(error)))
                if code_of(error) in ("", _THROTTLED) or len(ids) == 1:
                    continue
                # Intents are told apart first, so one that is stuck holds up no other (P8).
                if len(batch) > 1:
                    queue.extendleft(reversed(_halves(batch)))
                elif splits > 0:
                    splits -= 2
                    queue.extend([half] for half in _halves(ids))
            else:
                allowance -= len(ids)
                done.accepted.update(ids)
                for instance in ids:
                    done.errors.pop(instance, None)


def _batches(groups: Sequence[Sequence[Resource]], salt: float) -> list[Batch]:
    """Pack small clusters first. Each attempt orders the ids anew, so splits fall differently."""

    def shuffled(instance: str) -> bytes:
        return hashlib.sha256(f"{salt}{instance}".encode()).digest()

    batches: list[Batch] = []
    for group in sorted(groups, key=len):
        for part in chunks(sorted((found.id for found in group), key=shuffled), _BATCH):
            if not batches or sum(map(len, batches[-1])) + len(part) > _BATCH:
                batches.append([])
            batches[-1].append(part)
    return batches


def _halves(items: list[Any]) -> list[list[Any]]:
    return [items[: len(items) // 2], items[len(items) // 2 :]]


def _terminate(region: Region, ids: list[str]) -> None:
    for pause in (*_PAUSES, None):
        try:
            region.ec2.terminate_instances(InstanceIds=ids)
            return
        except Exception as error:
            if code_of(error) != _THROTTLED or not pause:
                raise
            if region.clock.now() + pause >= region.deadline:
                raise
            region.clock.sleep(pause)


def _instance(region: Region, item: Json) -> Resource:
    tags = tags_of(item.get("Tags"))
    group = tags.get("aws:autoscaling:groupName")
    parents = (
        group and group_id(region.name, group),
        tags.get("aws:ec2:fleet-id"),
        tags.get("aws:ec2spot:fleet-request-id"),
        item.get("SpotInstanceRequestId"),
    )
    attachments = {
        each["NetworkInterfaceId"]: each.get("Attachment", {})
        for each in item.get("NetworkInterfaces", ())
    }
    disks = [each["Ebs"] for each in item.get("BlockDeviceMappings", ()) if "Ebs" in each]
    takes = [disk["VolumeId"] for disk in disks if disk.get("DeleteOnTermination")]
    takes += [name for name, each in attachments.items() if each.get("DeleteOnTermination")]
    # LaunchTime is the latest start, so it would make an old instance look new.
    attached = [
        each["AttachTime"]
        for each in attachments.values()
        if each.get("DeviceIndex") == 0 and each.get("AttachTime")
    ]
    return resource(
        item["InstanceId"],
        region,
        item["State"]["Name"],
        item,
        min(attached, default=None),
        type=item.get("InstanceType", ""),
        parents=tuple(parent for parent in parents if parent),
        takes=tuple(takes),
    )
