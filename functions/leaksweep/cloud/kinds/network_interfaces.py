"""Network interfaces."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Region
from leaksweep.cloud.kinds.base import Kind, resource
from leaksweep.domain.resources import ACTIVE, IN_USE, Resource


class NetworkInterfaces(Kind):
    name = "network-interface"

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        call = region.ec2.describe_network_interfaces
        for item in region.by_filter(call, "NetworkInterfaces", "network-interface-id", ids):
            yield resource(
                item["NetworkInterfaceId"],
                region,
                ACTIVE if item["Status"] == "available" else IN_USE,
                item,
                goes_with_instance=bool(item.get("Attachment", {}).get("DeleteOnTermination")),
            )

    def delete(self, region: Region, found: Resource) -> None:
        region.ec2.delete_network_interface(NetworkInterfaceId=found.id)
