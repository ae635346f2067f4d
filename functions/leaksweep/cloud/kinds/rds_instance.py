"""RDS database instances. They hold data, and are only reported."""

from leaksweep.cloud.calls import Json, Read, last_part
from leaksweep.cloud.driver import OneByOne, reported
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import Resource

DESCRIBE = Read("rds", "DescribeDBInstances")
SHARED_STORAGE = ("aurora", "docdb", "neptune")  # Engines whose cluster holds the storage.


class DatabaseInstances(OneByOne):
    reads = (DESCRIBE,)

    def items(self, region: Region, arn: str) -> list[Json]:
        reply = region.read(DESCRIBE, DBInstanceIdentifier=last_part(arn))
        return list(reply["DBInstances"])

    def resource(self, region: Region, arn: str, item: Json) -> Resource:
        cluster = item.get("DBClusterIdentifier")
        return reported(
            region,
            arn,
            item.get("TagList"),
            item.get("InstanceCreateTime"),
            item.get("DBInstanceStatus"),
            type=item.get("DBInstanceClass", ""),
            part_of=f"{arn.partition(':db:')[0]}:cluster:{cluster}" if cluster else "",
            units=_units(item),
        )


def own_storage(item: Json) -> int:
    """Return the GiB that it pays for itself."""
    shared = item.get("Engine", "").startswith(SHARED_STORAGE)
    return 0 if shared else item.get("AllocatedStorage") or 0


def _units(item: Json) -> dict[str, float]:
    """A stopped one pays only for its storage."""
    has_standby = item.get("MultiAZ") and not item.get("DBClusterIdentifier")
    zones = "Multi-AZ" if has_standby else "Single-AZ"
    units: dict[str, float] = {}
    if item.get("DBInstanceStatus") != "stopped":
        units[f"database:{item.get('DBInstanceClass', '')},{item.get('Engine')},{zones}"] = 1
    if size := own_storage(item):
        units[f"database-storage:{item.get('StorageType', '')},{zones}"] = size
    return units


DRIVER = DatabaseInstances()
