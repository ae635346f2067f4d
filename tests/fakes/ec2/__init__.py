"""EC2 and Auto Scaling: `Region` is the truth, and the other classes are what AWS says about it."""

from tests.fakes.ec2.autoscaling import AutoScaling
from tests.fakes.ec2.network import Network
from tests.fakes.ec2.reads import Reads
from tests.fakes.ec2.region import Region
from tests.fakes.ec2.resource import Resource
from tests.fakes.ec2.restores import Restores
from tests.fakes.ec2.snapshots import Snapshots
from tests.fakes.ec2.stops import Stops
from tests.fakes.ec2.writes import Writes

__all__ = ["AutoScaling", "Ec2", "Region", "Resource"]


class Ec2(Reads, Writes, Stops, Snapshots, Restores, Network):
    def __init__(self, region, enabled_regions, enrol_tag):
        self._region = region
        self._enabled_regions = enabled_regions
        self._enrol_tag = enrol_tag
