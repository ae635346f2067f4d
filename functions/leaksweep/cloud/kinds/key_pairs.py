"""Key pairs. EC2 deletes one that is in use, so we check first."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Region
from leaksweep.cloud.kinds.base import Kind, instance_with, resource
from leaksweep.domain.resources import ACTIVE, Resource


class KeyPairs(Kind):
    name = "key-pair"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for key in region.by_filter(region.ec2.describe_key_pairs, "KeyPairs", "key-pair-id", ids):
            born = key.get("CreateTime")
            yield resource(key["KeyPairId"], region, ACTIVE, key, born, name=key["KeyName"])

    def user(self, region: Region, found: Resource) -> str | None:
        return instance_with(region, "key-name", found.name)

    def delete(self, region: Region, found: Resource) -> None:
        region.ec2.delete_key_pair(KeyPairId=found.id)
