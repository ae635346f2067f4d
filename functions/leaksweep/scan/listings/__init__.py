"""How to list each kind that bills, tagged or not.

The drivers convert what is listed, and give its units of each price. A listing adds the words for
its row, and may make calls that the stack is not granted.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from leaksweep.cloud.region import Region
from leaksweep.scan.billables import Billable
from leaksweep.scan.listings import compute, ec2, services


class Listing(NamedTuple):
    what: str  # Its name among what could not be read.
    kinds: tuple[str, ...]
    read: Callable[[Region], Iterable[Billable]]


def _jobs(word: str, noun: str = "") -> Listing:
    kind, noun = f"sagemaker-{word}-job", f"{noun or word} job"
    return Listing(f"SageMaker {noun}s", (kind,), partial(compute.jobs, kind, noun))


LISTINGS = (
    Listing("spot requests", ("spot-request",), ec2.spot_requests),
    Listing("volumes", ("volume",), ec2.volumes),
    Listing("addresses", ("address",), ec2.addresses),
    Listing("dedicated hosts", ("host",), ec2.hosts),
    Listing("capacity reservations", ("capacity-reservation",), ec2.reservations),
    Listing("kept snapshots", ("snapshot",), ec2.kept_snapshots),
    Listing("NAT gateways", ("nat-gateway",), ec2.nat_gateways),
    Listing("VPC endpoints", ("vpc-endpoint",), ec2.endpoints),
    Listing("load balancers", ("load-balancer",), ec2.load_balancers),
    Listing("classic load balancers", ("classic-load-balancer",), ec2.classic_balancers),
    Listing("EKS clusters", ("eks-cluster", "eks-fargate-profile"), compute.eks_clusters),
    Listing("EMR clusters", ("emr-cluster",), compute.emr),
    Listing("SageMaker endpoints", ("sagemaker-endpoint",), compute.endpoints),
    Listing("SageMaker notebooks", ("sagemaker-notebook",), compute.notebooks),
    *map(_jobs, ("training", "processing", "transform", "optimization")),
    _jobs("hyper-parameter-tuning", "tuning"),
    _jobs("automl", "AutoML"),
    Listing("SageMaker Studio apps", ("sagemaker-app",), compute.apps),
    Listing("HyperPod clusters", ("hyperpod-cluster",), compute.hyperpods),
    Listing("RDS instances", ("rds-instance",), services.databases),
    Listing("RDS clusters", ("rds-cluster",), services.database_clusters),
    Listing("EFS file systems", ("efs-file-system",), services.efs),
    Listing("FSx file systems", ("fsx-file-system",), services.fsx),
    Listing("ECS tasks", ("ecs-service", "ecs-task"), services.on_fargate),
)
