"""Listings by tag. They are far lighter than descriptions, and cover every kind at once."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import FILTER_VALUES, Json, Region, chunks, filters
from leaksweep.domain.names import INTENT_TAG, KEEP_TAG
from leaksweep.domain.resources import group_id

_NOT_RUNNING = ("pending", "shutting-down", "terminated", "stopping", "stopped")
_GROUP_RULE = "sgr-"  # It goes with its security group.

Tagged = Iterator[tuple[str, str]]  # (tag value, resource id)


def of_deployment(region: Region, deployment: str, wide: bool) -> Tagged:
    """Yield what bears a tag that starts as ours do. The caller compares values exactly."""
    wanted = [*filters({"key": [INTENT_TAG]}), {"Name": "value", "Values": [f"{deployment}-*"]}]
    if not wide:
        wanted += filters({"resource-type": ["instance"]})
    yield from _ec2(region, INTENT_TAG, wanted)
    if wide:
        yield from _groups(region, INTENT_TAG)


def of_intents(region: Region, intents: Sequence[str]) -> Tagged:
    for chunk in chunks(intents, FILTER_VALUES):
        yield from _ec2(region, INTENT_TAG, filters({"key": [INTENT_TAG], "value": chunk}))
    yield from _groups(region, INTENT_TAG)


def kept(region: Region, with_groups: bool) -> set[str]:
    found = list(_ec2(region, KEEP_TAG, filters({"key": [KEEP_TAG]})))
    found += _groups(region, KEEP_TAG) if with_groups else ()
    return {resource_id for _, resource_id in found}


def not_running(region: Region) -> dict[str, str]:
    """Return the state of each instance that is not running, without describing any."""
    statuses = region.pages(
        region.ec2.describe_instance_status,
        "InstanceStatuses",
        IncludeAllInstances=True,
        Filters=filters({"instance-state-name": _NOT_RUNNING}),
        MaxResults=1000,
    )
    return {each["InstanceId"]: each["InstanceState"]["Name"] for each in statuses}


def _ec2(region: Region, key: str, wanted: list[Json]) -> Tagged:
    for tag in region.pages(region.ec2.describe_tags, "Tags", Filters=wanted, MaxResults=1000):
        if tag["Key"] == key and not tag["ResourceId"].startswith(_GROUP_RULE):
            yield tag.get("Value", ""), tag["ResourceId"]


def _groups(region: Region, key: str) -> Tagged:
    call = region.autoscaling.describe_tags
    for tag in region.pages(call, "Tags", Filters=filters({"key": [key]}), MaxRecords=100):
        if tag["Key"] == key:
            yield tag.get("Value", ""), group_id(region.name, tag["ResourceId"])
