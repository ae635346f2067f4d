"""Signs that a resource serves nothing. Where the evidence is not plain, nothing is said."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from leaksweep.cloud.calls import Json, Read, filters, unless_missing
from leaksweep.cloud.kinds import balancers, network, sagemaker
from leaksweep.cloud.region import Region
from leaksweep.domain.basics.durations import HOUR
from leaksweep.domain.observe.launchers import identify
from leaksweep.domain.observe.resources import EMPTY, Resource
from leaksweep.domain.record.node_managers import eks_clusters
from leaksweep.scan.billables import Billable

_LISTENERS = Read("elbv2", "DescribeListeners", balancers.PREFIX)
_YOUNG = HOUR

Reasons = Iterator[tuple[Billable, str]]


class Sign(NamedTuple):
    what: str  # Its name among what could not be read.
    kind: str
    look: Callable[[Region, Sequence[Billable], Sequence[Resource]], Reasons]
    needs_instances: bool = True

    def suspects(self, billables: Sequence[Billable]) -> list[Billable]:
        """What is kept, managed or paid for in advance is there on purpose."""
        ours = (each for each in billables if each.kind == self.kind)
        return [each for each in ours if not (each.resource.keep or each.resource.untouchable)]

    def mark(self, region: Region, suspects: Sequence[Billable], nodes: Sequence[Resource]) -> None:
        for billable, reason in self.look(region, suspects, nodes):
            young = region.clock.now() - (billable.resource.born or 0) < _YOUNG
            billable.leak = f"{reason} (it is new, and may not be in use yet)" if young else reason


def _empty_hosts(_: Region, hosts: Sequence[Billable], nodes: Sequence[Resource]) -> Reasons:
    """A stopped instance may be tied to a host that does not list it."""
    needed = {each for node in nodes for each in node.uses}
    empty = (each for each in hosts if not each.holders and each.resource.id not in needed)
    return ((each, "a dedicated host with no instance") for each in empty)


def _unused_reservations(_: Region, found: Sequence[Billable], __: Sequence[Resource]) -> Reasons:
    unused = (each for each in found if each.resource.state == EMPTY)
    return ((each, "a capacity reservation that no instance uses") for each in unused)


def _lone_gateways(region: Region, gateways: Sequence[Billable], _: Sequence[Resource]) -> Reasons:
    """A gateway that no route leads to may be a standby, so only an empty VPC counts."""
    for each in gateways:
        vpc = each.resource.vpc
        passive = set(network.passive_interfaces(region, vpc, each.resource.id))
        wanted = {"Filters": filters({"vpc-id": [vpc]}), "MaxResults": 100}
        interfaces = region.items(network.INTERFACES, "NetworkInterfaces", **wanted)
        if all(item["NetworkInterfaceId"] in passive for item in interfaces):
            yield each, f"a NAT gateway with nothing in {vpc} that could use it"


def _idle_balancers(region: Region, found: Sequence[Billable], _: Sequence[Resource]) -> Reasons:
    """One that has listeners and no target group only redirects, or answers by itself."""
    groups = list(region.items(balancers.TARGET_GROUPS, "TargetGroups"))
    for each in found:
        arn = each.resource.id
        if own := [group for group in groups if arn in group.get("LoadBalancerArns", ())]:
            if not any(_may_serve(region, group) for group in own):
                yield each, "a load balancer with no targets"
        elif (reply := unless_missing(region.read, _LISTENERS, LoadBalancerArn=arn)) and not (
            reply.get("Listeners")
        ):
            yield each, "a load balancer with no listener"


def _may_serve(region: Region, group: Json) -> bool:
    """An Auto Scaling group that is scaled to zero will register targets again."""
    arn = group["TargetGroupArn"]
    reply = unless_missing(region.read, balancers.TARGETS, TargetGroupArn=arn)
    has_targets = reply is None or reply["TargetHealthDescriptions"]
    return bool(has_targets or balancers.attached_group(region, "TargetGroupARNs", arn))


def _idle_classics(region: Region, found: Sequence[Billable], _: Sequence[Resource]) -> Reasons:
    for each in (each for each in found if not each.resource.children):
        if not balancers.attached_group(region, "LoadBalancerNames", each.resource.name):
            yield each, "a load balancer with no targets"


def _empty_eks(region: Region, clusters: Sequence[Billable], nodes: Sequence[Resource]) -> Reasons:
    """Its nodes may be outside any node group, or be HyperPod's, which EC2 does not list."""
    if empty := [each for each in clusters if each.resource.state == EMPTY]:
        named = {name for n in nodes for name in (*eks_clusters(n.tags), identify(n.tags)[1])}
        empty = [each for each in empty if each.resource.name not in named]
    hosts = {eks for _, eks in sagemaker.hyperpods_on_eks(region)} if empty else set()
    for each in (each for each in empty if each.resource.id not in hosts):
        yield each, "an EKS cluster with no node, node group or Fargate profile"


SIGNS = (
    Sign("the use of dedicated hosts", "host", _empty_hosts),
    Sign("the use of capacity reservations", "capacity-reservation", _unused_reservations, False),
    Sign("the use of NAT gateways", "nat-gateway", _lone_gateways, False),
    Sign("the use of load balancers", "load-balancer", _idle_balancers, False),
    Sign("the use of classic load balancers", "classic-load-balancer", _idle_classics, False),
    Sign("the use of EKS clusters", "eks-cluster", _empty_eks),
)
