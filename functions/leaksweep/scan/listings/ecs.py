"""Lists what ECS runs on Fargate. A task on EC2 costs only what its instance does."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from leaksweep.cloud.calls import Json, Read, chunks, last_part, unless_missing
from leaksweep.cloud.kinds import ecs_service, ecs_task
from leaksweep.cloud.region import Region
from leaksweep.domain.basics.groups import grouped
from leaksweep.domain.basics.text import count
from leaksweep.domain.observe.resources import Resource
from leaksweep.scan.billables import Billable

_CLUSTERS = Read("ecs", "ListClusters")
_TASKS = Read("ecs", "ListTasks")
_OF_A_SERVICE = "service:"


def on_fargate(region: Region) -> Iterator[Billable]:
    for cluster in list(region.items(_CLUSTERS, "clusterArns")):
        yield from unless_missing(list, _in_cluster(region, str(cluster))) or ()


def _in_cluster(region: Region, cluster: str) -> Iterator[Billable]:
    """Yield each service with the price of its tasks, and then each task that has no service."""
    by_group = grouped(_tasks(region, cluster), lambda task: task.get("group", ""))
    names = [g.removeprefix(_OF_A_SERVICE) for g in by_group if g.startswith(_OF_A_SERVICE)]
    for some in chunks(names, 10):
        reply = region.read(ecs_service.DESCRIBE, cluster=cluster, services=some, include=["TAGS"])
        for item in reply["services"]:
            found = ecs_service.DRIVER.resource(region, item["serviceArn"], item)
            if tasks := by_group.pop(_OF_A_SERVICE + item["serviceName"], None):
                yield _priced(found, "ecs-service", cluster, tasks)
    for task in (task for tasks in by_group.values() for task in tasks):
        found = ecs_task.DRIVER.resource(region, task["taskArn"], task)
        yield _priced(found, "ecs-task", cluster, [task])


def _tasks(region: Region, cluster: str) -> Iterator[Json]:
    for some in chunks(list(region.items(_TASKS, "taskArns", cluster=cluster)), 100):
        reply = region.read(ecs_task.DESCRIBE, cluster=cluster, tasks=some, include=["TAGS"])
        for task in reply["tasks"]:
            if task.get("launchType") == "FARGATE" and task.get("lastStatus") != "STOPPED":
                yield task


def _priced(found: Resource, kind: str, cluster: str, tasks: Sequence[Json]) -> Billable:
    name = f"{last_part(cluster)}/{last_part(found.id)}"
    return Billable(
        replace(found, name=name, units=ecs_task.fargate_units(tasks)),
        kind,
        count(len(tasks), "Fargate task"),
        no_price="a task runs Windows, or shows no size",
    )
