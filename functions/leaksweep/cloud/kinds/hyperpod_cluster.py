"""SageMaker HyperPod clusters. They are only reported."""

from collections import Counter
from collections.abc import Iterator, Sequence

from botocore.exceptions import ClientError

from leaksweep.cloud.calls import Read, code_of
from leaksweep.cloud.driver import Describer
from leaksweep.cloud.kinds import _sagemaker
from leaksweep.cloud.region import Region
from leaksweep.domain.resources import ACTIVE, DELETING, Resource

DESCRIBE = Read("sagemaker", "DescribeCluster")
_LIST = Read("sagemaker", "ListClusters")
READS = (_LIST, DESCRIBE)


class HyperPodClusters(Describer):
    reads = (*READS, _sagemaker.TAGS)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for each in region.items(_LIST, "ClusterSummaries"):
            if (arn := each["ClusterArn"]) not in ids:
                continue
            item = _sagemaker.read(region, DESCRIBE, ClusterName=each["ClusterName"])
            if item and (tags := _sagemaker.tags(region, arn)) is not None:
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


def on_eks(region: Region) -> list[tuple[str, str]]:
    """Return the ARN of each one that runs on an EKS cluster, with that cluster's."""
    try:
        listed = list(region.items(_LIST, "ClusterSummaries"))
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
