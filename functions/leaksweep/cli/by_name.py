"""Turns the name that `leaksweep scan` showed into the instances that `adopt` takes."""

from collections.abc import Sequence
from typing import NamedTuple

from leaksweep.cli.failures import INCOMPLETE
from leaksweep.client.errors import InvalidInput, LeaksweepError
from leaksweep.cloud import clock
from leaksweep.cloud.calls import Clients
from leaksweep.domain.basics.names import parse_regions
from leaksweep.scan import lookup, naming
from leaksweep.scan.reading import Reader
from leaksweep.scan.report import enabled_regions


class Incomplete(LeaksweepError):
    exit_code = INCOMPLETE


class Named(NamedTuple):
    name: str
    instances: list[str]
    regions: list[str]
    intents: list[str]  # The intents whose tags they have.
    untagged: list[str]
    distinct: str  # A name that no namesake has.


def resolve(name: str, given: Sequence[str], watched: str, clients: Clients, home: str) -> Named:
    """`watched` is the stack's Regions.

    Without --region it looks wherever a scan does, since the user may mean a namesake that the
    stack does not watch. Such a region may be unreadable, though: nothing there can be adopted.
    """
    regions, optional = list(parse_regions(given)), set[str]()
    if given and not regions:
        raise InvalidInput("--region is empty: give a region, or leave it out")
    if not regions:
        regions = enabled_regions(clients, home)
        if watched != "all":
            optional = set(regions).difference(parse_regions([watched]) or [home])
    try:
        reader = Reader(clients, clock.SystemClock())
        cluster, valid = lookup.find(
            reader, name, regions, optional, watched == "all" and not given
        )
    except lookup.Unread as error:
        raise Incomplete(str(error), error.code) from error
    ids = [node.id for node in cluster.nodes]
    untagged = [node.id for node in cluster.nodes if node.tag is None]
    return Named(valid, ids, [cluster.region], cluster.intents, untagged, naming.distinct(cluster))
