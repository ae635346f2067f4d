"""Key pairs. EC2 would delete one that is in use, so this driver looks for users."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Read
from leaksweep.cloud.driver import OneCallDriver, resource
from leaksweep.cloud.kinds import _plans, instance
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import ACTIVE, Resource

DESCRIBE = Read("ec2", "DescribeKeyPairs")
DELETE = Delete("ec2", "DeleteKeyPair")


class KeyPairs(OneCallDriver):
    reads = (DESCRIBE, instance.DESCRIBE, *_plans.READS)
    deletes = (DELETE,)
    id_parameter = "KeyPairId"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for key in region.by_filter(DESCRIBE, "KeyPairs", "key-pair-id", ids):
            born = key.get("CreateTime")
            yield resource(key["KeyPairId"], region, ACTIVE, key, born, name=key["KeyName"])

    def user(self, region: Region, found: Resource) -> str | None:
        return instance.first_with(region, "key-name", found.name) or _plans.user(region, found)


DRIVER = KeyPairs()
