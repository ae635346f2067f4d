"""Finds what bears a tag besides instances, in any service."""

from collections import defaultdict
from collections.abc import Iterator

from leaksweep.cloud.calls import filters, tags_of
from leaksweep.cloud.kinds import describer_of
from leaksweep.cloud.region import Region
from leaksweep.cloud.sources import GROUP_TAGS, TagsById, ec2_tags, in_any_service
from leaksweep.domain.basics.kinds import INSTANCE, OTHER, UNKNOWN, group_id, kind_of
from leaksweep.domain.observe.resources import LISTED, Resource


def of_tag(region: Region, key: str) -> Iterator[Resource]:
    """The Tagging API also lists what was deleted, so each kind that has a driver is described."""
    by_kind = defaultdict(list)
    for each, tags in _listed(region, key):
        if (kind := kind_of(each)) in (OTHER, UNKNOWN):
            yield Resource(each, region.name, LISTED, tags)
        elif kind is not INSTANCE:
            by_kind[kind].append(each)
    for kind, ids in by_kind.items():
        yield from describer_of(kind).describe(region, ids)


def _listed(region: Region, key: str) -> TagsById:
    wanted = filters({"key": [key]})
    for tag in ec2_tags(region, wanted):
        yield tag["ResourceId"], tags_of([tag])
    for tag in region.items(GROUP_TAGS, "Tags", Filters=wanted, MaxRecords=100):
        yield group_id(region.name, tag["ResourceId"]), tags_of([tag])
    for arn, tags in in_any_service(region, key):
        if arn.split(":")[2] not in ("ec2", "autoscaling"):
            yield arn, tags
