"""Databases, file systems, ECS and CloudFormation stacks. These are only reported.

The first two hold data, and deleting a stack deletes all that it holds.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any

from botocore.exceptions import ClientError

from leaksweep.cloud.calls import Json, Read, explain, last_part, tags_of, unless_missing
from leaksweep.cloud.driver import Describer
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import ACTIVE, DELETED, DELETING, Resource

DATABASES = Read("rds", "DescribeDBInstances")
DATABASE_CLUSTERS = Read("rds", "DescribeDBClusters")
EFS = Read("efs", "DescribeFileSystems", "elasticfilesystem")
FSX = Read("fsx", "DescribeFileSystems")
SERVICES = Read("ecs", "DescribeServices")
TASKS = Read("ecs", "DescribeTasks")
_STACKS = Read("cloudformation", "DescribeStacks")
_STATES = {
    **dict.fromkeys(("deleting", "draining", "delete_in_progress"), DELETING),
    **dict.fromkeys(("deleted", "inactive", "delete_complete"), DELETED),
}
SHARED_STORAGE = ("aurora", "docdb", "neptune")  # Engines whose cluster holds the storage.
GIB = 2**30
_GIB_FOR_A_FREE_MIB = 20  # What it stores in the standard class earns it some throughput.
FSX_NAMES = {"LUSTRE": "Lustre", "WINDOWS": "Windows", "OPENZFS": "OpenZFS"}
_FSX_ZONES = {
    ("WINDOWS", "SINGLE_AZ_1"): "Single-AZ",
    ("WINDOWS", "SINGLE_AZ_2"): "Single-AZ",
    ("WINDOWS", "MULTI_AZ_1"): "Multi-AZ",
    ("OPENZFS", "SINGLE_AZ_1"): "Single-AZ",
    ("OPENZFS", "MULTI_AZ_1"): "Multi-AZ",
}
_ARM = {"name": "ecs.cpu-architecture", "value": "arm64"}


class OneByOne(Describer):
    """The driver of a kind that takes one call for each ARN."""

    def __init__(
        self,
        call: Read,
        key: str,
        naming: Callable[[str], Json],
        convert: Callable[[Region, str, Json], Resource],
    ) -> None:
        """`naming` gives the call's parameters for an ARN, and the reply has items under `key`."""
        self.reads, self._key, self._naming, self._convert = (call,), key, naming, convert

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for arn in ids:
            for item in unless_missing(self.items, region, arn) or ():
                yield self._convert(region, arn, item)

    def items(self, region: Region, arn: str) -> list[Json]:
        """Return its description, or none. An error that says it is not found means the same."""
        return list(region.read(self.reads[0], **self._naming(arn))[self._key])


class EcsTasks(OneByOne):
    def items(self, region: Region, arn: str) -> list[Json]:
        return [each for each in super().items(region, arn) if each.get("lastStatus") != "STOPPED"]


class Stacks(OneByOne):
    def items(self, region: Region, arn: str) -> list[Json]:
        try:
            return super().items(region, arn)
        except ClientError as error:
            if explain(error).startswith("ValidationError") and "does not exist" in str(error):
                return []
            raise


def _resource(
    region: Region,
    arn: str,
    tags: list[Json] | None,
    born: datetime | None,
    status: str | None,
    **facts: Any,
) -> Resource:
    """`status` is its service's own word."""
    state = _STATES.get((status or "").lower(), ACTIVE)
    seconds = born.timestamp() if born else None
    return Resource(arn, region.name, state, tags_of(tags), seconds, **facts)


def _stack(region: Region, arn: str, item: Json) -> Resource:
    return _resource(region, arn, item.get("Tags"), item["CreationTime"], item["StackStatus"])


def database(region: Region, arn: str, item: Json) -> Resource:
    cluster = item.get("DBClusterIdentifier")
    return _resource(
        region,
        arn,
        item.get("TagList"),
        item.get("InstanceCreateTime"),
        item.get("DBInstanceStatus"),
        type=item.get("DBInstanceClass", ""),
        part_of=f"{arn.partition(':db:')[0]}:cluster:{cluster}" if cluster else "",
        units=_database_units(item),
    )


def own_storage(item: Json) -> int:
    """Return the GiB that it pays for itself."""
    shared = item.get("Engine", "").startswith(SHARED_STORAGE)
    return 0 if shared else item.get("AllocatedStorage") or 0


def _database_units(item: Json) -> dict[str, float]:
    """A stopped one pays only for its storage."""
    has_standby = item.get("MultiAZ") and not item.get("DBClusterIdentifier")
    zones = "Multi-AZ" if has_standby else "Single-AZ"
    units: dict[str, float] = {}
    if item.get("DBInstanceStatus") != "stopped":
        units[f"database:{item.get('DBInstanceClass', '')},{item.get('Engine')},{zones}"] = 1
    if size := own_storage(item):
        units[f"database-storage:{item.get('StorageType', '')},{zones}"] = size
    return units


def database_cluster(region: Region, arn: str, item: Json) -> Resource:
    born, status = item.get("ClusterCreateTime"), item.get("Status")
    return _resource(region, arn, item.get("TagList"), born, status, type=item.get("Engine", ""))


def efs(region: Region, arn: str, item: Json) -> Resource:
    born, status = item["CreationTime"], item["LifeCycleState"]
    return _resource(region, arn, item["Tags"], born, status, units=_efs_units(item))


def _efs_units(item: Json) -> dict[str, float]:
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


def fsx(region: Region, arn: str, item: Json) -> Resource:
    born, status = item.get("CreationTime"), item.get("Lifecycle")
    kind = item.get("FileSystemType", "")
    return _resource(region, arn, item.get("Tags"), born, status, type=kind, units=_fsx_units(item))


def _fsx_units(item: Json) -> dict[str, float] | None:
    kind, disks = item.get("FileSystemType", ""), item.get("StorageType", "SSD")
    if disks not in ("SSD", "HDD") or not (size := item.get("StorageCapacity")):
        return None
    if kind == "LUSTRE":
        speed = item.get("LustreConfiguration", {}).get("PerUnitStorageThroughput", "")
        return {f"lustre:{disks},{speed}".rstrip(","): size}
    name = FSX_NAMES.get(kind)
    settings = item.get(f"{name}Configuration", {})
    zones = _FSX_ZONES.get((kind, settings.get("DeploymentType")))
    if not (zones and (speed := settings.get("ThroughputCapacity"))):
        return None
    return {f"fsx:{name},{zones},{disks}": size, f"fsx-throughput:{name},{zones}": speed}


def ecs_service(region: Region, arn: str, item: Json) -> Resource:
    return _resource(region, arn, item.get("tags"), item.get("createdAt"), item.get("status"))


def ecs_task(region: Region, arn: str, item: Json) -> Resource:
    born, status = item.get("createdAt"), item.get("lastStatus")
    units = fargate_units([item]) if item.get("launchType") == "FARGATE" else None
    return _resource(region, arn, item.get("tags"), born, status, units=units)


def fargate_units(tasks: Sequence[Json]) -> dict[str, float] | None:
    size: Counter[str] = Counter()  # In 1,024ths of a vCPU or a GiB.
    for task in tasks:
        arm = "arm-" if _ARM in task.get("attributes", ()) else ""
        sized = all(task.get(part, "").isdecimal() for part in ("cpu", "memory"))
        if not sized or task.get("platformFamily", "").upper().startswith("WINDOWS"):
            return None
        size.update({f"fargate:{arm}{part}": int(task[part]) for part in ("cpu", "memory")})
    return {key: amount / 1024 for key, amount in size.items()}


def _in_ecs(key: str) -> Callable[[str], Json]:
    return lambda arn: {"cluster": arn.split("/")[1], key: [arn], "include": ["TAGS"]}


def _by_id(parameter: str) -> Callable[[str], Json]:
    return lambda arn: {parameter: last_part(arn)}


DRIVERS = {
    "rds-instance": OneByOne(DATABASES, "DBInstances", _by_id("DBInstanceIdentifier"), database),
    "rds-cluster": OneByOne(
        DATABASE_CLUSTERS, "DBClusters", _by_id("DBClusterIdentifier"), database_cluster
    ),
    "efs-file-system": OneByOne(EFS, "FileSystems", _by_id("FileSystemId"), efs),
    "fsx-file-system": OneByOne(
        FSX, "FileSystems", lambda arn: {"FileSystemIds": [last_part(arn)]}, fsx
    ),
    "ecs-service": OneByOne(SERVICES, "services", _in_ecs("services"), ecs_service),
    "ecs-task": EcsTasks(TASKS, "tasks", _in_ecs("tasks"), ecs_task),
    "cloudformation-stack": Stacks(_STACKS, "Stacks", lambda arn: {"StackName": arn}, _stack),
}
