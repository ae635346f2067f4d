"""Finds what the controllers in an EKS cluster have made. Deleting the cluster leaves it all."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from leaksweep.cloud import sources
from leaksweep.cloud.kinds import eks, instance, volume
from leaksweep.cloud.kinds.balancers import BALANCER, CLASSIC, balancer_tags
from leaksweep.cloud.region import Region
from leaksweep.domain.basics.names import INTENT_TAG, KEEP_TAG
from leaksweep.domain.observe.launchers import NODE_GROUP_TAG
from leaksweep.domain.observe.resources import Resource
from leaksweep.domain.record.node_managers import EKS_NAME_TAGS, EKS_OWNED_PREFIX, eks_clusters

Leavings = Iterator[tuple[str, Resource]]  # (a cluster's name, a resource)


def in_ec2(region: Region, clusters: Sequence[str]) -> Leavings:
    """Yield nodes and volumes, but not those that go with a node or a tagged node group."""
    listed = sources.with_values(region, EKS_NAME_TAGS, clusters)
    listed |= sources.with_values(region, [EKS_OWNED_PREFIX + name for name in clusters], ["owned"])
    ids = sorted(listed)
    nodes = instance.matching(region, "instance-id", [i for i in ids if i.startswith("i-")])
    volumes = volume.DRIVER.describe(region, [i for i in ids if i.startswith("vol-")])

    @cache
    def tagged_groups(cluster: str) -> set[str]:
        groups = eks.NODE_GROUPS.of_cluster(region, cluster)
        return {g["nodegroupName"] for g in groups if {INTENT_TAG, KEEP_TAG} & {*g.get("tags", ())}}

    for found in (each for each in (*nodes, *volumes) if not each.goes_with_instance):
        group = found.tags.get(NODE_GROUP_TAG) if found.kind.holds_gate else None
        for name in _owners(found.tags, clusters):
            if not (group and group in tagged_groups(name)):
                yield name, found


def balancers(region: Region, clusters: Sequence[str]) -> Leavings:
    for driver, listed in (
        (BALANCER, balancer_tags(region, 0)),
        (CLASSIC, CLASSIC.tags_by_id(region, 0)),
    ):
        arns = [arn for arn, tags in listed if _owners(tags, clusters)]
        for found in driver.describe(region, arns):
            yield from ((name, found) for name in _owners(found.tags, clusters))


def _owners(tags: Mapping[str, str], clusters: Sequence[str]) -> list[str]:
    return sorted(eks_clusters(tags).intersection(clusters))
