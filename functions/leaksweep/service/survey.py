"""Reads the cloud for many intents at once. A failed read is recorded, never empty (P3)."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from leaksweep.cloud import tags
from leaksweep.cloud.accounts import Access
from leaksweep.cloud.calls import Region, code_of, explain
from leaksweep.cloud.kinds import KINDS
from leaksweep.domain.intent import Record
from leaksweep.domain.names import is_our_tag
from leaksweep.domain.resources import (
    COMPUTE,
    FINAL,
    GONE,
    GROUP,
    INSTANCE,
    OTHER,
    RESPAWNERS,
    TERMINATED,
    Listing,
    Observation,
    Resource,
    kind_of,
)
from leaksweep.service.context import Services


def list_deployment(
    services: Services, access: Access, regions: Sequence[str], wide: bool, deadline: float
) -> Listing:
    """List what bears this deployment's tag, leaving out instances that have terminated."""
    deployment = services.settings.deployment
    listing = Listing(services.clock.now(), wide, tuple(regions))

    def read(name: str) -> tuple[_Tags, dict[str, str]]:
        region = access.region(name, deadline)
        tagged = _Tags.read(tags.of_deployment(region, deployment, wide))
        return tagged, tags.not_running(region) if tagged.ids else {}

    for region, result in services.everywhere(read, regions, deadline).items():
        tagged, hints = (
            (_Tags({}, explain(result)), {}) if isinstance(result, Exception) else result
        )
        if tagged.error:
            listing.errors[region] = tagged.error
        if tagged.error and not tagged.ids:
            listing.dark.add(region)
        listing.hints.update(hints)
        for tag, ids in tagged.ids.items():
            present = [each for each in ids if hints.get(each) != TERMINATED]
            if present and is_our_tag(tag, deployment):
                listing.tagged.setdefault(tag, {}).update(dict.fromkeys(present, region))
    return listing


@dataclass
class _Tags:
    """Ids by tag value. What came before an error is real, though there may be more."""

    ids: dict[str, list[str]]
    error: str = ""

    @classmethod
    def read(cls, pairs: tags.Tagged) -> "_Tags":
        ids = defaultdict(list)
        try:
            for tag, resource_id in pairs:
                ids[tag].append(resource_id)
        except Exception as error:
            return cls(ids, explain(error))
        return cls(ids)


def observe(
    services: Services,
    access: Access,
    records: Sequence[Record],
    deadline: float,
    listing: Listing | None = None,
    shallow: Collection[str] = (),
) -> dict[str, Observation]:
    """Look at each intent. For those in `shallow`, only at what the listing shows has changed."""
    listing = listing or Listing(services.clock.now(), False, ())
    seen = {
        record.intent.id: Observation(
            listing.at,
            deep=record.intent.id not in shallow,
            listed=dict(listing.tagged.get(record.intent.id, {})),
            errors={r: listing.errors[r] for r in record.scope if r in listing.errors},
        )
        for record in records
    }
    # A region that hangs must leave time to describe what the others listed (P8).
    _list_deep(services, access, records, seen, listing, (services.clock.now() + deadline) / 2)

    wanted = {
        record.intent.id: _wanted(record, seen[record.intent.id], listing) for record in records
    }
    reads: dict[str, _Read] = defaultdict(_Read)
    for intent_id, by_region in wanted.items():
        for region, ids in by_region.items():
            reads[region].wanted |= ids
            if seen[intent_id].deep:
                reads[region].follow |= ids
                reads[region].tags.add(intent_id)
    results = services.everywhere(
        lambda name: reads[name].run(access.region(name, deadline)), list(reads), deadline
    )
    for record in records:
        _collect(record, seen[record.intent.id], wanted[record.intent.id], results)
    return seen


def _list_deep(
    services: Services,
    access: Access,
    records: Sequence[Record],
    seen: dict[str, Observation],
    listing: Listing,
    deadline: float,
) -> None:
    """List every kind, by intent id, wherever the sweep's own listing did not."""
    needed = defaultdict(list)
    for record in records:
        for region in record.scope if seen[record.intent.id].deep else ():
            if not (listing.wide and region in listing.regions) and region not in listing.dark:
                needed[region].append(record.intent.id)

    def read(name: str) -> _Tags:
        return _Tags.read(tags.of_intents(access.region(name, deadline), needed[name]))

    for region, result in services.everywhere(read, list(needed), deadline).items():
        tagged = _Tags({}, explain(result)) if isinstance(result, Exception) else result
        for intent_id in needed[region]:
            seen[intent_id].listed.update(dict.fromkeys(tagged.ids.get(intent_id, ()), region))
            if tagged.error:
                seen[intent_id].errors[region] = tagged.error


def _wanted(record: Record, seen: Observation, listing: Listing) -> dict[str, set[str]]:
    """Return the ids to describe, by region."""
    wanted: dict[str, set[str]] = defaultdict(set)
    for resource_id, region in seen.listed.items():
        member = record.members.get(resource_id)
        if member and member.state in FINAL:
            continue
        settled = (
            member is not None
            and member.tagged
            and member.standing != "untagged"
            and member.absent_since is None
            and member.state == listing.hint(resource_id)
        )
        if seen.deep or (kind_of(resource_id) == INSTANCE and not settled):
            wanted[region].add(resource_id)
    for member in record.members.values():
        if member.id in seen.listed or member.state in GONE or member.standing == "untagged":
            continue
        for region in [member.region] if member.region else record.intent.regions:
            wanted[region].add(member.id)
    return {region: ids for region, ids in wanted.items() if region not in listing.dark}


@dataclass
class _Read:
    """The descriptions of one region."""

    wanted: set[str] = field(default_factory=set)
    follow: set[str] = field(default_factory=set)  # Whose parents and children matter.
    tags: set[str] = field(default_factory=set)  # The intents that they matter for.
    asked: set[str] = field(default_factory=set)
    found: dict[str, Resource] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    kept: set[str] = field(default_factory=set)
    keep_error: str = ""

    def run(self, region: Region) -> "_Read":
        todo = {each for each in self.wanted if kind_of(each) in COMPUTE}
        while todo:
            self._describe(region, todo)
            followed = [self.found[each] for each in todo & self.follow & self.found.keys()]
            todo = {other for each in followed for other in self._relatives(each)}
            self.follow |= todo
            todo -= self.asked
        # What goes with an instance needs no look of its own until that has gone.
        taken = {t for r in self.found.values() if r.state != TERMINATED for t in r.takes}
        self._describe(region, self.wanted - self.asked - taken)
        if self.follow & self.found.keys():
            self._read_keep_tags(region)
        self._link()
        return self

    def _relatives(self, found: Resource) -> tuple[str, ...]:
        return found.parents + (found.children if found.tag in self.tags else ())

    def _describe(self, region: Region, ids: Iterable[str]) -> None:
        by_kind = defaultdict(list)
        for resource_id in sorted(ids):
            by_kind[kind_of(resource_id)].append(resource_id)
        by_kind.pop(OTHER, None)
        for kind, of_kind in by_kind.items():
            self.asked.update(of_kind)
            try:
                for found in KINDS[kind].describe(region, of_kind):
                    self.found[found.id] = found
            except Exception as error:
                rest = [each for each in of_kind if each not in self.found]
                if kind in RESPAWNERS and code_of(error) and len(of_kind) > 1:
                    for each in rest:  # One broken fleet must not hide the others (P8).
                        self._describe(region, [each])
                else:
                    self.failed.update(dict.fromkeys(rest, explain(error)))

    def _read_keep_tags(self, region: Region) -> None:
        try:
            self.kept = tags.kept(region, any(kind_of(each) == GROUP for each in self.asked))
        except Exception as error:
            self.keep_error = explain(error)
        # A parent's own list of its instances may be stale, so the kept ones are asked too.
        if any(r.kind in RESPAWNERS and r.tag in self.tags for r in self.found.values()):
            instances = {each for each in self.kept if kind_of(each) == INSTANCE} - self.asked
            self._describe(region, instances)
            for each in instances & self.failed.keys():
                self.keep_error = self.failed[each]

    def _link(self) -> None:
        """Make parents and children agree: either side may be the only one to say so."""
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


def _collect(
    record: Record,
    seen: Observation,
    wanted: dict[str, set[str]],
    results: dict[str, _Read | Exception],
) -> None:
    """Take one intent's share of what was read."""
    unknown: set[str] = set()
    for region, ids in wanted.items():
        read = results[region]
        if isinstance(read, Exception):
            read = _Read(failed=dict.fromkeys(ids, explain(read)))
        todo, reached = sorted(ids, reverse=True), set(ids)
        while todo:
            resource_id = todo.pop()
            if resource_id in read.failed:
                unknown.add(resource_id)
                seen.errors.setdefault(region, read.failed[resource_id])
                if kind_of(resource_id) in COMPUTE:
                    seen.unsafe.add(region)
            elif found := read.found.get(resource_id):
                seen.resources[resource_id] = found
                ours = found.tag == record.intent.id
                relatives = found.parents + (found.children if ours else ()) if seen.deep else ()
                todo += [each for each in relatives if each not in reached]
                reached.update(relatives)
            elif resource_id in read.asked:
                seen.missing.add(resource_id)
            elif kind_of(resource_id) == OTHER and resource_id not in seen.listed:
                # It is never described, so only a complete listing can show that it has gone.
                (seen.missing if seen.complete else unknown).add(resource_id)
        if seen.deep:
            seen.kept |= read.kept
            if read.keep_error:
                seen.errors.setdefault(region, read.keep_error)
                seen.unsafe.add(region)
    # An id of unknown region is missing only if every region of the intent was read.
    if seen.errors:
        unknown.update(m.id for m in record.members.values() if not m.region)
    seen.missing -= unknown | seen.resources.keys()
