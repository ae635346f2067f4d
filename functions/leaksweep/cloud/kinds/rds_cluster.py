"""RDS database clusters. They hold data, and are only reported."""

from leaksweep.cloud.calls import Json, Read, last_part
from leaksweep.cloud.driver import OneByOne, reported
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import Resource

DESCRIBE = Read("rds", "DescribeDBClusters")


class DatabaseClusters(OneByOne):
    reads = (DESCRIBE,)

    def items(self, region: Region, arn: str) -> list[Json]:
        return list(region.read(DESCRIBE, DBClusterIdentifier=last_part(arn))["DBClusters"])

    def resource(self, region: Region, arn: str, item: Json) -> Resource:
        born, status = item.get("ClusterCreateTime"), item.get("Status")
        return reported(region, arn, item.get("TagList"), born, status, type=item.get("Engine", ""))


DRIVER = DatabaseClusters()
