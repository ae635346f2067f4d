"""Lists databases and file systems."""

from collections.abc import Iterator
from dataclasses import replace

from leaksweep.cloud.calls import last_part
from leaksweep.cloud.kinds import efs_file_system, fsx_file_system, rds_cluster, rds_instance
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import DOWN
from leaksweep.scan.billables import Billable


def databases(region: Region) -> Iterator[Billable]:
    for item in region.items(rds_instance.DESCRIBE, "DBInstances"):
        found = rds_instance.DRIVER.resource(region, item["DBInstanceArn"], item)
        if found.state in DOWN:
            continue
        stopped, size = item.get("DBInstanceStatus") == "stopped", rds_instance.own_storage(item)
        what = f"{'stopped ' * stopped}{found.type} {item.get('Engine', '')}"
        what += f", {size} GiB" if size else ""
        found = replace(found, name=last_part(found.id))
        yield Billable(found, "rds-instance", what, (found.part_of,) if found.part_of else ())


def database_clusters(region: Region) -> Iterator[Billable]:
    """Any other cluster costs only what its instances do."""
    for item in region.items(rds_cluster.DESCRIBE, "DBClusters"):
        found = rds_cluster.DRIVER.resource(region, item["DBClusterArn"], item)
        if found.state not in DOWN and found.type.startswith(rds_instance.SHARED_STORAGE):
            why = "its storage and I/O are billed by use"
            named = replace(found, name=last_part(found.id))
            yield Billable(named, "rds-cluster", f"{found.type} storage", no_price=why)


def efs(region: Region) -> Iterator[Billable]:
    for item in region.items(efs_file_system.DESCRIBE, "FileSystems"):
        found = efs_file_system.DRIVER.resource(region, item["FileSystemArn"], item)
        if found.state not in DOWN:
            what = f"{item['SizeInBytes']['Value'] / efs_file_system.GIB:,.0f} GiB EFS"
            yield Billable(found, "efs-file-system", what)


def fsx(region: Region) -> Iterator[Billable]:
    for item in region.items(fsx_file_system.DESCRIBE, "FileSystems"):
        found = fsx_file_system.DRIVER.resource(region, item["ResourceARN"], item)
        if found.state not in DOWN and item.get("Lifecycle") != "FAILED":
            size = f"{item['StorageCapacity']:,} GiB " if item.get("StorageCapacity") else ""
            what = f"{size}FSx for {fsx_file_system.NAMES.get(found.type, found.type)}"
            why = "leaksweep knows no price for this type of FSx deployment"
            yield Billable(found, "fsx-file-system", what, no_price=why)
