"""One driver for each row of the table of kinds: `spot-fleet` has `spot_fleet.DRIVER`."""

from functools import cache
from importlib import import_module

from leaksweep.cloud.calls import Delete
from leaksweep.cloud.driver import Describer, Driver
from leaksweep.cloud.sources import Ec2Tags, Source, TaggingApi
from leaksweep.domain.basics.kinds import BY_NAME, EC2, JOBS, KINDS, TAGGING, Kind, Phase


@cache
def describer_of(kind: Kind) -> Describer:
    module = import_module(f"{__name__}.{'_jobs' if kind in JOBS else kind.name.replace('-', '_')}")
    describer: Describer = module.DRIVERS[kind.name] if kind in JOBS else module.DRIVER
    return describer


def driver_of(kind: Kind) -> Driver:
    if not isinstance(driver := describer_of(kind), Driver):
        raise TypeError(f"{kind.name} is only reported, so its driver cannot delete")
    return driver


def deletes_of(group: str) -> set[Delete]:
    kinds = (kind for kind in KINDS if kind.group == group and kind.phase is not Phase.REPORTED)
    return {operation for kind in kinds for operation in driver_of(kind).deletes}


def source_named(name: str) -> Source:
    source = {EC2: Ec2Tags(), TAGGING: TaggingApi()}.get(name) or describer_of(BY_NAME[name])
    if not isinstance(source, Source):
        raise TypeError(f"the table of kinds names {name} as a source, but its driver is not one")
    return source
