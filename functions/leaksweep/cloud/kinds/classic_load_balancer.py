"""Classic load balancers. Their calls take a name, and none gives the ARN."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Json, Read, last_part, unless_missing
from leaksweep.cloud.driver import Driver
from leaksweep.cloud.kinds import _balancing
from leaksweep.cloud.region import Region
from leaksweep.cloud.sources import ServiceSource, TagsById
from leaksweep.domain.observe.outcomes import Progress, Requested
from leaksweep.domain.observe.resources import ACTIVE, Resource
from leaksweep.domain.safety import Permit

DESCRIBE = Read("elb", "DescribeLoadBalancers", _balancing.PREFIX)
DELETE = Delete("elb", "DeleteLoadBalancer", _balancing.PREFIX)


class ClassicLoadBalancers(Driver, ServiceSource):
    reads = (DESCRIBE, _balancing.CLASSIC_TAGS, *_balancing.READS)
    deletes = (DELETE,)

    def tags_by_id(self, region: Region, since: float) -> TagsById:
        listed = region.items(DESCRIBE, "LoadBalancerDescriptions")
        names = [e["LoadBalancerName"] for e in listed if e["CreatedTime"].timestamp() >= since]
        for name, tags in _balancing.tags(region, _balancing.CLASSIC_TAGS, names).items():
            yield region.arn(_balancing.PREFIX, f"loadbalancer/{name}"), tags

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        arns = {last_part(arn): arn for arn in ids}
        # The tags are read last, so they are never older than the creation time that they go with.
        items = {name: item for name in arns if (item := _balancer(region, name))}
        for name, tags in _balancing.tags(region, _balancing.CLASSIC_TAGS, list(items)).items():
            yield from_item(region, arns[name], items[name], tags)

    def user(self, region: Region, found: Resource) -> str | None:
        if (item := _balancer(region, found.name)) is None:
            raise LookupError("AWS no longer shows it")
        running = _balancing.first_running(region, [e["InstanceId"] for e in item["Instances"]])
        return running or _balancing.attached_group(region, "LoadBalancerNames", found.name)

    def advance(self, region: Region, permit: Permit) -> Progress:
        region.delete(DELETE, permit, LoadBalancerName=permit.resource.name)
        return Requested()


def from_item(region: Region, arn: str, item: Json, tags: dict[str, str]) -> Resource:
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


def _balancer(region: Region, name: str) -> Json | None:
    reply = unless_missing(region.read, DESCRIBE, LoadBalancerNames=[name])
    return reply["LoadBalancerDescriptions"][0] if reply else None


DRIVER = ClassicLoadBalancers()
