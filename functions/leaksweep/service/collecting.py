"""Takes one intent's share of the descriptions that many intents asked for together."""

from collections import defaultdict
from dataclasses import replace

from leaksweep.cloud.calls import explain
from leaksweep.domain.intent import Record
from leaksweep.domain.kinds import EC2, OTHER, TAGGING, UNKNOWN, is_arn, kind_of
from leaksweep.domain.observations import Observation, Place, place_of
from leaksweep.domain.resources import Resource
from leaksweep.domain.wording import failures
from leaksweep.service.describing import Descriptions, relatives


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
            seen.resources[resource_id] = _merged(found, seen.resources.get(resource_id))
            others = relatives(found, [intent_id]) if seen.all_kinds else ()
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
    by_kind = defaultdict(list)
    for resource_id in failed:
        by_kind[kind_of(resource_id)].append(resource_id)
    for kind, ids in by_kind.items():
        error = failed[ids[0]]
        if kind.holds_gate and kind.source == EC2:
            seen.errors.setdefault(place, error)
            seen.unchecked.add(place.region)
        else:
            seen.errors.setdefault(place_of(place.region, kind), failures.not_described(error, ids))


def _merged(found: Resource, earlier: Resource | None) -> Resource:
    """An instance is described once for each source that has a parent of it. Keep every parent."""
    if earlier is None:
        return found
    return replace(found, parents=tuple(sorted({*found.parents, *earlier.parents})))
