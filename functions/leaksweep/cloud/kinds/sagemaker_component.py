"""SageMaker inference components: the models that share an endpoint's instances."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Read
from leaksweep.cloud.driver import Driver, delete_or_wait
from leaksweep.cloud.kinds import _sagemaker
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.outcomes import Progress
from leaksweep.domain.observe.resources import ACTIVE, DELETING, Resource
from leaksweep.domain.safety import Permit

LIST = Read("sagemaker", "ListInferenceComponents")
DESCRIBE = Read("sagemaker", "DescribeInferenceComponent")
FAMILY = _sagemaker.Family("InferenceComponent", LIST, "InferenceComponents", DESCRIBE)
DELETE = Delete("sagemaker", "DeleteInferenceComponent")


class Components(Driver):
    reads = FAMILY.reads
    deletes = (DELETE,)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for arn, item, tags in FAMILY.described(region, ids):
            status = item.get("InferenceComponentStatus")
            state = DELETING if status == "Deleting" else ACTIVE
            busy = f"its status is {status}" if status in ("Creating", "Updating") else ""
            facts = {"part_of": item["EndpointArn"], "busy": busy}
            yield FAMILY.resource(region, arn, item, tags, state, **facts)

    def advance(self, region: Region, permit: Permit) -> Progress:
        return delete_or_wait(region, DELETE, permit, InferenceComponentName=permit.resource.name)


DRIVER = Components()
