"""FSx file systems. They hold data, and are only reported."""

from leaksweep.cloud.calls import Json, Read, last_part
from leaksweep.cloud.driver import OneByOne, reported
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import Resource

DESCRIBE = Read("fsx", "DescribeFileSystems")
NAMES = {"LUSTRE": "Lustre", "WINDOWS": "Windows", "OPENZFS": "OpenZFS"}
_ZONES = {
    ("WINDOWS", "SINGLE_AZ_1"): "Single-AZ",
    ("WINDOWS", "SINGLE_AZ_2"): "Single-AZ",
    ("WINDOWS", "MULTI_AZ_1"): "Multi-AZ",
    ("OPENZFS", "SINGLE_AZ_1"): "Single-AZ",
    ("OPENZFS", "MULTI_AZ_1"): "Multi-AZ",
}


class FsxFileSystems(OneByOne):
    reads = (DESCRIBE,)

    def items(self, region: Region, arn: str) -> list[Json]:
        return list(region.read(DESCRIBE, FileSystemIds=[last_part(arn)])["FileSystems"])

    def resource(self, region: Region, arn: str, item: Json) -> Resource:
        born, status = item.get("CreationTime"), item.get("Lifecycle")
        kind = item.get("FileSystemType", "")
        return reported(region, arn, item.get("Tags"), born, status, type=kind, units=_units(item))


def _units(item: Json) -> dict[str, float] | None:
    kind, disks = item.get("FileSystemType", ""), item.get("StorageType", "SSD")
    if disks not in ("SSD", "HDD") or not (size := item.get("StorageCapacity")):
        return None
    if kind == "LUSTRE":
        speed = item.get("LustreConfiguration", {}).get("PerUnitStorageThroughput", "")
        return {f"lustre:{disks},{speed}".rstrip(","): size}
    name = NAMES.get(kind)
    settings = item.get(f"{name}Configuration", {})
    zones = _ZONES.get((kind, settings.get("DeploymentType")))
    if not (zones and (speed := settings.get("ThroughputCapacity"))):
        return None
    return {f"fsx:{name},{zones},{disks}": size, f"fsx-throughput:{name},{zones}": speed}


DRIVER = FsxFileSystems()
