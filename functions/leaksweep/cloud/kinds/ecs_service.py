"""ECS services. They are only reported."""

from leaksweep.cloud.calls import Json, Read
from leaksweep.cloud.driver import OneByOne, reported
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import Resource

DESCRIBE = Read("ecs", "DescribeServices")


class EcsServices(OneByOne):
    reads = (DESCRIBE,)

    def items(self, region: Region, arn: str) -> list[Json]:
        reply = region.read(DESCRIBE, cluster=arn.split("/")[1], services=[arn], include=["TAGS"])
        return list(reply["services"])

    def resource(self, region: Region, arn: str, item: Json) -> Resource:
        return reported(region, arn, item.get("tags"), item.get("createdAt"), item.get("status"))


DRIVER = EcsServices()
