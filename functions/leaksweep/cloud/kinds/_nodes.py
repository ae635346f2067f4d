"""Finds the instances that a fleet or another service runs, by a tag that AWS puts on them."""

from collections import Counter
from collections.abc import Iterable, Sequence

from leaksweep.cloud import sources
from leaksweep.cloud.kinds import instance
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import Resource

READS = (instance.DESCRIBE, sources.EC2_TAGS)


def tagged_with(region: Region, key: str, values: Sequence[str]) -> list[Resource]:
    """Return those that are not terminated. One read may miss a kept node, so there are two."""
    found = {each.id: each for each in instance.matching(region, f"tag:{key}", values)}
    missed = [each for _, each in sources.instances_with(region, key, values) if each not in found]
    return [*found.values(), *instance.matching(region, "instance-id", missed)]


def running_types(nodes: Iterable[Resource]) -> Counter[str]:
    return Counter(node.type for node in nodes if node.running)
