"""SageMaker notebook instances. They are only stopped, because the disk holds a person's files."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Json, Read
from leaksweep.cloud.driver import Driver, delete_or_wait
from leaksweep.cloud.kinds import _sagemaker
from leaksweep.cloud.region import Region
from leaksweep.cloud.sources import ServiceSource, TagsById
from leaksweep.domain.observe.outcomes import Progress
from leaksweep.domain.observe.resources import ACTIVE, DELETING, ENDING, STOPPED, Resource
from leaksweep.domain.safety import Permit

LIST = Read("sagemaker", "ListNotebookInstances")
DESCRIBE = Read("sagemaker", "DescribeNotebookInstance")
FAMILY = _sagemaker.Family("NotebookInstance", LIST, "NotebookInstances", DESCRIBE)
STOP = Delete("sagemaker", "StopNotebookInstance")
_STATES = {"Stopping": ENDING, "Stopped": STOPPED, "Failed": STOPPED, "Deleting": DELETING}


class Notebooks(Driver, ServiceSource):
    reads = FAMILY.reads
    deletes = (STOP,)

    def tags_by_id(self, region: Region, since: float) -> TagsById:
        return FAMILY.tags_by_id(region, FAMILY.listed(region), since)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for arn, item, tags in FAMILY.described(region, ids):
            yield from_item(region, arn, item, tags)

    def advance(self, region: Region, permit: Permit) -> Progress:
        return delete_or_wait(region, STOP, permit, NotebookInstanceName=permit.resource.name)


def from_item(region: Region, arn: str, item: Json, tags: dict[str, str]) -> Resource:
    status, size = item["NotebookInstanceStatus"], item.get("InstanceType", "")
    state = _STATES.get(status, ACTIVE)
    units = {} if state == STOPPED else {f"sagemaker-notebook:{size}": 1}
    if disk := item.get("VolumeSizeInGB"):  # It bills even while the notebook is stopped.
        units["notebook-storage:"] = disk
    return FAMILY.resource(
        region,
        arn,
        item,
        tags,
        state,
        type=size,
        untouchable="is stopped, and keeps its disk" if state == STOPPED else None,
        busy="" if status == "InService" else f"its status is {status}",
        units=units or None,
    )


DRIVER = Notebooks()
