"""Lists databases and file systems, with the units of their storage."""

from collections.abc import Iterator
from dataclasses import replace

from leaksweep.cloud.calls import Json, last_part
from leaksweep.cloud.kinds import efs_file_system, fsx_file_system, rds_cluster, rds_instance
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import DOWN
from leaksweep.scan.billables import Billable

_GIB = 2**30
_SHARED_STORAGE = ("aurora", "docdb", "neptune")  # Engines whose cluster holds the storage.
_GIB_FOR_A_FREE_MIB = 20  # What EFS stores in its standard class earns it some throughput.
_FSX_TYPES = {"LUSTRE": "Lustre", "WINDOWS": "Windows", "OPENZFS": "OpenZFS"}
_FSX_ZONES = {
    ("WINDOWS", "SINGLE_AZ_1"): "Single-AZ",
    ("WINDOWS", "SINGLE_AZ_2"): "Single-AZ",
    ("WINDOWS", "MULTI_AZ_1"): "Multi-AZ",
    ("OPENZFS", "SINGLE_AZ_1"): "Single-AZ",
    ("OPENZFS", "MULTI_AZ_1"): "Multi-AZ",
}


def databases(region: Region) -> Iterator[Billable]:
    """A stopped one pays only for its storage."""
    for item in region.items(rds_instance.DESCRIBE, "DBInstances"):
        found = rds_instance.DRIVER.resource(region, item["DBInstanceArn"], item)
        if found.state in DOWN:
            continue
        stopped, engine = item.get("DBInstanceStatus") == "stopped", item.get("Engine", "")
        units = {} if stopped else dict(found.units or {})
        what = f"{'stopped ' * stopped}{found.type} {engine}"
        if (size := item.get("AllocatedStorage")) and not engine.startswith(_SHARED_STORAGE):
            zones = "Multi-AZ" if item.get("MultiAZ") and not found.part_of else "Single-AZ"
            units[f"database-storage:{item.get('StorageType', '')},{zones}"] = size
            what += f", {size} GiB"
        found = replace(found, name=last_part(found.id), units=units)
        yield Billable(found, "rds-instance", what, (found.part_of,) if found.part_of else ())


def database_clusters(region: Region) -> Iterator[Billable]:
    """Any other cluster costs only what its instances do."""
    for item in region.items(rds_cluster.DESCRIBE, "DBClusters"):
        found = rds_cluster.DRIVER.resource(region, item["DBClusterArn"], item)
        if found.state not in DOWN and found.type.startswith(_SHARED_STORAGE):
            why = "its storage and I/O are billed by use"
            named = replace(found, name=last_part(found.id))
            yield Billable(named, "rds-cluster", f"{found.type} storage", no_price=why)


def efs(region: Region) -> Iterator[Billable]:
    for item in region.items(efs_file_system.DESCRIBE, "FileSystems"):
        found = efs_file_system.DRIVER.resource(region, item["FileSystemArn"], item)
        if found.state not in DOWN:
            what = f"{item['SizeInBytes']['Value'] / _GIB:,.0f} GiB EFS"
            yield Billable(replace(found, units=_efs_units(item)), "efs-file-system", what)


def _efs_units(item: Json) -> dict[str, float]:
    sizes, mode = item["SizeInBytes"], item.get("ThroughputMode")
    zone = ",one-zone" if item.get("AvailabilityZoneName") else ""
    elastic = ",elastic" if mode == "elastic" else ""
    standard = sizes.get("ValueInStandard", sizes["Value"]) / _GIB
    provisioned = item.get("ProvisionedThroughputInMibps", 0) if mode == "provisioned" else 0
    units = {
        f"efs:standard{zone}": standard,
        f"efs:infrequent{zone or elastic}": sizes.get("ValueInIA", 0) / _GIB,
        "efs:archive": sizes.get("ValueInArchive", 0) / _GIB,
        "efs-throughput:": provisioned - standard / _GIB_FOR_A_FREE_MIB,
    }
    return {key: amount for key, amount in units.items() if amount > 0}


def fsx(region: Region) -> Iterator[Billable]:
    for item in region.items(fsx_file_system.DESCRIBE, "FileSystems"):
        found = fsx_file_system.DRIVER.resource(region, item["ResourceARN"], item)
        if found.state not in DOWN and item.get("Lifecycle") != "FAILED":
            size = f"{item['StorageCapacity']:,} GiB " if item.get("StorageCapacity") else ""
            yield Billable(
                replace(found, units=_fsx_units(item) if size else None),
                "fsx-file-system",
                f"{size}FSx for {_FSX_TYPES.get(found.type, found.type)}",
                no_price="leaksweep knows no price for this type of FSx deployment",
            )


def _fsx_units(item: Json) -> dict[str, float] | None:
    kind, disks = item.get("FileSystemType", ""), item.get("StorageType", "SSD")
    if disks not in ("SSD", "HDD"):
        return None
    if kind == "LUSTRE":
        speed = item.get("LustreConfiguration", {}).get("PerUnitStorageThroughput", "")
        return {f"lustre:{disks},{speed}".rstrip(","): item["StorageCapacity"]}
    name = _FSX_TYPES.get(kind)
    settings = item.get(f"{name}Configuration", {})
    if not (zones := _FSX_ZONES.get((kind, settings.get("DeploymentType")))):
        return None
    return {
        f"fsx:{name},{zones},{disks}": item["StorageCapacity"],
        f"fsx-throughput:{name},{zones}": settings["ThroughputCapacity"],
    }
