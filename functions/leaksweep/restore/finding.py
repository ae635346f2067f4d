"""Finds a cluster's kept snapshots, and chooses the one to restore of each volume."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from leaksweep.client.errors import InvalidInput
from leaksweep.cloud.calls import Clients, Json, every, explain, filters, tags_of
from leaksweep.cloud.parallel import in_threads
from leaksweep.domain.basics import undo_tags
from leaksweep.domain.basics.groups import grouped
from leaksweep.domain.basics.text import quoted, some
from leaksweep.domain.basics.undo_tags import CLUSTER_TAG, SOURCE_TAG, UNDO_TAG, Recipe

RESTORED_TAG = "leaksweep-restored-from"  # The instance or volume whose place it takes.


@dataclass
class Source:
    """An instance or a detached volume that has snapshots."""

    id: str
    region: str
    tags: dict[str, str]  # Those of its newest snapshot.
    recipe: Recipe
    snapshots: dict[str, Json] = field(default_factory=dict)  # The newest completed, by volume.
    pending: bool = False
    notes: list[str] = field(default_factory=list)

    def origin(self, resource_id: str) -> str:
        """Return the instance or volume whose place it, or one of its disks, had taken."""
        return self.recipe["tags"].get(resource_id, {}).get(RESTORED_TAG, "")


def listed(clients: Clients, regions: Sequence[str]) -> tuple[list[Json], list[str]]:
    """Return every kept snapshot, newest first, and the regions that could not be read."""

    def read(region: str) -> list[Json]:
        wanted = {"OwnerIds": ["self"], "Filters": filters({"tag-key": [UNDO_TAG]})}
        found = every(clients("ec2", region, None), "describe_snapshots", "Snapshots", **wanted)
        return [each | {"Region": region, "Tags": tags_of(each["Tags"])} for each in found]

    results = dict(
        zip(regions, in_threads([partial(read, r) for r in regions], 10, None), strict=True)
    )
    found = [each for result in results.values() if isinstance(result, list) for each in result]
    unread = [f"{r} ({explain(e)})" for r, e in results.items() if isinstance(e, Exception)]
    return sorted(found, key=lambda each: each["StartTime"], reverse=True), unread


def sources(
    snapshots: Sequence[Json], cluster: str, as_it_was: bool, notes: list[str]
) -> list[Source]:
    """Return those of the newest intent that `cluster` means, or nothing if it means none.

    Unless it is wanted `as_it_was`, the disks of a later restore of it take their places.
    """
    meant = [
        s for s in snapshots if cluster in map(s["Tags"].get, (UNDO_TAG, SOURCE_TAG, CLUSTER_TAG))
    ]
    if not meant:
        keys = (UNDO_TAG, SOURCE_TAG, CLUSTER_TAG)
        meant = [
            s
            for s in snapshots
            if cluster.casefold() in (s["Tags"].get(k, "").casefold() for k in keys)
        ]
        if len(names := sorted({s["Tags"].get(CLUSTER_TAG, "") for s in meant})) > 1:
            raise InvalidInput(f"{quoted(cluster)} could mean {some(names)}: give one exactly")
    if not (intents := list(dict.fromkeys(each["Tags"][UNDO_TAG] for each in meant))):
        return []
    found = {
        intent_id: _of_intent(own)
        for intent_id, own in grouped(snapshots, lambda s: s["Tags"][UNDO_TAG]).items()
    }
    family = _family(found, intents[0])
    if others := [each for each in intents if each not in family]:
        notes.append(
            f"{intents[0]} is the newest intent of that name with kept disks. To restore an older "
            f"one, give its id: {some(others)}."
        )
    later, earlier = family[: family.index(intents[0])], family[family.index(intents[0]) :]
    if later:
        used = "not used" if as_it_was else "used. For the older ones, add --disks-only"
        notes.append(f"{intents[0]} came back as {later[0]}, whose newer disks are {used}.")
    return _newest([found[each] for each in (earlier if as_it_was else family)], notes)


def _family(found: Mapping[str, Sequence[Source]], intent_id: str) -> list[str]:
    """Return the intents that restores have linked to this one, newest first."""
    ids = {i: {x for s in own for x in (s.id, s.origin(s.id))} - {""} for i, own in found.items()}
    family, known = {intent_id}, set(ids[intent_id])
    while more := [i for i in found if i not in family and ids[i] & known]:
        family.update(more)
        known.update(*(ids[each] for each in more))
    return [each for each in found if each in family]


def _newest(family: Sequence[Sequence[Source]], notes: list[str]) -> list[Source]:
    """A restore that was left half done, and then torn down, holds only a part of its cluster."""
    chosen, replaced = list[Source](), set[str]()
    for own in family:
        rest = [each for each in own if not replaced & {each.id, each.origin(each.id)}]
        notes += (note for each in rest for note in each.notes)
        if rest and chosen:
            giver = rest[0].tags[UNDO_TAG]
            notes.append(f"It lacks {some([each.id for each in rest])}, so {giver} gives that.")
        chosen += rest
        usable = (each for each in own if each.snapshots or each.pending)
        replaced |= {s.origin(each) for s in usable for each in s.recipe["tags"]} - {""}
    return chosen


def _of_intent(snapshots: Sequence[Json]) -> list[Source]:
    found: dict[str, Source] = {}
    for each in snapshots:
        volume, tags = each["VolumeId"], each["Tags"]
        source, recipe = tags.get(SOURCE_TAG), undo_tags.recipe_of(tags)
        notes = []
        if not (source and recipe):
            notes = [f"The tags of {each['SnapshotId']} are damaged, so it is only a volume."]
            disks = {volume: {"Size": each["VolumeSize"], "VolumeType": "gp3"}}
            source, recipe = (
                volume,
                Recipe(options={}, delete=[], instance={}, disks=disks, tags={}),
            )
        found.setdefault(source, Source(source, each["Region"], tags, recipe, notes=notes))
    # A volume may have been snapshotted on its instance, and again once it was detached.
    owners: Mapping[str, Source] = {
        volume: source
        for source in sorted(found.values(), key=lambda each: bool(each.recipe["instance"]))
        for volume in source.recipe["disks"]
    }
    for each in snapshots:
        if (owner := owners.get(volume := each["VolumeId"])) and volume not in owner.snapshots:
            if each["State"] == "completed":
                owner.snapshots[volume] = each
            else:
                owner.pending |= (pending := each["State"] == "pending")
                state = "is still pending" if pending else "has failed"
                owner.notes.append(f"The snapshot {each['SnapshotId']} of {volume} {state}.")
    return sorted({each.id: each for each in owners.values()}.values(), key=lambda each: each.id)
