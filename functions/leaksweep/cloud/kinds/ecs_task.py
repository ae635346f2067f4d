"""ECS tasks. They are only reported."""

from leaksweep.cloud.calls import Json, Read
from leaksweep.cloud.driver import OneByOne, reported
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import Resource

DESCRIBE = Read("ecs", "DescribeTasks")


class EcsTasks(OneByOne):
    reads = (DESCRIBE,)

    def items(self, region: Region, arn: str) -> list[Json]:
        reply = region.read(DESCRIBE, cluster=arn.split("/")[1], tasks=[arn], include=["TAGS"])
        return [each for each in reply["tasks"] if each.get("lastStatus") != "STOPPED"]

    def resource(self, region: Region, arn: str, item: Json) -> Resource:
        born, status = item.get("createdAt"), item.get("lastStatus")
        return reported(region, arn, item.get("tags"), born, status)


DRIVER = EcsTasks()
