"""What EC2 fleets and spot fleets share."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace

from leaksweep.cloud.driver import Driver
from leaksweep.cloud.kinds import _nodes
from leaksweep.cloud.region import Region
from leaksweep.domain.basics.groups import grouped
from leaksweep.domain.observe.resources import DELETED, DELETING, Resource


class FleetDriver(Driver):
    node_tag: str  # EC2 puts the fleet's id in this tag of each instance.

    @abstractmethod
    def fleets(self, region: Region, ids: Sequence[str], whole: bool) -> Iterator[Resource]:
        """Yield each with its own list of instances, which has only those that are running."""

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        return map(_over_once_empty, self.fleets(region, ids, whole=False))

    def describe_whole(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        """Add the instances that name each fleet."""
        fleets = list(map(_over_once_empty, self.fleets(region, ids, whole=True)))
        nodes = _nodes.tagged_with(region, self.node_tag, [each.id for each in fleets])
        naming = grouped(nodes, lambda node: node.tags.get(self.node_tag))
        for each in fleets:
            children = (*each.children, *(node.id for node in naming[each.id]))
            yield replace(each, children=tuple(dict.fromkeys(children)))


def _over_once_empty(fleet: Resource) -> Resource:
    """A deleted fleet launches nothing, so it is over once it has no instance left to end."""
    over = fleet.state == DELETING and not fleet.children
    return replace(fleet, state=DELETED) if over else fleet
