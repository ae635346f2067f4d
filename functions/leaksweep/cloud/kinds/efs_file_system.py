"""EFS file systems. They hold data, and are only reported."""

from leaksweep.cloud.calls import Json, Read, last_part
from leaksweep.cloud.driver import OneByOne, reported
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import Resource

DESCRIBE = Read("efs", "DescribeFileSystems", "elasticfilesystem")
GIB = 2**30
_GIB_FOR_A_FREE_MIB = 20  # What it stores in the standard class earns it some throughput.


class EfsFileSystems(OneByOne):
    reads = (DESCRIBE,)

    def items(self, region: Region, arn: str) -> list[Json]:
        return list(region.read(DESCRIBE, FileSystemId=last_part(arn))["FileSystems"])

    def resource(self, region: Region, arn: str, item: Json) -> Resource:
        born, status = item["CreationTime"], item["LifeCycleState"]
        return reported(region, arn, item["Tags"], born, status, units=_units(item))


def _units(item: Json) -> dict[str, float]:
    sizes, mode = item["SizeInBytes"], item.get("ThroughputMode")
    zone = ",one-zone" if item.get("AvailabilityZoneName") else ""
    elastic = ",elastic" if mode == "elastic" else ""
    standard = sizes.get("ValueInStandard", sizes["Value"]) / GIB
    provisioned = item.get("ProvisionedThroughputInMibps", 0) if mode == "provisioned" else 0
    units = {
        f"efs:standard{zone}": standard,
        f"efs:infrequent{zone or elastic}": sizes.get("ValueInIA", 0) / GIB,
        "efs:archive": sizes.get("ValueInArchive", 0) / GIB,
        "efs-throughput:": provisioned - standard / _GIB_FOR_A_FREE_MIB,
    }
    return {key: amount for key, amount in units.items() if amount > 0}


DRIVER = EfsFileSystems()
