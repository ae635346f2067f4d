"""Application, network and gateway load balancers. AWS deletes their listeners with them."""

from collections.abc import Iterator, Sequence

from botocore.exceptions import ClientError

from leaksweep.cloud.calls import Delete, Json, Read, code_of, explain, unless_missing
from leaksweep.cloud.driver import Driver
from leaksweep.cloud.kinds import _balancing, target_group
from leaksweep.cloud.region import Region
from leaksweep.cloud.sources import ServiceSource, TagsById
from leaksweep.domain.basics.kinds import kind_of
from leaksweep.domain.observe.outcomes import InUse, Progress, Requested
from leaksweep.domain.observe.resources import ACTIVE, Resource
from leaksweep.domain.safety import Permit

DESCRIBE = _balancing.BALANCERS
_ATTRIBUTES = Read("elbv2", "DescribeLoadBalancerAttributes", _balancing.PREFIX)
DELETE = Delete("elbv2", "DeleteLoadBalancer", _balancing.PREFIX)
_PROTECTED = {"Key": "deletion_protection.enabled", "Value": "true"}


class LoadBalancers(Driver, ServiceSource):
    """As a source, it lists target groups too."""

    reads = (DESCRIBE, _ATTRIBUTES, *target_group.DRIVER.reads)
    deletes = (DELETE,)

    def tags_by_id(self, region: Region, since: float) -> TagsById:
        yield from balancers(region, since)
        groups = region.items(target_group.DESCRIBE, "TargetGroups")
        arns = [each["TargetGroupArn"] for each in groups]
        yield from _balancing.tags(region, _balancing.TAGS, arns).items()

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for arn, tags in _balancing.tags(region, _balancing.TAGS, ids).items():
            reply = unless_missing(region.read, DESCRIBE, LoadBalancerArns=[arn])
            attributes = reply and unless_missing(region.read, _ATTRIBUTES, LoadBalancerArn=arn)
            if reply and attributes:
                yield from_item(region, reply["LoadBalancers"][0], tags, attributes["Attributes"])

    def user(self, region: Region, found: Resource) -> str | None:
        groups = region.items(target_group.DESCRIBE, "TargetGroups")
        for group in (each for each in groups if found.id in each.get("LoadBalancerArns", ())):
            for target in _balancing.target_users(region, group):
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
            region.delete(DELETE, permit, LoadBalancerArn=permit.resource.id)
        except ClientError as error:
            if code_of(error) == "ResourceInUse":  # By another balancer, or an endpoint service.
                return InUse(explain(error))
            raise
        return Requested()


def balancers(region: Region, since: float) -> TagsById:
    listed = region.items(DESCRIBE, "LoadBalancers")
    arns = [each["LoadBalancerArn"] for each in listed if each["CreatedTime"].timestamp() >= since]
    return iter(_balancing.tags(region, _balancing.TAGS, arns).items())


def from_item(region: Region, item: Json, tags: dict[str, str], attributes: list[Json]) -> Resource:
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


DRIVER = LoadBalancers()
