"""Describes resources place by place, with their parents, children and keep tags."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from leaksweep.cloud import sources
from leaksweep.cloud.accounts import Access
from leaksweep.cloud.calls import code_of, explain
from leaksweep.cloud.kinds import describer_of
from leaksweep.cloud.region import Region
from leaksweep.domain import failures
from leaksweep.domain.basics.groups import grouped
from leaksweep.domain.basics.kinds import (
    EC2,
    GROUP,
    INSTANCE,
    OTHER,
    TAGGING,
    UNKNOWN,
    Kind,
    Phase,
    is_arn,
    kind_of,
)
from leaksweep.domain.observe.observations import Observation, Place, place_of
from leaksweep.domain.observe.resources import DELETED, TERMINATED, Resource
from leaksweep.domain.record.intent import Record
from leaksweep.service.basics.context import Services

_FAILED_SINGLY = 10


def describe_alone(
    services: Services, access: Access, wanted: Mapping[Place, list[str]], deadline: float
) -> tuple[list[Resource], dict[Place, str]]:
    """Return just these resources, and the reads that failed. Each place has ids of one kind."""

    def read(place: Place) -> list[Resource]:
        region, ids = access.region(place.region, deadline), wanted[place]
        return list(describer_of(kind_of(ids[0])).describe(region, ids))

    results = services.everywhere(read, list(wanted), deadline)
    found = [each for result in results.values() if isinstance(result, list) for each in result]
    return found, {at: explain(e) for at, e in results.items() if isinstance(e, Exception)}


def relatives(found: Resource, intents: Collection[str]) -> tuple[str, ...]:
    """Return what it belongs to and, if it is one of these intents', what belongs to it."""
    whole = (found.part_of,) if found.part_of and found.kind.holds_gate else ()
    return found.parents + whole + (found.children + found.parts if found.tag in intents else ())


@dataclass
class Descriptions:
    """Say what is wanted in the first three fields, and call `read` to fill in the others."""

    wanted: set[str] = field(default_factory=set)
    follow: set[str] = field(default_factory=set)  # Ids whose parents and children matter too.
    # Only these intents' children and parts are followed, and only in the groups given for each.
    intents: dict[str, Collection[str]] = field(default_factory=dict)

    asked: set[str] = field(default_factory=set)
    found: dict[str, Resource] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)  # id -> error
    kept: set[str] = field(default_factory=set)
    keep_error: str | None = None

    def read(self, region: Region) -> "Descriptions":
        todo = {each for each in self.wanted if kind_of(each).holds_gate}
        while todo:
            self._describe(region, todo)
            followed = [self.found[each] for each in todo & self.follow & self.found.keys()]
            todo = {other for each in followed for other in relatives(each, self.intents)}
            self.follow |= todo
            todo -= self.asked
        # What goes with an instance needs no look of its own until that instance has gone.
        taken = {t for r in self.found.values() if r.state != TERMINATED for t in r.takes}
        self._describe(region, self.wanted - self.asked - taken)
        # This holds for another source's place too, if a resource there has instances.
        if any(kind_of(each).source == EC2 for each in self.follow & self.found.keys()):
            self._read_keep_tags(region)
        self.kept |= {found.id for found in self.found.values() if found.keep}
        self._link()
        return self

    def _describe(self, region: Region, ids: Iterable[str]) -> None:
        for kind, of_kind in grouped(sorted(ids), kind_of).items():
            if kind not in (OTHER, UNKNOWN):
                self._describe_kind(region, kind, of_kind)

    def _describe_kind(self, region: Region, kind: Kind, ids: list[str]) -> None:
        self.asked.update(ids)
        error = self._try(region, kind, ids)
        if error is None:
            return
        # One broken fleet must not hide the others (P8), but a denial is the same for them all.
        singly = kind.phase is Phase.RESPAWNERS and code_of(error) and len(ids) > 1
        patience = _FAILED_SINGLY if singly else 0
        for each in [i for i in ids if i not in self.found and i not in self.failed]:
            failure = self._try(region, kind, [each]) if patience > 0 else error
            if failure is not None:
                self.failed[each] = explain(failure)
                patience -= 1

    def _try(self, region: Region, kind: Kind, ids: list[str]) -> Exception | None:
        try:
            for found in describer_of(kind).describe(region, ids):
                if found.unread is not None:
                    self.failed[found.id] = found.unread
                # A deleted member is never looked at again, which would hide its id's next use.
                elif not (kind.reusable_ids and found.state == DELETED):
                    self.found[found.id] = self._as_followed(found)
        except Exception as error:
            return error
        return None

    def _as_followed(self, found: Resource) -> Resource:
        """Another service's nodes are members through it only if the teardown may delete it."""
        if found.kind.group == EC2:
            return found
        if found.kind.group not in self.intents.get(found.tag or "", ()):
            return replace(found, children=(), parts=())
        # A node group's price is that of its nodes, which as members have their own.
        as_nodes = found.children and found.units and not any(":" in key for key in found.units)
        return replace(found, units=None) if as_nodes else found

    def _read_keep_tags(self, region: Region) -> None:
        try:
            self.kept = sources.kept(region, any(kind_of(each) is GROUP for each in self.asked))
        except Exception as error:
            self.keep_error = explain(error)
        # A parent's own list of its instances may be stale, so the kept instances are asked too.
        ours = (found for found in self.found.values() if found.tag in self.intents)
        if any(found.kind.phase is Phase.RESPAWNERS for found in ours):
            instances = {each for each in self.kept if kind_of(each) is INSTANCE} - self.asked
            self._describe(region, instances)
            for each in instances & self.failed.keys():
                self.keep_error = self.failed[each]

    def _link(self) -> None:
        """Make parents and children agree: either side may be the only one to name the other."""
        parents, children = defaultdict(set), defaultdict(set)
        for found in self.found.values():
            pairs = [(found.id, c) for c in found.children] + [(p, found.id) for p in found.parents]
            for parent, child in pairs:
                children[parent].add(child)
                parents[child].add(parent)
        for each in (parents.keys() | children.keys()) & self.found.keys():
            self.found[each] = replace(
                self.found[each],
                parents=tuple(sorted(parents[each])),
                children=tuple(sorted(children[each])),
            )


def collect(
    record: Record,
    seen: Observation,
    wanted: dict[Place, set[str]],
    results: dict[Place, Descriptions | Exception],
) -> None:
    unknown: set[str] = set()
    for place, ids in wanted.items():
        read = results[place]
        if isinstance(read, Exception):
            read = Descriptions(failed=dict.fromkeys(ids, explain(read)))
        unknown |= _collect_place(record.intent.id, seen, place, ids, read)
        if seen.all_kinds:
            seen.kept |= read.kept
            if read.keep_error is not None:
                seen.errors.setdefault(place, read.keep_error)
                seen.unchecked.add(place.region)
    # An instance of unknown region is missing only if every region of the intent was read.
    if seen.gate_errors:
        unknown.update(m.id for m in record.members.values() if not m.region)
    seen.missing -= unknown | seen.resources.keys()
    _weigh_suggestions(record, seen)


def _weigh_suggestions(record: Record, seen: Observation) -> None:
    """The Tagging API lags, so a resource's own service overrules it wherever that answered."""
    for arn in [each for each in seen.listed if is_arn(each)]:
        found = seen.resources.get(arn)
        if arn in seen.missing or (found and found.tag != record.intent.id):
            del seen.listed[arn]
    for member in record.members.values():
        unlisted = member.id not in seen.listed and seen.has_listed(Place(member.region, TAGGING))
        if unlisted and member.kind is UNKNOWN:
            seen.missing.add(member.id)


def _collect_place(
    intent_id: str, seen: Observation, place: Place, ids: set[str], read: Descriptions
) -> set[str]:
    """Add these ids and their relatives to the observation. Return those that stay unknown."""
    unknown = set()
    todo, reached = sorted(ids, reverse=True), set(ids)
    while todo:
        resource_id = todo.pop()
        if resource_id in read.failed:
            unknown.add(resource_id)
        elif found := read.found.get(resource_id):
            others = relatives(found, [intent_id]) if seen.all_kinds else ()
            # An instance is described once for each source that has a parent of it. Keep them all.
            if earlier := seen.resources.get(resource_id):
                found = replace(found, parents=tuple(sorted({*found.parents, *earlier.parents})))
            seen.resources[resource_id] = found
            todo += [each for each in others if each not in reached]
            reached.update(others)
        elif resource_id in read.asked:
            seen.missing.add(resource_id)
        elif kind_of(resource_id) is OTHER and resource_id not in seen.listed:
            # It is never described, so only EC2's whole listing can show that it has gone.
            (seen.missing if seen.answers_gate else unknown).add(resource_id)
    _note_failures(seen, place, {i: read.failed[i] for i in sorted(unknown) if i in read.failed})
    return unknown


def _note_failures(seen: Observation, place: Place, failed: dict[str, str]) -> None:
    for kind, ids in grouped(failed, kind_of).items():
        error = failed[ids[0]]
        if kind.holds_gate and kind.source == EC2:
            seen.errors.setdefault(place, error)
            seen.unchecked.add(place.region)
        else:
            seen.errors.setdefault(place_of(place.region, kind), failures.not_described(error, ids))
