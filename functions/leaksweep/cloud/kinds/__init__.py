"""One driver for each row of the table of kinds: `spot-fleet` has `spot_fleet.DRIVER`."""

from functools import cache
from importlib import import_module

from leaksweep.cloud.driver import Driver
from leaksweep.cloud.sources import Ec2Tags, Source
from leaksweep.domain.kinds import BY_NAME, EC2, Kind


@cache
def driver_of(kind: Kind) -> Driver:
    driver: Driver = import_module(f"{__name__}.{kind.name.replace('-', '_')}").DRIVER
    return driver


def source_named(name: str) -> Source:
    source = Ec2Tags() if name == EC2 else driver_of(BY_NAME[name])
    if not isinstance(source, Source):
        raise TypeError(f"the table of kinds names {name} as a source, but its driver is not one")
    return source
