"""Elastic IP addresses."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Region
from leaksweep.cloud.kinds.base import Kind, resource
from leaksweep.domain.resources import ACTIVE, IN_USE, Resource


class Addresses(Kind):
    name = "address"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for item in region.by_filter(
            region.ec2.describe_addresses, "Addresses", "allocation-id", ids
        ):
            # In a default VPC, releasing an attached address detaches it where others refuse.
            state = IN_USE if item.get("AssociationId") else ACTIVE
            yield resource(item["AllocationId"], region, state, item)

    def delete(self, region: Region, found: Resource) -> None:
        region.ec2.release_address(AllocationId=found.id)
