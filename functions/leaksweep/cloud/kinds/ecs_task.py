"""ECS tasks. They are only reported."""

from collections import Counter
from collections.abc import Sequence

from leaksweep.cloud.calls import Json, Read
from leaksweep.cloud.driver import OneByOne, reported
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import Resource

DESCRIBE = Read("ecs", "DescribeTasks")
_ARM = {"name": "ecs.cpu-architecture", "value": "arm64"}


class EcsTasks(OneByOne):
    reads = (DESCRIBE,)

    def items(self, region: Region, arn: str) -> list[Json]:
        reply = region.read(DESCRIBE, cluster=arn.split("/")[1], tasks=[arn], include=["TAGS"])
        return [each for each in reply["tasks"] if each.get("lastStatus") != "STOPPED"]

    def resource(self, region: Region, arn: str, item: Json) -> Resource:
        born, status = item.get("createdAt"), item.get("lastStatus")
        units = fargate_units([item]) if item.get("launchType") == "FARGATE" else None
        return reported(region, arn, item.get("tags"), born, status, units=units)


def fargate_units(tasks: Sequence[Json]) -> dict[str, float] | None:
    size: Counter[str] = Counter()  # In 1,024ths of a vCPU or a GiB.
    for task in tasks:
        arm = "arm-" if _ARM in task.get("attributes", ()) else ""
        sized = all(task.get(part, "").isdecimal() for part in ("cpu", "memory"))
        if not sized or task.get("platformFamily", "").upper().startswith("WINDOWS"):
            return None
        size.update({f"fargate:{arm}{part}": int(task[part]) for part in ("cpu", "memory")})
    return {key: amount / 1024 for key, amount in size.items()}


DRIVER = EcsTasks()
