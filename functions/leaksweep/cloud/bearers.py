"""Finds what bears a tag besides instances, in any service."""

from collections import defaultdict
from collections.abc import Iterator

from leaksweep.cloud.calls import filters, tags_of
from leaksweep.cloud.kinds import describer_of
from leaksweep.cloud.region import Region
from leaksweep.cloud.sources import EC2_TAGS, GROUP_TAGS
from leaksweep.cloud.tagging import GET_RESOURCES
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


def _listed(region: Region, key: str) -> Iterator[tuple[str, dict[str, str]]]:
    wanted = filters({"key": [key]})
    for tag in region.items(EC2_TAGS, "Tags", Filters=wanted, MaxResults=1000):
        yield tag["ResourceId"], tags_of([tag])
    for tag in region.items(GROUP_TAGS, "Tags", Filters=wanted, MaxRecords=100):
        yield group_id(region.name, tag["ResourceId"]), tags_of([tag])
    for each in region.items(
        GET_RESOURCES, "ResourceTagMappingList", TagFilters=[{"Key": key}], ResourcesPerPage=100
    ):
        if each["ResourceARN"].split(":")[2] not in ("ec2", "autoscaling"):
            yield each["ResourceARN"], tags_of(each.get("Tags"))
