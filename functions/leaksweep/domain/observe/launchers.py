"""How each launcher marks its clusters."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from leaksweep.domain.basics.kinds import INSTANCE
from leaksweep.domain.basics.names import INTENT_TAG
from leaksweep.domain.observe.resources import Resource

GROUP_TAG = "aws:autoscaling:groupName"
FLEET_TAG, SPOT_FLEET_TAG = "aws:ec2:fleet-id", "aws:ec2spot:fleet-request-id"
FLEET_TAGS = (FLEET_TAG, SPOT_FLEET_TAG)


class Launcher(NamedTuple):
    name: str
    cluster_tags: tuple[str, ...]
    # Each role is a tag and its value.
    heads: tuple[tuple[str, str], ...] = ()
    workers: tuple[tuple[str, str], ...] = ()


_RAY_HEAD, _RAY_WORKER = ("ray-node-type", "head"), ("ray-node-type", "worker")
_PARALLEL_ROLE, _EMR_ROLE = "parallelcluster:node-type", "aws:elasticmapreduce:instance-group-role"

SKYPILOT = Launcher(
    "SkyPilot",
    ("skypilot-cluster-name",),
    heads=(("skypilot-head-node", "1"), _RAY_HEAD),
    workers=(("skypilot-head-node", "0"), _RAY_WORKER),
)
DASK = Launcher("Dask", ("Dask Cluster",))
UNKNOWN = Launcher("", ())

# The first match wins: SkyPilot sets Ray's tags too, and EKS nodes may be in a group.
LAUNCHERS = (
    SKYPILOT,
    Launcher("Ray", ("ray-cluster-name",), heads=(_RAY_HEAD,), workers=(_RAY_WORKER,)),
    Launcher(
        "ParallelCluster",
        ("parallelcluster:cluster-name",),
        heads=((_PARALLEL_ROLE, "HeadNode"),),
        workers=((_PARALLEL_ROLE, "Compute"),),
    ),
    DASK,
    Launcher(
        "EMR",
        ("aws:elasticmapreduce:job-flow-id",),
        heads=((_EMR_ROLE, "MASTER"),),
        workers=((_EMR_ROLE, "CORE"), (_EMR_ROLE, "TASK")),
    ),
    Launcher("EKS", ("eks:eks-cluster-name", "eks:cluster-name")),
    Launcher("Karpenter", ("karpenter.sh/nodepool",)),
    Launcher("Auto Scaling", (GROUP_TAG,)),
    Launcher("leaksweep", (INTENT_TAG,)),
    Launcher("fleet", FLEET_TAGS),
)


def identify(tags: Mapping[str, str]) -> tuple[Launcher, str]:
    """Return an instance's launcher and its cluster's name, which is empty if it stands alone."""
    for launcher in LAUNCHERS:
        for key in launcher.cluster_tags:
            if tags.get(key):
                return launcher, tags[key]
    return DASK if tags.get("createdBy") == "dask-cloudprovider" else UNKNOWN, ""


def shown_by(resources: Iterable[Resource]) -> str:
    """Name the launcher whose tags the first of these instances bears, if it is one we know."""
    tags = next((each.tags for each in resources if each.kind is INSTANCE), {})
    return identify({key: value for key, value in tags.items() if key != INTENT_TAG})[0].name
