"""Lists EKS, EMR and SageMaker."""

from collections.abc import Iterator
from dataclasses import replace

from leaksweep.cloud.calls import Json
from leaksweep.cloud.kinds import eks, emr_cluster, sagemaker, sagemaker_jobs
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import DELETING, DOWN, EMPTY, STOPPED, Resource
from leaksweep.scan.billables import Billable, machines
from leaksweep.scan.listings import _account


def eks_clusters(region: Region) -> Iterator[Billable]:
    """A cluster's price is that of its control plane. Its nodes are listed as instances."""
    for name in list(region.items(eks.LIST, "clusters")):
        if item := eks.named(region, str(name)):
            yield from _eks_cluster(region, item)


def _eks_cluster(region: Region, item: Json) -> Iterator[Billable]:
    found = eks.from_item(region, item["arn"], item)
    if found.state in DOWN:
        return
    profiles = list(eks.PROFILES.of_cluster(region, found.name))
    has_groups = any(eks.NODE_GROUPS.of_cluster(region, found.name))
    automatic = item.get("computeConfig", {}).get("enabled")
    elsewhere = item.get("remoteNetworkConfig") or item.get("outpostConfig")
    if not (profiles or has_groups or automatic or elsewhere or found.busy):
        found = replace(found, state=EMPTY)
    yield Billable(found, "eks-cluster", "EKS control plane")
    for profile in (eks.PROFILES.resource(region, each) for each in profiles):
        if profile.state not in DOWN:
            why = "only Kubernetes knows which pods run on Fargate"
            what = "EKS Fargate profile"
            yield Billable(profile, "eks-fargate-profile", what, (found.id,), no_price=why)


def emr(region: Region) -> Iterator[Billable]:
    """A cluster's fee depends on its nodes, so it gets its units once the instances are known."""
    for each in region.items(emr_cluster.LIST, "Clusters", ClusterStates=emr_cluster.RUNNING):
        item = region.read(emr_cluster.DESCRIBE, ClusterId=each["Id"])["Cluster"]
        own = f"cluster/{each['Id']}"
        arn = item.get("ClusterArn") or _account.arn(region, "elasticmapreduce", own)
        found = emr_cluster.from_item(region, arn, item)
        # An emulator may list a cluster in every region, and it must count once.
        if found.state not in DOWN and arn.split(":")[3] == region.name:
            why = "its fee depends on its nodes, and none was seen running"
            yield Billable(found, "emr-cluster", "EMR fee", no_price=why)


def endpoints(region: Region) -> Iterator[Billable]:
    listed = sagemaker.ENDPOINTS.listed(region)
    arns = [each["EndpointArn"] for each in listed if each["EndpointStatus"] != "Failed"]
    why = "it is serverless, or its configuration was deleted"
    return _on_machines(sagemaker.ENDPOINTS.describe(region, arns), "endpoint", why)


def jobs(kind: str, noun: str, region: Region) -> Iterator[Billable]:
    driver = sagemaker_jobs.DRIVERS[kind]
    arns = [each[f"{driver.noun}Arn"] for each in driver.running(region)]
    found = (driver.from_item(region, *each) for each in driver.described(region, arns))
    return _on_machines(found, noun, "it has no single instance type")


def apps(region: Region) -> Iterator[Billable]:
    listed = list(sagemaker.app_names(region))
    for found in (each for names in listed for each in sagemaker.app(region, names)):
        if found.state not in DOWN and found.units != {}:
            what = f"{found.type} Studio app".strip()
            yield Billable(found, "sagemaker-app", what, no_price="it shows no instance type")


def hyperpods(region: Region) -> Iterator[Billable]:
    listed = region.items(sagemaker.HYPERPODS, "ClusterSummaries")
    found = (each for summary in listed for each in sagemaker.hyperpod(region, summary))
    return _on_machines(found, "HyperPod cluster", "it shows no instance group")


def _on_machines(resources: Iterator[Resource], noun: str, no_price: str) -> Iterator[Billable]:
    for found in (each for each in resources if each.state not in DOWN):
        what = machines(found.units) if found.units else f"SageMaker {noun}"
        yield Billable(found, found.kind.name, what, no_price=no_price)


def notebooks(region: Region) -> Iterator[Billable]:
    arns = [each["NotebookInstanceArn"] for each in sagemaker.NOTEBOOKS.listed(region)]
    for found in sagemaker.NOTEBOOKS.describe(region, arns):
        if found.state != DELETING:
            what = f"{'stopped ' * (found.state == STOPPED)}{found.type} notebook"
            yield Billable(found, "sagemaker-notebook", what, no_price="its disk shows no size")
