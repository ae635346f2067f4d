"""Target groups. They are free, and have no creation time."""

from collections.abc import Iterator, Sequence
from itertools import chain

from leaksweep.cloud.calls import Delete, Json, Read, unless_missing
from leaksweep.cloud.driver import OneCallDriver
from leaksweep.cloud.kinds import _balancing
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import ACTIVE, Resource

DESCRIBE = Read("elbv2", "DescribeTargetGroups", _balancing.PREFIX)
DELETE = Delete("elbv2", "DeleteTargetGroup", _balancing.PREFIX)


class TargetGroups(OneCallDriver):
    reads = (DESCRIBE, _balancing.TAGS, *_balancing.TARGET_READS)
    deletes = (DELETE,)
    id_parameter = "TargetGroupArn"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for arn, tags in _balancing.tags(region, _balancing.TAGS, ids).items():
            if _group(region, arn):
                yield Resource(arn, region.name, ACTIVE, tags, units={})

    def user(self, region: Region, found: Resource) -> str | None:
        if (group := _group(region, found.id)) is None:
            raise LookupError("AWS no longer shows it")
        balancers = _balancing.existing(region, group.get("LoadBalancerArns", ()))
        return next(chain(balancers, _balancing.target_users(region, group)), None)


def _group(region: Region, arn: str) -> Json | None:
    reply = unless_missing(region.read, DESCRIBE, TargetGroupArns=[arn])
    return reply["TargetGroups"][0] if reply else None


DRIVER = TargetGroups()
