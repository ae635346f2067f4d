"""A driver for each kind, loaded when first used: `emr-cluster` has `emr_cluster.DRIVER`."""

from functools import cache
from importlib import import_module

from leaksweep.cloud.calls import Delete
from leaksweep.cloud.driver import Describer, Driver
from leaksweep.cloud.sources import Ec2Tags, Source, TaggingApi
from leaksweep.domain.basics.kinds import BY_NAME, EC2, JOBS, KINDS, TAGGING, Kind, Phase

# The files that several kinds share. Each has `DRIVERS`, by the kind's name.
_SHARED = {
    "balancers": ("load-balancer", "classic-load-balancer", "target-group"),
    "capacity": ("host", "capacity-reservation"),
    "eks": ("eks-cluster", "eks-node-group", "eks-fargate-profile"),
    "fleets": ("fleet", "spot-fleet", "spot-request"),
    "launch_settings": ("key-pair", "launch-template", "placement-group", "security-group"),
    "network": ("network-interface", "nat-gateway", "vpc-endpoint"),
    "reported": (
        *("rds-instance", "rds-cluster", "efs-file-system", "fsx-file-system"),
        *("ecs-service", "ecs-task", "cloudformation-stack"),
    ),
    "sagemaker": (
        *("sagemaker-component", "sagemaker-endpoint", "sagemaker-notebook"),
        *("sagemaker-app", "hyperpod-cluster"),
    ),
    "sagemaker_jobs": tuple(kind.name for kind in JOBS),
}


@cache
def describer_of(kind: Kind) -> Describer:
    shared = next((file for file, names in _SHARED.items() if kind.name in names), None)
    module = import_module(f"{__name__}.{shared or kind.name.replace('-', '_')}")
    describer: Describer = module.DRIVERS[kind.name] if shared else module.DRIVER
    return describer


def driver_of(kind: Kind) -> Driver:
    if not isinstance(driver := describer_of(kind), Driver):
        raise TypeError(f"{kind.name} is only reported, so its driver cannot delete")
    return driver


def deletes_of(group: str) -> set[Delete]:
    kinds = (kind for kind in KINDS if kind.group == group and kind.phase is not Phase.REPORTED)
    return {operation for kind in kinds for operation in driver_of(kind).deletes}


def source_named(name: str) -> Source:
    source = {EC2: Ec2Tags(), TAGGING: TaggingApi()}.get(name) or describer_of(BY_NAME[name])
    if not isinstance(source, Source):
        raise TypeError(f"the table of kinds names {name} as a source, but its driver is not one")
    return source
