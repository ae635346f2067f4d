"""EKS Fargate profiles. A cluster deletes one at a time, and refuses the others meanwhile."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete
from leaksweep.cloud.driver import Driver, delete_or_wait
from leaksweep.cloud.kinds import _eks
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.outcomes import Progress
from leaksweep.domain.observe.resources import Resource
from leaksweep.domain.safety import Permit

DELETE = Delete("eks", "DeleteFargateProfile")


class FargateProfiles(Driver):
    reads = (_eks.PROFILES.describe_call,)
    deletes = (DELETE,)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for item in filter(None, (_eks.PROFILES.by_arn(region, arn) for arn in ids)):
            yield _eks.PROFILES.resource(region, item)

    def advance(self, region: Region, permit: Permit) -> Progress:
        return delete_or_wait(region, DELETE, permit, **_eks.PROFILES.names(permit.resource))


DRIVER = FargateProfiles()
