"""Looks at many intents with shared calls, and returns one observation for each."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from leaksweep.cloud.accounts import Access
from leaksweep.cloud.calls import explain
from leaksweep.domain.errors import Unavailable
from leaksweep.domain.intent import Member, Record
from leaksweep.domain.kinds import EC2, INSTANCE, OTHER, UNKNOWN, kind_of
from leaksweep.domain.observations import Listing, Observation, Place, place_of, places
from leaksweep.domain.resources import FINAL, GONE, Resource
from leaksweep.domain.settings import Settings
from leaksweep.domain.wording import failures
from leaksweep.service.context import Services
from leaksweep.service.describing import Descriptions
from leaksweep.service.listing import Listed, list_hidden, list_intents


def observe(
    services: Services,
    access: Access,
    records: Sequence[Record],
    deadline: float,
    listing: Listing | None = None,
    instances_only: Collection[str] = (),
    ec2_only: Collection[str] = (),
) -> dict[str, Observation]:
    """Look at each intent.

    For those in `instances_only`, describe only the changed instances. For those in `ec2_only`,
    list no other service.
    """
    listing = listing or Listing(services.clock.now(), False, ())
    seen = {
        record.intent.id: Observation(
            listing.at,
            all_kinds=record.intent.id not in instances_only,
            listed=dict(listing.tagged.get(record.intent.id, {})),
            errors={p: listing.errors[p] for p in places(record.scope) if p in listing.errors},
        )
        for record in records
    }
    needed = _unlisted(records, seen, listing, ec2_only)
    _add_listed(seen, needed, list_intents(services, access, needed, _halfway(services, deadline)))
    closing = _closing(records, seen, services.settings)
    _add_listed(seen, closing, list_hidden(services, access, closing, _halfway(services, deadline)))

    for record in (record for record in records if seen[record.intent.id].errors):
        with suppress(Unavailable):
            watched = services.clouds.watched(record.intent.account, access)
            _discount_unwatched(record, seen[record.intent.id], watched)

    wanted = {r.intent.id: _wanted(r, seen[r.intent.id], listing) for r in records}
    reads: dict[Place, Descriptions] = defaultdict(Descriptions)
    for record in records:
        intent_id = record.intent.id
        # The parents of what lacks the tag are not ours, and failing to read them must not count.
        untagged = {m.id for m in record.members.values() if m.standing == "untagged"}
        for place, ids in wanted[intent_id].items():
            reads[place].wanted |= ids
            if seen[intent_id].all_kinds:
                reads[place].follow |= ids - untagged.difference(seen[intent_id].listed)
                reads[place].intents.add(intent_id)

    def describe(place: Place) -> Descriptions:
        return reads[place].read(access.region(place.region, deadline))

    results = services.everywhere(describe, list(reads), deadline)
    for record in records:
        _collect(record, seen[record.intent.id], wanted[record.intent.id], results)
    return seen


def _halfway(services: Services, deadline: float) -> float:
    """A region that hangs must leave time to describe what the others listed (P8)."""
    return (services.clock.now() + deadline) / 2


def _unlisted(
    records: Sequence[Record],
    seen: dict[str, Observation],
    listing: Listing,
    ec2_only: Collection[str],
) -> dict[Place, list[str]]:
    """Return the intents whose kinds the sweep's own listing did not all cover, by place."""
    needed = defaultdict(list)
    for record in records:
        for place in places(record.scope) if seen[record.intent.id].all_kinds else ():
            covered = listing.all_kinds and place.region in listing.regions
            wanted = place.source == EC2 or record.intent.id not in ec2_only
            if wanted and not covered and place not in listing.unanswered:
                needed[place].append(record.intent.id)
    return needed


def _closing(
    records: Sequence[Record], seen: dict[str, Observation], settings: Settings
) -> dict[Place, list[str]]:
    """Return the intents that this look may close, by each region of theirs that has answered."""
    closing = defaultdict(list)
    for record in records:
        intent, look = record.intent, seen[record.intent.id]
        if intent.ended_at is None or intent.clean_since is None or intent.state == "closed":
            continue
        if look.at + settings.period >= intent.ended_at + intent.grace(settings):
            for place in sorted(set(map(Place, record.scope)) - look.errors.keys()):
                closing[place].append(intent.id)
    return closing


def _add_listed(
    seen: dict[str, Observation], needed: dict[Place, list[str]], results: dict[Place, Listed]
) -> None:
    for place, listed in results.items():
        for intent_id in needed[place]:
            seen[intent_id].listed |= dict.fromkeys(listed.ids.get(intent_id, ()), place.region)
            if listed.error is not None:
                seen[intent_id].errors[place] = listed.error


def _discount_unwatched(record: Record, seen: Observation, watched: Collection[str]) -> None:
    """An unreadable region that is no longer watched counts only if a member may be there."""
    members = [member for member in record.members.values() if member.standing == "member"]
    counting = {*watched, *seen.listed.values(), *(member.region for member in members)}
    anywhere = any(not m.region and m.id not in seen.listed for m in record.pending())
    if not (anywhere or counting.isdisjoint(record.scope)):
        unwatched = [place for place in seen.errors if place.region not in counting]
        seen.unwatched = {place: seen.errors.pop(place) for place in unwatched}


def _wanted(record: Record, seen: Observation, listing: Listing) -> dict[Place, set[str]]:
    """Return the ids to describe, by place."""
    found = [
        (resource_id, region)
        for resource_id, region in seen.listed.items()
        if _needs_describing(resource_id, record.members.get(resource_id), seen, listing)
    ]
    listed_regions = {*record.scope, *listing.complete_regions}
    for member in record.members.values():
        if member.id in seen.listed or member.state in GONE:
            continue
        if member.kind is OTHER and member.region not in listed_regions:
            continue  # Only a listing of its region could show that it has gone.
        regions = [member.region] if member.region else record.intent.regions
        found += [(member.id, region) for region in regions]

    wanted: dict[Place, set[str]] = defaultdict(set)
    for resource_id, region in found:
        if (kind := kind_of(resource_id)) is not UNKNOWN:
            wanted[Place(region, kind.source)].add(resource_id)
    unread = listing.unanswered | seen.unwatched.keys()
    return {place: ids for place, ids in wanted.items() if place not in unread}


def _needs_describing(
    resource_id: str, member: Member | None, seen: Observation, listing: Listing
) -> bool:
    if member and member.state in FINAL:
        return False
    unchanged = (
        member is not None
        and member.tagged
        and member.standing != "untagged"
        and member.absent_since is None
        and member.state == listing.hint(resource_id)
    )
    return seen.all_kinds or (kind_of(resource_id) is INSTANCE and not unchanged)


def _collect(
    record: Record,
    seen: Observation,
    wanted: dict[Place, set[str]],
    results: dict[Place, Descriptions | Exception],
) -> None:
    """Take one intent's share of what was read."""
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
            seen.resources[resource_id] = _merged(found, seen.resources.get(resource_id))
            children = found.children if found.tag == intent_id else ()
            relatives = found.parents + children if seen.all_kinds else ()
            todo += [each for each in relatives if each not in reached]
            reached.update(relatives)
        elif resource_id in read.asked:
            seen.missing.add(resource_id)
        elif kind_of(resource_id) is OTHER and resource_id not in seen.listed:
            # It is never described, so only EC2's whole listing can show that it has gone.
            (seen.missing if seen.answers_gate else unknown).add(resource_id)
    _note_failures(seen, place, {i: read.failed[i] for i in sorted(unknown) if i in read.failed})
    return unknown


def _note_failures(seen: Observation, place: Place, failed: dict[str, str]) -> None:
    by_kind = defaultdict(list)
    for resource_id in failed:
        by_kind[kind_of(resource_id)].append(resource_id)
    for kind, ids in by_kind.items():
        error = failed[ids[0]]
        if kind.holds_gate:
            seen.errors.setdefault(place, error)
            seen.unchecked.add(place.region)
        else:
            seen.errors.setdefault(place_of(place.region, kind), failures.not_described(error, ids))


def _merged(found: Resource, earlier: Resource | None) -> Resource:
    """An instance is described once for each source that has a parent of it. Keep every parent."""
    if earlier is None:
        return found
    return replace(found, parents=tuple(sorted({*found.parents, *earlier.parents})))
