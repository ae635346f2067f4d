"""One file for each kind of resource, and the order in which they are removed."""

from leaksweep.cloud.kinds.addresses import Addresses
from leaksweep.cloud.kinds.base import Kind
from leaksweep.cloud.kinds.capacity_reservations import CapacityReservations
from leaksweep.cloud.kinds.fleets import Fleets
from leaksweep.cloud.kinds.groups import Groups
from leaksweep.cloud.kinds.instances import Instances
from leaksweep.cloud.kinds.key_pairs import KeyPairs
from leaksweep.cloud.kinds.launch_templates import LaunchTemplates
from leaksweep.cloud.kinds.network_interfaces import NetworkInterfaces
from leaksweep.cloud.kinds.placement_groups import PlacementGroups
from leaksweep.cloud.kinds.security_groups import SecurityGroups
from leaksweep.cloud.kinds.spot_fleets import SpotFleets
from leaksweep.cloud.kinds.spot_requests import SpotRequests
from leaksweep.cloud.kinds.volumes import Volumes

# The order of teardown is leaksweep.domain.resources.ORDER.
KINDS: dict[str, Kind] = {
    kind.name: kind
    for kind in (
        Addresses(),
        CapacityReservations(),
        Fleets(),
        Groups(),
        Instances(),
        KeyPairs(),
        LaunchTemplates(),
        NetworkInterfaces(),
        PlacementGroups(),
        SecurityGroups(),
        SpotFleets(),
        SpotRequests(),
        Volumes(),
    )
}
