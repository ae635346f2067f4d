"""FSx file systems. They hold data, and are only reported."""

from leaksweep.cloud.calls import Json, Read, last_part
from leaksweep.cloud.driver import OneByOne, reported
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import Resource

DESCRIBE = Read("fsx", "DescribeFileSystems")


class FsxFileSystems(OneByOne):
    reads = (DESCRIBE,)

    def items(self, region: Region, arn: str) -> list[Json]:
        return list(region.read(DESCRIBE, FileSystemIds=[last_part(arn)])["FileSystems"])

    def resource(self, region: Region, arn: str, item: Json) -> Resource:
        born, status = item.get("CreationTime"), item.get("Lifecycle")
        kind = item.get("FileSystemType", "")
        return reported(region, arn, item.get("Tags"), born, status, type=kind)


DRIVER = FsxFileSystems()
