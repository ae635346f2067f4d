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


def sources(snapshots: Sequence[Json], cluster: str, notes: list[str]) -> list[Source]:
    """Return those of the newest intent that `cluster` means, or nothing if it means none."""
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
    intents = list(dict.fromkeys(each["Tags"][UNDO_TAG] for each in meant))
    if intents[1:]:
        notes.append(
            f"{intents[0]} is the newest intent of that name with kept disks. To restore an older "
            f"one, give its id: {some(intents[1:])}."
        )
    by_intent, chosen, replaced = grouped(snapshots, lambda s: s["Tags"][UNDO_TAG]), [], set[str]()
    for intent_id in intents:
        # A restore that was left half done, and then torn down, holds only a part of its cluster.
        own = _of_intent(by_intent[intent_id], said := list[str]())
        if intent_id == intents[0] or replaced & {each.id for each in own}:
            chosen += (rest := [each for each in own if each.id not in replaced])
            replaced |= {s.recipe["tags"].get(s.id, {}).get(RESTORED_TAG, "") for s in own}
            notes += said if rest else []
            if rest and intent_id != intents[0]:
                notes.append(f"It lacks {some([s.id for s in rest])}, so {intent_id} gives that.")
    return chosen


def _of_intent(snapshots: Sequence[Json], notes: list[str]) -> list[Source]:
    found: dict[str, Source] = {}
    for each in snapshots:
        volume, tags = each["VolumeId"], each["Tags"]
        source, recipe = tags.get(SOURCE_TAG), undo_tags.recipe_of(tags)
        if not (source and recipe):
            notes.append(f"The tags of {each['SnapshotId']} are damaged, so it is only a volume.")
            disks = {volume: {"Size": each["VolumeSize"], "VolumeType": "gp3"}}
            source, recipe = (
                volume,
                Recipe(options={}, delete=[], instance={}, disks=disks, tags={}),
            )
        found.setdefault(source, Source(source, each["Region"], tags, recipe))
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
                notes.append(f"The snapshot {each['SnapshotId']} of {volume} {state}.")
    return sorted({each.id: each for each in owners.values()}.values(), key=lambda each: each.id)
