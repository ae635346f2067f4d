"""Elastic IP addresses."""

from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Json, Read
from leaksweep.cloud.driver import Driver, resource
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.outcomes import Progress, Requested
from leaksweep.domain.observe.resources import ACTIVE, IN_USE, Resource
from leaksweep.domain.safety import Permit

DESCRIBE = Read("ec2", "DescribeAddresses")
RELEASE = Delete("ec2", "ReleaseAddress")


class Addresses(Driver):
    reads = (DESCRIBE,)
    deletes = (RELEASE,)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for item in region.by_filter(DESCRIBE, "Addresses", "allocation-id", ids):
            yield from_item(region, item)

    def advance(self, region: Region, permit: Permit) -> Progress:
        # EC2 finds an address of a Local Zone or Wavelength Zone only if it is told where to look.
        group = permit.resource.border_group
        where = {} if group in ("", region.name) else {"NetworkBorderGroup": group}
        region.delete(RELEASE, permit, AllocationId=permit.resource.id, **where)
        return Requested()


def from_item(region: Region, item: Json) -> Resource:
    # In a default VPC, EC2 releases even an attached address, so we must not ask it to.
    state = IN_USE if item.get("AssociationId") else ACTIVE
    facts = {"border_group": item.get("NetworkBorderGroup", ""), "units": _units(item)}
    return resource(item["AllocationId"], region, state, item, **facts)


def associated(region: Region) -> Iterator[tuple[str, Resource]]:
    """Yield each address of the region that an instance has, with that instance's id."""
    for item in region.read(DESCRIBE).get("Addresses", ()):
        if item.get("InstanceId") and item.get("AllocationId"):
            found = resource(item["AllocationId"], region, IN_USE, item, units=_units(item))
            yield item["InstanceId"], found


def _units(item: Json) -> dict[str, float]:
    """It costs the same whether or not it is attached, unless the account brought it."""
    brought = item.get("PublicIpv4Pool", "").startswith("ipv4pool-") or item.get("CustomerOwnedIp")
    return {} if brought else {"address:": 1}


DRIVER = Addresses()
