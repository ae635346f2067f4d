"""What both generations of load balancers share: their tags, and who is behind them."""

from collections.abc import Iterator, Sequence
from ipaddress import ip_address

from leaksweep.cloud.calls import Json, Read, chunks, filters, tags_of, unless_missing
from leaksweep.cloud.kinds import _network, auto_scaling_group, instance, network_interface
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import DOWN

PREFIX = "elasticloadbalancing"
TAGS = Read("elbv2", "DescribeTags", PREFIX)
CLASSIC_TAGS = Read("elb", "DescribeTags", PREFIX)
BALANCERS = Read("elbv2", "DescribeLoadBalancers", PREFIX)
TARGETS = Read("elbv2", "DescribeTargetHealth", PREFIX)
READS = (instance.DESCRIBE, auto_scaling_group.DESCRIBE)
TARGET_READS = (*READS, BALANCERS, TARGETS, network_interface.DESCRIBE)

_KEYS = {TAGS: "ResourceArn", CLASSIC_TAGS: "LoadBalancerName"}


def tags(region: Region, operation: Read, ids: Sequence[str]) -> dict[str, dict[str, str]]:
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


def existing(region: Region, arns: Sequence[str]) -> Iterator[str]:
    """Yield the balancers that are still there. A target group may name one that was deleted."""
    return (arn for arn in arns if unless_missing(region.read, BALANCERS, LoadBalancerArns=[arn]))


def first_running(region: Region, instance_ids: Sequence[str]) -> str | None:
    found = instance.DRIVER.describe(region, instance_ids)
    return next((each.id for each in found if each.state not in DOWN), None)


def attached_group(region: Region, field: str, value: str) -> str | None:
    """Name an Auto Scaling group that registers its instances there, even if it has none now."""
    groups = (group for group in region.recent(_groups) if value in group.get(field, ()))
    return next((str(group["AutoScalingGroupName"]) for group in groups), None)


def target_users(region: Region, group: Json) -> Iterator[str]:
    """Yield the targets of a target group that are not on their way out."""
    arn = group["TargetGroupArn"]
    described = region.read(TARGETS, TargetGroupArn=arn)["TargetHealthDescriptions"]
    # A target has one entry for each port.
    states = [(e["Target"]["Id"], e.get("TargetHealth", {}).get("State")) for e in described]
    targets = sorted({each for each, state in states if state != "draining"})
    serving = {each for each, state in states if state not in ("draining", "unhealthy", "unused")}
    found = [first_running(region, [each for each in targets if each.startswith("i-")])]
    found += [attached_group(region, "TargetGroupARNs", arn)]
    yield from filter(None, found)
    for each in targets:
        if f":{PREFIX}:" in each:
            yield from existing(region, [each])
        elif each.startswith("arn:"):  # A function.
            yield each
        elif not each.startswith("i-") and (user := _behind(region, group, each, each in serving)):
            yield user


def _behind(region: Region, group: Json, address: str, serving: bool) -> str | None:
    """An address that no interface of the VPC has is either stale, or in another network."""
    name = {4: "addresses.private-ip-address", 6: "ipv6-addresses.ipv6-address"}
    wanted = filters({name[ip_address(address).version]: [address], "vpc-id": [group["VpcId"]]})
    found = list(region.items(network_interface.DESCRIBE, "NetworkInterfaces", Filters=wanted))
    if found:
        return _network.first_survivor(region, found)
    return address if serving else None


def _groups(region: Region) -> list[Json]:
    groups = region.items(auto_scaling_group.DESCRIBE, "AutoScalingGroups", MaxRecords=100)
    return [group for group in groups if not auto_scaling_group.is_deleting(group)]
