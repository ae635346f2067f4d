"""Says how each member's disks are kept before a teardown erases them, and notes the progress."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal

from leaksweep.domain.basics.durations import DAY, HOUR, MINUTE
from leaksweep.domain.basics.groups import grouped
from leaksweep.domain.basics.kinds import INSTANCE, VOLUME, WITH_NODES, kind_of
from leaksweep.domain.basics.undo_tags import SOURCE_TAG
from leaksweep.domain.observe.observations import Observation
from leaksweep.domain.observe.resources import (
    COMPLETED,
    DOWN,
    GONE,
    IN_USE,
    PENDING,
    STOPPED,
    Resource,
)
from leaksweep.domain.record import node_managers, restarts
from leaksweep.domain.record.intent import Intent, Member, Record
from leaksweep.domain.record.parts import Stop, Undo

# "surely": it is stopped if it runs, and goes only once its snapshots are seen to be completed.
# "if_possible": it cannot be stopped, so it goes as soon as its snapshots have been asked for.
Way = Literal["surely", "if_possible", "never"]
Snapshots = Mapping[str, Sequence[Resource]]  # By volume id.

MOST_UNSTOPPED = 20  # The nodes of one intent that are kept "if_possible". Each takes a call.
ASK_AGAIN = HOUR  # After a snapshot has failed or not shown, or while its instance runs on.
SLOWEST = 2 * DAY  # A snapshot that is pending for longer counts as failed.
STALEST = 5 * MINUTE  # How long AWS advises to wait for a write to show in EC2's reads.


def way(record: Record, found: Resource, seen: Observation) -> Way:
    intent, member = record.intent, record.members.get(found.id)
    late = intent.ending is not None and (found.born or 0) > intent.ending.at
    if found.kind not in (INSTANCE, VOLUME) or found.state in DOWN or late:
        return "never"
    if found.kind is VOLUME or (member and member.halted_at):
        return "surely"
    # An instance that has only just been launched shows no disks yet.
    if _is_services_node(found) or not (to_keep(intent, found, seen) or found.state == PENDING):
        return "never"
    ours = found.tag == intent.id  # IAM allows neither a stop nor a snapshot of any other.
    if (member and member.unstoppable) or _cannot_be_stopped(found, seen):
        return "if_possible" if ours else "never"
    return "surely" if ours or not found.running else "never"


def _is_services_node(found: Resource) -> bool:
    named = any(kind.node_tag in found.tags for kind in WITH_NODES)
    return named or bool(node_managers.eks_clusters(found.tags))


def _cannot_be_stopped(found: Resource, seen: Observation) -> bool:
    """A spot instance can be stopped only while it has a persistent request."""
    requests = (seen.resources.get(each) for each in found.parents)
    return bool(restarts.owner_of(found)) or any(each and not each.respawns for each in requests)


def to_keep(intent: Intent, found: Resource, seen: Observation) -> list[str]:
    """Return the volumes that the teardown erases, and the root, which `restore` boots from."""
    if found.kind is VOLUME:
        return [found.id]
    left = (seen.resources.get(each) for each in found.outlives if "volumes" in intent.delete)
    tagged = (each.id for each in left if each and each.tag == intent.id and not each.keep)
    parts = {found.root, *found.takes, *tagged} - {""}
    return sorted(each for each in parts if kind_of(each) is VOLUME)


def by_volume(snapshots: Iterable[Resource]) -> Snapshots:
    return grouped(snapshots, lambda snapshot: snapshot.part_of)


def lacking(
    record: Record, found: Resource, seen: Observation, snapshots: Snapshots, *states: str
) -> list[str]:
    """Return the volumes to be kept that have no up-to-date snapshot in one of these states."""
    intent, member = record.intent, record.members.get(found.id)
    used_at = found.started or (member and member.started) or 0
    since = max(used_at, intent.undoing.since - intent.terms.skew)

    def has_one(volume: str) -> bool:
        return any(s.state in states and (s.born or 0) >= since for s in snapshots.get(volume, ()))

    return [each for each in to_keep(intent, found, seen) if not has_one(each)]


def stirring(record: Record, seen: Observation) -> str | None:
    """Return an instance that was seen stopped, and shows as running. The read may be stale."""
    shown = (seen.resources.get(member.id) for member in record.pending() if member.halted_at)
    return next((found.id for found in shown if found and found.running), None)


def watch(record: Record, seen: Observation, grace: float) -> None:
    """Note which instances have come to rest. A start of any one spares the cluster for good."""
    intent, undo = record.intent, record.intent.undo
    if undo is None or seen.at < undo.since:
        return
    left = (m for m in record.members.values() if m.standing == "abandoned" and m.halted_at)
    shown = [(m, found) for m in (*record.pending(), *left) if (found := seen.resources.get(m.id))]
    for member, found in shown:
        if member.kind is not INSTANCE or way(record, found, seen) != "surely":
            continue
        if _was_started(member, found, intent.ended.at, seen.at - max(grace, STALEST)):
            spare(intent, member.id)
        member.started = member.started or found.started
        member.public |= found.public
        if undo.keep_for and found.state == STOPPED and found.tag == intent.id:
            member.halted_at = member.halted_at or math.ceil(seen.at)
    _watch_others(record, shown, seen.at)


def spare(intent: Intent, started: str) -> None:
    intent.stop = intent.stop or Stop(cause="expiry", at=intent.undoing.since, epoch=0)
    intent.stop.restarted = intent.stop.restarted or started


def _watch_others(record: Record, shown: Sequence[tuple[Member, Resource]], at: float) -> None:
    at_rest = {part for member, found in shown if member.halted_at for part in found.outlives}
    for member, found in shown:
        if member.kind is VOLUME and found.state == IN_USE and member.id not in at_rest:
            member.started = math.floor(at)  # No earlier snapshot has all that is on it.
        elif member.kind is restarts.SPOT_REQUEST:  # It launches nothing for a stopped instance.
            nodes = (record.members.get(each) for each in found.children)
            resting = (node.halted_at for node in nodes if node and node.state not in DOWN)
            member.halted_at = next(resting, None)


def _was_started(member: Member, found: Resource, ended_at: float, settled_at: float) -> bool:
    """One that runs with its old LaunchTime may be a stale read, if it was stopped lately."""
    if member.halted_at and found.running and member.halted_at <= settled_at:
        return True
    started = found.started or 0
    return started > (member.started or started) and started >= math.floor(ended_at)


def note_asking(record: Record, regions: Iterable[str], now: float) -> None:
    """Store this first, so that what a worker takes just before it dies expires too."""
    record.intent.undoing.look_in(regions)
    record.intent.undoing.keep_from(now)


def note_snapshots(
    record: Record, shown: Sequence[Resource], unread: Collection[str], now: float, grace: float
) -> None:
    """Take in a listing that failed in the regions `unread`. It may be stale, so it only adds."""
    undo, volumes = record.intent.undoing, by_volume(shown)
    sources = grouped(shown, lambda snapshot: snapshot.tags.get(SOURCE_TAG, ""))
    for member in record.members.values():
        own = sources.get(member.id) or volumes.get(member.id) or ()
        if member.region in unread:
            member.saving &= now < (member.asked_at or 0) + SLOWEST
        elif own or member.saving:
            _note_own(member, own, now, grace)
    completed = [each for each in shown if each.state == COMPLETED]
    undo.look_in(each.region for each in shown)
    if len(completed) > undo.count:
        measure(undo, completed)
        undo.keep_from(now)


def _note_own(member: Member, own: Sequence[Resource], now: float, grace: float) -> None:
    done = {*member.snapshots, *(each.id for each in own if each.state == COMPLETED)}
    saved = {each.part_of for each in own if each.id in done}
    member.unsaved = any(each.part_of not in saved for each in own) if own else member.unsaved
    latest = max((each.born or 0 for each in own), default=0)
    pending = any(each.state == PENDING and each.id not in done for each in own)
    if pending:  # The worker that asked for it may have died before it could say so.
        member.asked_at = member.asked_at or math.floor(latest)
    asked_at = member.asked_at or 0
    unseen = member.saving and latest < asked_at - grace and now < asked_at + grace
    member.snapshots, member.saving = sorted(done), (pending or unseen) and now < asked_at + SLOWEST


def measure(undo: Undo, completed: Sequence[Resource]) -> None:
    """A later snapshot of a volume stores only what has changed, so each volume counts once."""
    units: Counter[str] = Counter()
    for each in {snapshot.part_of: snapshot for snapshot in completed}.values():
        units.update({f"{each.region}/{key}": size for key, size in (each.units or {}).items()})
    undo.count, undo.units = len(completed), dict(units)


def review(record: Record, worker_may_come: bool, now: float) -> None:
    """The time counts from the termination, however long that had to wait for the snapshots."""
    if (undo := record.intent.undo) is None:
        return
    undo.waiting = is_saving(record) or any(member.halted_at for member in record.nodes())
    # A restored table may not know which of them have snapshots.
    gone = sum(m.state in GONE for m in record.members.values() if m.kind in (INSTANCE, VOLUME))
    if undo.until and gone != undo.gone:
        undo.gone = gone
        undo.keep_from(now)
    if not (worker_may_come or record.pending()) and is_saving(record):
        undo.attempts.hasten(now)  # The intent can close, and its expiry counts them.
        undo.waiting = False
        for member in record.members.values():
            member.saving = False


def is_saving(record: Record) -> bool:
    return any(member.saving for member in record.members.values())


def snapshot_ids(record: Record) -> list[str]:
    return sorted({each for member in record.members.values() for each in member.snapshots})
