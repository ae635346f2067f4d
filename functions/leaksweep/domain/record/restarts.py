"""Says whether a cluster that is to be stopped has come to rest, and whether it was restarted."""

import math
from collections.abc import Callable, Iterator

from leaksweep.domain.basics.kinds import BY_NAME, EC2, INSTANCE, KINDS, Kind, Phase, kind_of
from leaksweep.domain.observe.observations import Observation, worth_naming
from leaksweep.domain.observe.resources import DOWN, STOPPED, Resource, has_compute
from leaksweep.domain.record import node_managers
from leaksweep.domain.record.intent import Intent, Member, Record
from leaksweep.domain.record.parts import Stop

SPOT_REQUEST = BY_NAME["spot-request"]
_NOT_OURS = ("stray", "untagged", "abandoned")
# No teardown waits for these, but a quiet head node may be waiting for their work.
_ALSO_WORK = tuple(
    BY_NAME[name] for name in ("hyperpod-cluster", "ecs-service", "ecs-task", "sagemaker-app")
)
_WORKERS = [kind for kind in KINDS if kind.holds_gate or kind in _ALSO_WORK]
_FIRST_START = 10  # Seconds by which a new instance's LaunchTime may follow its birth.


def instances(record: Record) -> list[Member]:
    """Return the cluster's instances that still exist, with any that are kept."""
    ours = (m for m in record.members.values() if m.standing not in _NOT_OURS)
    return [m for m in ours if m.kind is INSTANCE and m.state not in DOWN]


def has_spot_instance(intent: Intent, seen: Observation) -> bool:
    """A live record lacks a spot request's untagged instance, whose disks are wanted too."""
    shown = seen.resources
    requests = (r for r in shown.values() if r.kind is SPOT_REQUEST and r.tag == intent.id)
    children = (child for r in requests if r.state not in DOWN for child in r.children)
    return any(child not in shown or shown[child].state not in DOWN for child in children)


def was_left_empty(record: Record) -> bool:
    """Tell whether its job is over, and it is parked only in case an instance still shows."""
    stop = record.intent.stop
    waits = record.intent.parked and stop is not None and stop.at_exit and stop.confirmed_at is None
    return waits and not instances(record)


def was_seen_empty(record: Record) -> bool:
    stop = record.intent.stop
    return stop is not None and not stop.blind and was_left_empty(record)


def replaces_stopped(resource_id: str) -> bool:
    """Tell whether this is a group or fleet, which takes a stopped instance to be broken."""
    kind = kind_of(resource_id)
    return kind.phase is Phase.RESPAWNERS and kind.source == EC2 and kind is not SPOT_REQUEST


def owner_of(found: Resource) -> str | None:
    """Name the group, fleet or controller that would take a stopped instance to be broken."""
    parents = (each for each in found.parents if kind_of(each) is not SPOT_REQUEST)
    return next(iter(node_managers.named_in(found.tags)), None) or next(parents, None)


def restarted(record: Record, seen: Observation) -> str | None:
    """Return an instance that somebody has started again since the stop was decided."""
    stop = record.intent.stop
    for member in instances(record) if stop else ():
        found = seen.resources.get(member.id)
        if stop and found and _was_restarted(stop, member, found, seen.at):
            return member.id
    return None


def _was_restarted(stop: Stop, member: Member, found: Resource, at: float) -> bool:
    if found.started is None or found.state in DOWN:
        return False
    if member.started is None:
        return found.started >= math.floor(stop.at) and _is_started_again(found)
    runs_again = found.running and member.stopped_at is not None and at > member.stopped_at
    return found.started > member.started or (runs_again and found.started == member.started)


def _is_started_again(found: Resource) -> bool:
    """A new node shows only that a group or an autoscaler is at work, not that anyone wants it."""
    is_new = found.born is not None and (found.started or 0) - found.born <= _FIRST_START
    return not is_new and owner_of(found) is None


def last_restarted(record: Record, seen: Observation) -> Resource | None:
    """Return the running instance that somebody most recently started again, if there is one."""
    shown = (seen.resources.get(member.id) for member in instances(record))
    again = [found for found in shown if found and found.running and _is_started_again(found)]
    return max(again, key=lambda found: found.started or 0, default=None)


def note(record: Record, seen: Observation, now: float) -> None:
    """Store each instance's LaunchTime when it is first seen, and when it is first seen stopped."""
    for member in instances(record):
        if found := seen.resources.get(member.id):
            member.started = found.started if member.started is None else member.started
            member.public |= found.public
            if member.stopped_at is None and _is_still(member, found):
                member.stopped_at = now


def note_rest(record: Record) -> None:
    intent = record.intent
    nodes = instances(record) if intent.may_park else ()
    stopped = {member.state in ("stopping", STOPPED) for member in nodes}
    intent.had_stop, intent.at_rest = intent.had_stop or True in stopped, stopped == {True}


def may_hide_a_stop(record: Record, seen: Observation) -> bool:
    """Once its instances are known, only a failed read of their own regions can."""
    unread = {place.region for place in seen.gate_errors}
    regions = {member.region for member in instances(record)}
    return bool(unread & regions if regions and all(regions) else unread)


def unrest(record: Record, seen: Observation) -> list[str]:
    """Return all of the cluster's compute that this look does not show to be at rest.

    A stop for idleness is only about instances, and leaves those with the keep tag to run.
    """
    stop, found = record.intent.stop, seen.resources.get
    nodes = [m.id for m in instances(record) if not _is_still(m, found(m.id))]
    if stop and stop.cause == "idle":
        return [each for each in nodes if not ((shown := found(each)) and shown.keep)]
    if stop and stop.beside:  # That compute goes, with its own nodes. Only a lone instance counts.
        return [each for each in nodes if not _has_owner(record.members[each], found(each))]
    return [*nodes, *other_compute(record, seen)]


def _has_owner(member: Member, found: Resource | None) -> bool:
    return bool(owner_of(found) if found else member.parent)


def _is_still(member: Member, found: Resource | None) -> bool:
    if found is None or found.started is None:
        return False
    return found.state in DOWN or (found.state == STOPPED and found.started == member.started)


def may_work(kind: Kind, state: str) -> bool:
    return has_compute(kind, state) or (kind in _ALSO_WORK and state not in DOWN)


def unread_work(intent: Intent, seen: Observation) -> list[str]:
    """Name the failed reads that may hide compute. The Tagging API covers the other groups."""
    kinds = [kind for kind in _WORKERS if kind.group in intent.terms.kinds]
    hiding = {name for kind in kinds for name in (kind.source, kind.name)}
    return [str(place) for place in worth_naming(seen.errors) if place.source in hiding]


def other_compute(
    record: Record, seen: Observation, counts: Callable[[Kind, str], bool] = has_compute
) -> Iterator[str]:
    """Yield what runs or launches instances, and is not a recorded instance itself."""
    if record.intent.enrolment:
        return

    def works(kind: Kind, state: str) -> bool:
        return counts(kind, state) and (kind is INSTANCE or state != STOPPED)  # A notebook.

    for member in record.members.values():
        ours = member.standing not in _NOT_OURS and member.kind not in (INSTANCE, SPOT_REQUEST)
        if ours and member.id not in seen.resources and works(member.kind, member.state):
            yield member.id
    for found in seen.resources.values():
        known = record.members.get(found.id)
        if known and (known.kind is INSTANCE or known.standing in _NOT_OURS):
            continue
        ours = found.tag == record.intent.id and works(found.kind, found.state)
        if ours and not _holds_its_instance(found, seen):
            yield found.id


def _holds_its_instance(found: Resource, seen: Observation) -> bool:
    """A spot request launches nothing while its instance exists. Only a tagged one is stopped."""
    children = (seen.resources.get(each) for each in found.children)
    ours = (child for child in children if child and child.tag == found.tag)
    return found.kind is SPOT_REQUEST and any(child.state not in DOWN for child in ours)


def notes_compute(record: Record) -> bool:
    """Tell whether the record has compute besides instances, which a routine look skips."""
    others = (m for m in record.members.values() if m.kind is not INSTANCE)
    return any(may_work(member.kind, member.state) for member in others)


def note_restart_after_ending(record: Record, seen: Observation) -> None:
    """The ending cannot be undone, so remember for good that the cluster is to be spared."""
    stop, ending = record.intent.stop, record.intent.ending
    if stop and ending and not stop.restarted and seen.at >= ending.at:
        shown = (each for each in unrest(record, seen) if each in seen.resources)
        stop.restarted = next(shown, "")
