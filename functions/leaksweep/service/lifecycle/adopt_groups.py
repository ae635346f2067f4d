"""Reads the groups of instances that are to be adopted, and all that would be deleted with them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from leaksweep.cloud import sources
from leaksweep.cloud.accounts import Access
from leaksweep.cloud.calls import explain
from leaksweep.cloud.kinds import describer_of
from leaksweep.cloud.region import Region
from leaksweep.domain.basics.errors import Unavailable
from leaksweep.domain.basics.kinds import GROUP, INSTANCE, kind_of
from leaksweep.domain.basics.text import printable, some
from leaksweep.domain.lifecycle.adoption import Takings, groups_of
from leaksweep.domain.observe.resources import DOWN, Resource
from leaksweep.domain.record.restarts import SPOT_REQUEST
from leaksweep.service.basics.context import Services


def read(services: Services, reader: Access, named: list[Resource], deadline: float) -> Takings:
    """Raise Unavailable unless every read was whole: a plan must not leave anything out (P3)."""

    def read_region(name: str) -> Takings:
        return _read(reader.region(name, deadline), [each for each in named if each.region == name])

    takings, regions = Takings(named), sorted({each.region for each in named if each.parents})
    for name, part in services.everywhere(read_region, regions, deadline).items():
        if isinstance(part, Exception):
            raise Unavailable(f"the groups in {name} could not be read: {explain(part)}")
        takings.groups += part.groups
        takings.siblings += part.siblings
        takings.outside += part.outside
        takings.kept |= part.kept
    return takings


def _read(region: Region, named: list[Resource]) -> Takings:
    parents = _parents(region, named)
    groups = {group.id: group for each in named for group in groups_of(each, parents)}
    siblings = _siblings(region, groups.values(), {each.id for each in named})
    # Each instance of a spot fleet has a request of its own.
    others = _parents(region, siblings, but=groups)
    replacing = [each for each in others.values() if each.respawns and each.state not in DOWN]
    groups |= {each.id: each for each in replacing if each.kind is SPOT_REQUEST}
    return Takings(
        named,
        _with_instances(groups.values(), [*named, *siblings]),
        siblings,
        [each.id for each in replacing if each.id not in groups],
        sources.kept(region, with_groups=False),
    )


def _parents(
    region: Region, instances: Iterable[Resource], but: Collection[str] = ()
) -> dict[str, Resource]:
    wanted = sorted({parent for each in instances for parent in each.parents}.difference(but))
    found: dict[str, Resource] = {}
    for kind in dict.fromkeys(map(kind_of, wanted)):
        ids = [each for each in wanted if kind_of(each) is kind]
        found |= {each.id: each for each in describer_of(kind).describe_whole(region, ids)}
    for each in found.values():
        if each.unread is not None:
            raise Unavailable(f"{each.id}: {each.unread}")
    # An instance goes on naming a fleet or request that EC2 has forgotten, but not such a group.
    if missing := [each for each in wanted if kind_of(each) is GROUP and each not in found]:
        raise Unavailable(f"Auto Scaling does not show {printable(some(missing))}")
    return found


def _siblings(region: Region, groups: Collection[Resource], named: set[str]) -> list[Resource]:
    ids = sorted({child for group in groups for child in group.children} - named)
    found = {each.id: each for each in describer_of(INSTANCE).describe(region, ids)}
    # A fleet that replaces nothing still lists instances that are long gone.
    real = {child for group in groups if group.respawns for child in group.children}
    if hidden := [each for each in ids if each in real and each not in found]:
        raise Unavailable(f"EC2 does not show {some(hidden)} yet, so try again in a minute")
    return [found[each] for each in ids if each in found and found[each].state not in DOWN]


def _with_instances(groups: Iterable[Resource], instances: list[Resource]) -> list[Resource]:
    """Give each group just its present instances. Either side may be the one to name the other."""
    present, naming = {each.id for each in instances}, defaultdict(set)
    for instance in instances:
        for parent in instance.parents:
            naming[parent].add(instance.id)
    return [
        replace(each, children=tuple(sorted(present.intersection(each.children) | naming[each.id])))
        for each in groups
    ]
