"""The tags with which each launcher and controller marks its clusters."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from leaksweep.domain.basics.kinds import INSTANCE
from leaksweep.domain.basics.names import INTENT_TAG
from leaksweep.domain.observe.resources import Resource

GROUP_TAG = "aws:autoscaling:groupName"
FLEET_TAG, SPOT_FLEET_TAG = "aws:ec2:fleet-id", "aws:ec2spot:fleet-request-id"
FLEET_TAGS = (FLEET_TAG, SPOT_FLEET_TAG)
NODE_GROUP_TAG = "eks:nodegroup-name"


class Launcher(NamedTuple):
    name: str
    cluster_tags: tuple[str, ...] = ()  # Their value is a cluster's name.
    # Each role is a tag and its value.
    heads: tuple[tuple[str, str], ...] = ()
    workers: tuple[tuple[str, str], ...] = ()
    signs: tuple[str, ...] = ()  # The tags on nodes that it would replace, if it is a controller.

    def marks(self, tags: Mapping[str, str]) -> bool:
        return any(key in tags for key in self.cluster_tags)


_RAY_HEAD, _RAY_WORKER = ("ray-node-type", "head"), ("ray-node-type", "worker")
_PARALLEL_ROLE, _EMR_ROLE = "parallelcluster:node-type", "aws:elasticmapreduce:instance-group-role"

SKYPILOT = Launcher(
    "SkyPilot",
    ("skypilot-cluster-name",),
    heads=(("skypilot-head-node", "1"), _RAY_HEAD),
    workers=(("skypilot-head-node", "0"), _RAY_WORKER),
)
RAY = Launcher("Ray", ("ray-cluster-name",), heads=(_RAY_HEAD,), workers=(_RAY_WORKER,))
_PARALLEL = Launcher(
    "ParallelCluster",
    ("parallelcluster:cluster-name",),
    heads=((_PARALLEL_ROLE, "HeadNode"),),
    workers=((_PARALLEL_ROLE, "Compute"),),
    signs=("parallelcluster:cluster-name",),
)
_DASK = Launcher("Dask", ("Dask Cluster",))
_EMR = Launcher(
    "EMR",
    ("aws:elasticmapreduce:job-flow-id",),
    heads=((_EMR_ROLE, "MASTER"),),
    workers=((_EMR_ROLE, "CORE"), (_EMR_ROLE, "TASK")),
    signs=("aws:elasticmapreduce:job-flow-id",),
)
_EKS = Launcher(
    "EKS",
    ("eks:eks-cluster-name", "eks:cluster-name"),
    signs=(NODE_GROUP_TAG, "eks:cluster-name", "eks:eks-cluster-name"),
)
_KARPENTER = Launcher(
    "Karpenter",
    ("karpenter.sh/nodepool",),
    signs=("karpenter.sh/nodepool", "karpenter.sh/provisioner-name"),
)
_GROUP = Launcher("Auto Scaling", (GROUP_TAG,))
_INTENT = Launcher("leaksweep", (INTENT_TAG,))
_FLEET = Launcher("fleet", FLEET_TAGS)
UNKNOWN = Launcher("")

# Who names an instance's cluster. The first match wins: SkyPilot sets Ray's tags too, and EKS nodes
# may be in a group.
LAUNCHERS = (SKYPILOT, RAY, _PARALLEL, _DASK, _EMR, _EKS, _KARPENTER, _GROUP, _INTENT, _FLEET)
# Each of these names one cluster. A controller's tag does not, since its nodes serve many intents.
CLUSTER_TAGS = tuple(
    key for each in (SKYPILOT, RAY, _PARALLEL, _DASK, _GROUP, _FLEET) for key in each.cluster_tags
)
# Who would replace an instance. The first match wins: Karpenter's nodes have EKS's tags too, and
# Batch's have those of ECS.
CONTROLLERS = (
    _KARPENTER,
    _EMR,
    Launcher("AWS Batch", signs=("AWSBatchServiceTag",)),
    Launcher("ECS", signs=("AmazonECSManaged",)),
    _EKS,
    _PARALLEL,
    Launcher("Cluster API", signs=("sigs.k8s.io/cluster-api-provider-aws/role",)),
    Launcher("Spot Elastigroup", signs=("spotinst:aws:ec2:group:id",)),
)


def identify(tags: Mapping[str, str]) -> tuple[Launcher, str]:
    """Return an instance's launcher and its cluster's name, which is empty if it stands alone."""
    for launcher in LAUNCHERS:
        for key in launcher.cluster_tags:
            if tags.get(key):
                return launcher, tags[key]
    return _DASK if tags.get("createdBy") == "dask-cloudprovider" else UNKNOWN, ""


def before_adoption(tags: Mapping[str, str]) -> tuple[Launcher, str]:
    """Do as `identify` does, but ignore an intent's tag."""
    return identify({key: value for key, value in tags.items() if key != INTENT_TAG})


def shown_by(resources: Iterable[Resource]) -> str:
    """Name the launcher whose tags the first of these instances bears, if it is one we know."""
    tags = next((each.tags for each in resources if each.kind is INSTANCE), {})
    return before_adoption(tags)[0].name
