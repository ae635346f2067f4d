"""Both generations of load balancers, their target groups, and who is behind them."""

from collections.abc import Iterator, Sequence
from ipaddress import ip_address
from itertools import chain

from botocore.exceptions import ClientError

from leaksweep.cloud.calls import (
    Delete,
    Json,
    Read,
    chunks,
    code_of,
    explain,
    filters,
    last_part,
    tags_of,
    unless_missing,
)
from leaksweep.cloud.driver import Driver, OneCallDriver
from leaksweep.cloud.kinds import auto_scaling_group, instance, network
from leaksweep.cloud.region import Region
from leaksweep.cloud.sources import ServiceSource, TagsById
from leaksweep.domain.basics.kinds import kind_of
from leaksweep.domain.observe.outcomes import InUse, Progress, Requested
from leaksweep.domain.observe.resources import ACTIVE, DOWN, Resource
from leaksweep.domain.safety import Permit

PREFIX = "elasticloadbalancing"
TAGS = Read("elbv2", "DescribeTags", PREFIX)
CLASSIC_TAGS = Read("elb", "DescribeTags", PREFIX)
BALANCERS = Read("elbv2", "DescribeLoadBalancers", PREFIX)
TARGETS = Read("elbv2", "DescribeTargetHealth", PREFIX)
TARGET_GROUPS = Read("elbv2", "DescribeTargetGroups", PREFIX)
_ATTRIBUTES = Read("elbv2", "DescribeLoadBalancerAttributes", PREFIX)
CLASSICS = Read("elb", "DescribeLoadBalancers", PREFIX)
_BEHIND = (instance.DESCRIBE, auto_scaling_group.DESCRIBE)  # These show who is behind one.
_PROTECTED = {"Key": "deletion_protection.enabled", "Value": "true"}
_KEYS = {TAGS: "ResourceArn", CLASSIC_TAGS: "LoadBalancerName"}


class TargetGroups(OneCallDriver):
    """They are free, and have no creation time."""

    reads = (TARGET_GROUPS, TAGS, BALANCERS, TARGETS, network.INTERFACES, *_BEHIND)
    deletes = (Delete("elbv2", "DeleteTargetGroup", PREFIX),)
    id_parameter = "TargetGroupArn"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for arn, tags in read_tags(region, TAGS, ids).items():
            if _group(region, arn):
                yield Resource(arn, region.name, ACTIVE, tags, units={})

    def user(self, region: Region, found: Resource) -> str | None:
        if (group := _group(region, found.id)) is None:
            raise LookupError("AWS no longer shows it")
        balancers = _existing(region, group.get("LoadBalancerArns", ()))
        return next(chain(balancers, _target_users(region, group)), None)


def _group(region: Region, arn: str) -> Json | None:
    reply = unless_missing(region.read, TARGET_GROUPS, TargetGroupArns=[arn])
    return reply["TargetGroups"][0] if reply else None


class LoadBalancers(Driver, ServiceSource):
    """Application, network and gateway load balancers. AWS deletes their listeners with them.

    As a source, it lists target groups too.
    """

    reads = (_ATTRIBUTES, *TargetGroups.reads)
    deletes = (Delete("elbv2", "DeleteLoadBalancer", PREFIX),)

    def tags_by_id(self, region: Region, since: float) -> TagsById:
        yield from balancer_tags(region, since)
        groups = region.items(TARGET_GROUPS, "TargetGroups")
        arns = [each["TargetGroupArn"] for each in groups]
        yield from read_tags(region, TAGS, arns).items()

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for arn, tags in read_tags(region, TAGS, ids).items():
            reply = unless_missing(region.read, BALANCERS, LoadBalancerArns=[arn])
            attributes = reply and unless_missing(region.read, _ATTRIBUTES, LoadBalancerArn=arn)
            if reply and attributes:
                yield balancer(region, reply["LoadBalancers"][0], tags, attributes["Attributes"])

    def user(self, region: Region, found: Resource) -> str | None:
        groups = region.items(TARGET_GROUPS, "TargetGroups")
        for group in (each for each in groups if found.id in each.get("LoadBalancerArns", ())):
            for target in _target_users(region, group):
                if user := self._survivor(region, target, found):
                    return user
        return None

    def _survivor(self, region: Region, target: str, found: Resource) -> str | None:
        """A balancer behind it cannot go first, so it counts only if it would stay anyway."""
        if kind_of(target) is not found.kind:
            return target
        for other in self.describe(region, [target]):
            older = (other.born or 0) < (found.born or 0) - found.kind.delete_takes
            if other.tag != found.tag or other.keep or other.protected or older:
                return target
            return self.user(region, other)
        return None

    def advance(self, region: Region, permit: Permit) -> Progress:
        try:
            region.delete(self.deletes[0], permit, LoadBalancerArn=permit.resource.id)
        except ClientError as error:
            if code_of(error) == "ResourceInUse":  # By another balancer, or an endpoint service.
                return InUse(explain(error))
            raise
        return Requested()


def balancer_tags(region: Region, since: float) -> TagsById:
    listed = region.items(BALANCERS, "LoadBalancers")
    arns = [each["LoadBalancerArn"] for each in listed if each["CreatedTime"].timestamp() >= since]
    return iter(read_tags(region, TAGS, arns).items())


def balancer(region: Region, item: Json, tags: dict[str, str], attributes: list[Json]) -> Resource:
    return Resource(
        item["LoadBalancerArn"],
        region.name,
        ACTIVE,
        tags,
        item["CreatedTime"].timestamp(),
        type=item["Type"],
        protected=_PROTECTED in attributes,
        units={f"load-balancer:{item['Type']}": 1},
    )


class ClassicLoadBalancers(OneCallDriver, ServiceSource):
    """Their calls take a name, and none gives the ARN."""

    reads = (CLASSICS, CLASSIC_TAGS, *_BEHIND)
    deletes = (Delete("elb", "DeleteLoadBalancer", PREFIX),)
    id_parameter, by_name = "LoadBalancerName", True

    def tags_by_id(self, region: Region, since: float) -> TagsById:
        listed = region.items(CLASSICS, "LoadBalancerDescriptions")
        names = [e["LoadBalancerName"] for e in listed if e["CreatedTime"].timestamp() >= since]
        for name, tags in read_tags(region, CLASSIC_TAGS, names).items():
            yield region.arn(PREFIX, f"loadbalancer/{name}"), tags

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        arns = {last_part(arn): arn for arn in ids}
        # The tags are read last, so they are never older than the creation time that they go with.
        items = {name: item for name in arns if (item := _classic_named(region, name))}
        for name, tags in read_tags(region, CLASSIC_TAGS, list(items)).items():
            yield classic(region, arns[name], items[name], tags)

    def user(self, region: Region, found: Resource) -> str | None:
        if (item := _classic_named(region, found.name)) is None:
            raise LookupError("AWS no longer shows it")
        running = _first_running(region, [e["InstanceId"] for e in item["Instances"]])
        return running or attached_group(region, "LoadBalancerNames", found.name)


def classic(region: Region, arn: str, item: Json, tags: dict[str, str]) -> Resource:
    return Resource(
        arn,
        region.name,
        ACTIVE,
        tags,
        item["CreatedTime"].timestamp(),
        type="classic",
        name=item["LoadBalancerName"],
        units={"load-balancer:classic": 1},
    )


def _classic_named(region: Region, name: str) -> Json | None:
    reply = unless_missing(region.read, CLASSICS, LoadBalancerNames=[name])
    return reply["LoadBalancerDescriptions"][0] if reply else None


def read_tags(region: Region, operation: Read, ids: Sequence[str]) -> dict[str, dict[str, str]]:
    """Return the tags of those that still exist. One that has gone fails a call for twenty."""
    key, todo = _KEYS[operation], chunks(ids, 20)
    found: dict[str, dict[str, str]] = {}
    while todo:
        chunk = todo.pop()
        reply = unless_missing(region.read, operation, **{f"{key}s": list(chunk)})
        if reply is not None:
            listed = {each[key]: tags_of(each.get("Tags")) for each in reply["TagDescriptions"]}
            found |= {each: listed.get(each, {}) for each in chunk}
        elif len(chunk) > 1:
            todo += chunks(chunk, 1)
    return found


def _existing(region: Region, arns: Sequence[str]) -> Iterator[str]:
    """Yield the balancers that are still there. A target group may name one that was deleted."""
    return (arn for arn in arns if unless_missing(region.read, BALANCERS, LoadBalancerArns=[arn]))


def _first_running(region: Region, instance_ids: Sequence[str]) -> str | None:
    found = instance.DRIVER.describe(region, instance_ids)
    return next((each.id for each in found if each.state not in DOWN), None)


def attached_group(region: Region, field: str, value: str) -> str | None:
    """Name an Auto Scaling group that registers its instances there, even if it has none now."""
    groups = (
        group
        for group in region.recent(auto_scaling_group.staying)
        if value in group.get(field, ())
    )
    return next((str(group["AutoScalingGroupName"]) for group in groups), None)


def _target_users(region: Region, group: Json) -> Iterator[str]:
    """Yield the targets of a target group that are not on their way out."""
    arn = group["TargetGroupArn"]
    described = region.read(TARGETS, TargetGroupArn=arn)["TargetHealthDescriptions"]
    # A target has one entry for each port.
    states = [(e["Target"]["Id"], e.get("TargetHealth", {}).get("State")) for e in described]
    targets = sorted({each for each, state in states if state != "draining"})
    serving = {each for each, state in states if state not in ("draining", "unhealthy", "unused")}
    found = [_first_running(region, [each for each in targets if each.startswith("i-")])]
    found += [attached_group(region, "TargetGroupARNs", arn)]
    yield from filter(None, found)
    for each in targets:
        if f":{PREFIX}:" in each:
            yield from _existing(region, [each])
        elif each.startswith("arn:"):  # A function.
            yield each
        elif not each.startswith("i-") and (user := _behind(region, group, each, each in serving)):
            yield user


def _behind(region: Region, group: Json, address: str, serving: bool) -> str | None:
    """An address that no interface of the VPC has is either stale, or in another network."""
    name = {4: "addresses.private-ip-address", 6: "ipv6-addresses.ipv6-address"}
    wanted = filters({name[ip_address(address).version]: [address], "vpc-id": [group["VpcId"]]})
    found = list(region.items(network.INTERFACES, "NetworkInterfaces", Filters=wanted))
    if found:
        return network.first_survivor(region, found)
    return address if serving else None


BALANCER, CLASSIC = LoadBalancers(), ClassicLoadBalancers()
DRIVERS = {
    "load-balancer": BALANCER,
    "classic-load-balancer": CLASSIC,
    "target-group": TargetGroups(),
}
