"""Lists databases, file systems and what ECS runs on Fargate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from leaksweep.cloud.calls import Json, Read, chunks, last_part, unless_missing
from leaksweep.cloud.kinds import reported
from leaksweep.cloud.region import Region
from leaksweep.domain.basics.groups import grouped
from leaksweep.domain.basics.text import count
from leaksweep.domain.observe.resources import DOWN, Resource
from leaksweep.scan.billables import Billable

_CLUSTERS = Read("ecs", "ListClusters")
_TASKS = Read("ecs", "ListTasks")
_OF_A_SERVICE = "service:"


def databases(region: Region) -> Iterator[Billable]:
    for item in region.items(reported.DATABASES, "DBInstances"):
        found = reported.database(region, item["DBInstanceArn"], item)
        if found.state in DOWN:
            continue
        stopped, size = item.get("DBInstanceStatus") == "stopped", reported.own_storage(item)
        what = f"{'stopped ' * stopped}{found.type} {item.get('Engine', '')}"
        what += f", {size} GiB" if size else ""
        found = replace(found, name=last_part(found.id))
        yield Billable(found, "rds-instance", what, (found.part_of,) if found.part_of else ())


def database_clusters(region: Region) -> Iterator[Billable]:
    """Any other cluster costs only what its instances do."""
    for item in region.items(reported.DATABASE_CLUSTERS, "DBClusters"):
        found = reported.database_cluster(region, item["DBClusterArn"], item)
        if found.state not in DOWN and found.type.startswith(reported.SHARED_STORAGE):
            why = "its storage and I/O are billed by use"
            named = replace(found, name=last_part(found.id))
            yield Billable(named, "rds-cluster", f"{found.type} storage", no_price=why)


def efs(region: Region) -> Iterator[Billable]:
    for item in region.items(reported.EFS, "FileSystems"):
        found = reported.efs(region, item["FileSystemArn"], item)
        if found.state not in DOWN:
            what = f"{item['SizeInBytes']['Value'] / reported.GIB:,.0f} GiB EFS"
            yield Billable(found, "efs-file-system", what)


def fsx(region: Region) -> Iterator[Billable]:
    for item in region.items(reported.FSX, "FileSystems"):
        found = reported.fsx(region, item["ResourceARN"], item)
        if found.state not in DOWN and item.get("Lifecycle") != "FAILED":
            size = f"{item['StorageCapacity']:,} GiB " if item.get("StorageCapacity") else ""
            what = f"{size}FSx for {reported.FSX_NAMES.get(found.type, found.type)}"
            why = "leaksweep knows no price for this type of FSx deployment"
            yield Billable(found, "fsx-file-system", what, no_price=why)


def on_fargate(region: Region) -> Iterator[Billable]:
    """A task on EC2 costs only what its instance does."""
    for cluster in list(region.items(_CLUSTERS, "clusterArns")):
        yield from unless_missing(list, _in_cluster(region, str(cluster))) or ()


def _in_cluster(region: Region, cluster: str) -> Iterator[Billable]:
    """Yield each service with the price of its tasks, and then each task that has no service."""
    by_group = grouped(_tasks(region, cluster), lambda task: task.get("group", ""))
    names = [g.removeprefix(_OF_A_SERVICE) for g in by_group if g.startswith(_OF_A_SERVICE)]
    for some in chunks(names, 10):
        reply = region.read(reported.SERVICES, cluster=cluster, services=some, include=["TAGS"])
        for item in reply["services"]:
            found = reported.ecs_service(region, item["serviceArn"], item)
            if tasks := by_group.pop(_OF_A_SERVICE + item["serviceName"], None):
                yield _priced(found, "ecs-service", cluster, tasks)
    for task in (task for tasks in by_group.values() for task in tasks):
        found = reported.ecs_task(region, task["taskArn"], task)
        yield _priced(found, "ecs-task", cluster, [task])


def _tasks(region: Region, cluster: str) -> Iterator[Json]:
    for some in chunks(list(region.items(_TASKS, "taskArns", cluster=cluster)), 100):
        reply = region.read(reported.TASKS, cluster=cluster, tasks=some, include=["TAGS"])
        for task in reply["tasks"]:
            if task.get("launchType") == "FARGATE" and task.get("lastStatus") != "STOPPED":
                yield task


def _priced(found: Resource, kind: str, cluster: str, tasks: Sequence[Json]) -> Billable:
    name = f"{last_part(cluster)}/{last_part(found.id)}"
    return Billable(
        replace(found, name=name, units=reported.fargate_units(tasks)),
        kind,
        count(len(tasks), "Fargate task"),
        no_price="a task runs Windows, or shows no size",
    )
