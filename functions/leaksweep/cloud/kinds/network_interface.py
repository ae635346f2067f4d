"""Network interfaces."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Read
from leaksweep.cloud.driver import OneCallDriver, resource
from leaksweep.cloud.kinds import _plans
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import ACTIVE, IN_USE, Resource

DESCRIBE = Read("ec2", "DescribeNetworkInterfaces")
DELETE = Delete("ec2", "DeleteNetworkInterface")


class NetworkInterfaces(OneCallDriver):
    reads = (DESCRIBE, *_plans.READS)
    deletes = (DELETE,)
    id_parameter = "NetworkInterfaceId"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for item in region.by_filter(DESCRIBE, "NetworkInterfaces", "network-interface-id", ids):
            yield resource(
                item["NetworkInterfaceId"],
                region,
                ACTIVE if item["Status"] == "available" else IN_USE,
                item,
                goes_with_instance=bool(item.get("Attachment", {}).get("DeleteOnTermination")),
            )

    def user(self, region: Region, found: Resource) -> str | None:
        return _plans.user(region, found)


DRIVER = NetworkInterfaces()
