"""EFS file systems. They hold data, and are only reported."""

from leaksweep.cloud.calls import Json, Read, last_part
from leaksweep.cloud.driver import OneByOne, reported
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import Resource

DESCRIBE = Read("efs", "DescribeFileSystems", "elasticfilesystem")


class EfsFileSystems(OneByOne):
    reads = (DESCRIBE,)

    def items(self, region: Region, arn: str) -> list[Json]:
        return list(region.read(DESCRIBE, FileSystemId=last_part(arn))["FileSystems"])

    def resource(self, region: Region, arn: str, item: Json) -> Resource:
        return reported(region, arn, item["Tags"], item["CreationTime"], item["LifeCycleState"])


DRIVER = EfsFileSystems()
