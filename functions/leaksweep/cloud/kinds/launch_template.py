"""Launch templates. EC2 would delete one that is in use, so this driver looks for users."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Read
from leaksweep.cloud.driver import OneCallDriver, resource
from leaksweep.cloud.kinds import _plans, instance
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import ACTIVE, Resource

DESCRIBE = Read("ec2", "DescribeLaunchTemplates")
DELETE = Delete("ec2", "DeleteLaunchTemplate")


class LaunchTemplates(OneCallDriver):
    reads = (DESCRIBE, instance.DESCRIBE, *_plans.OWN_READS)
    deletes = (DELETE,)
    id_parameter = "LaunchTemplateId"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for item in region.by_id(DESCRIBE, "LaunchTemplates", "LaunchTemplateIds", ids):
            born, name = item.get("CreateTime"), item["LaunchTemplateName"]
            yield resource(item["LaunchTemplateId"], region, ACTIVE, item, born, name=name)

    def user(self, region: Region, found: Resource) -> str | None:
        launched = instance.first_with(region, "tag:aws:ec2launchtemplate:id", found.id)
        return launched or _plans.direct_user(region, found)


DRIVER = LaunchTemplates()
