"""SageMaker HyperPod clusters. They are only reported."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from botocore.exceptions import ClientError

from leaksweep.cloud.calls import Json, Read, code_of
from leaksweep.cloud.driver import Describer
from leaksweep.cloud.kinds import _sagemaker
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import ACTIVE, DELETING, Resource

DESCRIBE = Read("sagemaker", "DescribeCluster")
LIST = Read("sagemaker", "ListClusters")
READS = (LIST, DESCRIBE)


class HyperPodClusters(Describer):
    reads = (*READS, _sagemaker.TAGS)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        listed = region.items(LIST, "ClusterSummaries")
        return self.from_summaries(region, (each for each in listed if each["ClusterArn"] in ids))

    def from_summaries(self, region: Region, listed: Iterable[Json]) -> Iterator[Resource]:
        for each in listed:
            arn = each["ClusterArn"]
            item = _sagemaker.read(region, DESCRIBE, ClusterName=each["ClusterName"])
            status = partial(_status, region, each["ClusterName"])
            if item and (tags := _sagemaker.tags(region, status, arn)) is not None:
                units: Counter[str] = Counter()
                for group in item["InstanceGroups"]:
                    size = group.get("InstanceType", "")
                    units[f"sagemaker-cluster:{size}"] += group.get("CurrentCount", 0)
                yield Resource(
                    arn,
                    region.name,
                    DELETING if item["ClusterStatus"] == "Deleting" else ACTIVE,
                    tags,
                    each["CreationTime"].timestamp(),
                    name=each["ClusterName"],
                    units=units or None,
                )


def _status(region: Region, name: str) -> str | None:
    return (_sagemaker.read(region, DESCRIBE, ClusterName=name) or {}).get("ClusterStatus")


def on_eks(region: Region) -> list[tuple[str, str]]:
    """Return the ARN of each one that runs on an EKS cluster, with that cluster's."""
    try:
        listed = list(region.items(LIST, "ClusterSummaries"))
    except ClientError as error:
        if code_of(error) == "UnknownOperationException":  # The region has no HyperPod.
            return []
        raise
    pairs = []
    for each in listed:
        item = _sagemaker.read(region, DESCRIBE, ClusterName=each["ClusterName"]) or {}
        eks = (item.get("Orchestrator") or {}).get("Eks")
        if eks and item["ClusterStatus"] != "Deleting":
            pairs.append((each["ClusterArn"], eks["ClusterArn"]))
    return pairs


DRIVER = HyperPodClusters()
