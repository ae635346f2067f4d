"""Reads what bills in each region."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from sys import intern
from typing import Any

from leaksweep.cloud.kinds import instance
from leaksweep.cloud.region import Region
from leaksweep.domain.basics.errors import BadInput
from leaksweep.domain.basics.kinds import INSTANCE
from leaksweep.domain.basics.text import quoted
from leaksweep.domain.observe.resources import Resource
from leaksweep.scan.billables import Billable
from leaksweep.scan.listings import LISTINGS, Listing
from leaksweep.scan.reading import Failure, Reader
from leaksweep.scan.signs import SIGNS, Sign

KINDS = (INSTANCE.name, *(kind for each in LISTINGS for kind in each.kinds))
INSTANCES, EVERYTHING = "instances", "everything"
_PRESENT = ("pending", "running", "stopping", "stopped")
_PAGE = 200  # Every region may be parsing a page at once, and each instance takes 50 KiB then.


@dataclass
class Inventory:
    nodes: list[Resource] = field(default_factory=list)
    billables: list[Billable] = field(default_factory=list)
    persistent: set[str] = field(default_factory=set)  # Spot requests that replace their instance.
    errors: dict[str, Failure] = field(default_factory=dict)  # By what was not read.


def parse_kinds(values: Iterable[str]) -> tuple[str, ...]:
    words = {w for value in values for w in value.lower().replace(",", " ").split()}
    words = {word.replace("_", "-") for word in words}
    named = {kind for kind in KINDS if words & _spellings(kind)}
    unknown = words.difference(*map(_spellings, named))
    if unknown or not named:
        wrong = f"{quoted(min(unknown))} is not a kind that bills" if unknown else "--kind is empty"
        raise BadInput(f"{wrong}: use some of {', '.join(KINDS)}")
    return tuple(kind for kind in KINDS if kind in named)


def _spellings(kind: str) -> set[str]:
    return {kind, f"{kind}es" if kind.endswith("s") else f"{kind}s"}


def instances(region: Region) -> Iterator[Resource]:
    return map(_compact, instance.in_states(region, _PRESENT, _PAGE))


def read(reader: Reader, regions: Sequence[str], kinds: Collection[str]) -> dict[str, Inventory]:
    """Read each kind on its own, so that one that is denied hides no other."""
    listings: dict[str, Callable[[Region], Iterable[Any]]] = {
        **({INSTANCES: instances} if INSTANCE.name in kinds else {}),
        **{e.what: partial(_listed, e, kinds) for e in LISTINGS if set(e.kinds) & set(kinds)},
    }
    found = {name: Inventory() for name in regions}
    asked = [(name, what) for what in listings for name in regions]
    results = reader.run([(name, listings[what]) for name, what in asked])
    for (name, what), result in zip(asked, results, strict=True):
        if isinstance(result, Failure):
            found[name].errors[what] = result
        else:
            (found[name].nodes if what == INSTANCES else found[name].billables).extend(result)
    _look_for_signs(reader, found, INSTANCES in listings)
    for each in found.values():
        each.persistent = {f.resource.id for f in each.billables if f.kind == "spot-request"}
        each.billables = [f for f in each.billables if f.leak or f.kind != "spot-request"]
        if each.errors.keys() >= listings.keys() and set(kinds) == set(KINDS):
            each.errors = {EVERYTHING: each.errors[INSTANCES]}
    return found


def _listed(listing: Listing, kinds: Collection[str], region: Region) -> Iterator[Billable]:
    """A resource that moves between pages may be listed twice."""
    seen = set()
    for each in listing.read(region):
        if each.kind in kinds and each.resource.id not in seen:
            seen.add(each.resource.id)
            each.resource, each.what = _compact(each.resource), intern(each.what)
            yield each


def _compact(found: Resource) -> Resource:
    """Share the text that the parts of a cluster repeat, and drop what a scan does not use."""
    return replace(
        found,
        state=intern(found.state),
        type=intern(found.type),
        tags=_shared(tuple(found.tags.items())),
        units=found.units and _shared(tuple(found.units.items())),
        uses=tuple(map(intern, found.uses)),
        takes=(),
        reservation="",
    )


@lru_cache(4096)
def _shared(pairs: tuple[tuple[str, Any], ...]) -> Mapping[str, Any]:
    return {intern(key): intern(each) if isinstance(each, str) else each for key, each in pairs}


def _look_for_signs(reader: Reader, found: dict[str, Inventory], with_instances: bool) -> None:
    def look(sign: Sign, suspects: list[Billable], region: Region) -> list[None]:
        sign.mark(region, suspects, found[region.name].nodes)
        return []

    asked = [
        (name, sign, suspects)
        for name, each in found.items()
        for sign in SIGNS
        if not sign.needs_instances or (with_instances and INSTANCES not in each.errors)
        if (suspects := sign.suspects(each.billables))
    ]
    results = reader.run([(name, partial(look, sign, some)) for name, sign, some in asked])
    for (name, sign, _), result in zip(asked, results, strict=True):
        if isinstance(result, Failure):
            found[name].errors[sign.what] = result
