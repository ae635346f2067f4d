"""Lists NAT gateways, VPC endpoints and load balancers."""

from collections.abc import Iterator
from dataclasses import replace

from leaksweep.cloud.kinds import (
    _balancing,
    _network,
    classic_load_balancer,
    load_balancer,
    nat_gateway,
    vpc_endpoint,
)
from leaksweep.cloud.region import Region
from leaksweep.domain.basics.text import count
from leaksweep.domain.observe.resources import DOWN
from leaksweep.scan.billables import Billable
from leaksweep.scan.listings import _account

_NEVER_SERVED = ("pendingacceptance", "rejected", "failed", "expired")


def nat_gateways(region: Region) -> Iterator[Billable]:
    for item in region.items(_network.NAT_GATEWAYS, "NatGateways"):
        found = nat_gateway.from_item(region, item)
        if found.state not in DOWN:
            why = "a regional NAT gateway bills for each zone that it is active in"
            yield Billable(found, "nat-gateway", "NAT gateway", no_price=why)


def endpoints(region: Region) -> Iterator[Billable]:
    """Gateway endpoints are free, and are left out."""
    for item in region.items(_network.ENDPOINTS, "VpcEndpoints"):
        found = vpc_endpoint.from_item(region, item)
        if found.units and found.state not in DOWN and item["State"].lower() not in _NEVER_SERVED:
            service = item.get("ServiceName", "").rpartition(f"{region.name}.")[2] or found.type
            zones = count(len(item["SubnetIds"]), "zone")
            yield Billable(found, "vpc-endpoint", f"{service} endpoint in {zones}")


def balancers(region: Region) -> Iterator[Billable]:
    listed = region.items(load_balancer.DESCRIBE, "LoadBalancers")
    items = {each["LoadBalancerArn"]: each for each in listed}
    for arn, tags in _balancing.tags(region, _balancing.TAGS, list(items)).items():
        found = load_balancer.from_item(region, items[arn], tags, attributes=[])
        named = replace(found, name=arn.split("/")[-2])
        yield Billable(named, "load-balancer", f"{found.type} load balancer")


def classic_balancers(region: Region) -> Iterator[Billable]:
    listed = region.items(classic_load_balancer.DESCRIBE, "LoadBalancerDescriptions")
    items = {each["LoadBalancerName"]: each for each in listed}
    for name, tags in _balancing.tags(region, _balancing.CLASSIC_TAGS, list(items)).items():
        arn = _account.arn(region, _balancing.PREFIX, f"loadbalancer/{name}")
        found = classic_load_balancer.from_item(region, arn, items[name], tags)
        targets = tuple(each["InstanceId"] for each in items[name].get("Instances", ()))
        yield Billable(
            replace(found, children=targets), "classic-load-balancer", "classic load balancer"
        )
