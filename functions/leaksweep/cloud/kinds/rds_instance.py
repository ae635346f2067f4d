"""RDS database instances. They hold data, and are only reported."""

from leaksweep.cloud.calls import Json, Read, last_part
from leaksweep.cloud.driver import OneByOne, reported
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import Resource

DESCRIBE = Read("rds", "DescribeDBInstances")


class DatabaseInstances(OneByOne):
    reads = (DESCRIBE,)

    def items(self, region: Region, arn: str) -> list[Json]:
        reply = region.read(DESCRIBE, DBInstanceIdentifier=last_part(arn))
        return list(reply["DBInstances"])

    def resource(self, region: Region, arn: str, item: Json) -> Resource:
        size, cluster = item.get("DBInstanceClass", ""), item.get("DBClusterIdentifier")
        zones = "Multi-AZ" if item.get("MultiAZ") and not cluster else "Single-AZ"
        return reported(
            region,
            arn,
            item.get("TagList"),
            item.get("InstanceCreateTime"),
            item.get("DBInstanceStatus"),
            type=size,
            part_of=f"{arn.partition(':db:')[0]}:cluster:{cluster}" if cluster else "",
            units={f"database:{size},{item.get('Engine')},{zones}": 1},
        )


DRIVER = DatabaseInstances()
