"""Every condition for a delete, a stop or a snapshot, and the only maker of their permits.

These functions change nothing and word nothing. Each returns ALLOWED or the reason for a denial.
`_conditions` and `_stop_conditions` list them, and docs/deleting.md explains them.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from itertools import islice
from typing import Final

from leaksweep.domain.basics.kinds import (
    EKS_CLUSTER,
    INSTANCE,
    WITH_NODES,
    Absence,
    Kind,
    Phase,
    kind_of,
)
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.basics.text import timestamp
from leaksweep.domain.basics.undo_tags import UNDO_TAG, until_of
from leaksweep.domain.observe.idleness import IdleFinding
from leaksweep.domain.observe.observations import Observation, Place
from leaksweep.domain.observe.resources import (
    COMPLETED,
    DELETING,
    DOWN,
    GONE,
    IN_USE,
    LISTED,
    NO_RETURN,
    STOPPED,
    UNSEEN,
    Resource,
    has_compute,
)
from leaksweep.domain.record import keeping, node_managers, restarts
from leaksweep.domain.record.control import Control
from leaksweep.domain.record.intent import Intent, Member, Record

USER_READS = 2  # One empty read proves nothing, and AWS deletes some kinds while they are in use.
SPARED = ("kept", "left_behind")


class Reason(Enum):
    REPORT_MODE = auto()
    PAUSED = auto()
    LIVE = auto()
    NEEDS_APPROVAL = auto()
    RESTORED = auto()
    NOT_CLAIMED = auto()
    NOT_A_MEMBER = auto()
    NOT_SHOWN = auto()
    UNCHECKED = auto()
    NOT_TAGGED = auto()
    UNDATED = auto()
    BORN_BEFORE = auto()
    BORN_AFTER = auto()
    OTHER_KIND = auto()
    NOT_ENABLED = auto()
    NEWER_KIND = auto()
    NOT_OPTED_IN = auto()
    UNTOUCHABLE = auto()
    KEEP_TAG = auto()
    OTHER_INTENT = auto()
    CLAIMED_ELSEWHERE = auto()
    IN_KEPT_PARENT = auto()
    TAKES_KEPT = auto()
    CHILD_NOT_SHOWN = auto()
    STAYS_WHOLE = auto()
    WHOLE_NOT_SHOWN = auto()
    PROTECTED = auto()
    ENDED_BY_PARENT = auto()
    CHANGED = auto()
    FOREIGN_RESPAWNER = auto()
    RESPAWNER_REMAINS = auto()
    REPLACEMENT = auto()
    GATE_HELD = auto()
    ALREADY_GOING = auto()
    ATTACHED = auto()
    USERS_UNREAD = auto()
    USED_ELSEWHERE = auto()
    ENROLLED = auto()
    RESTARTED = auto()
    NOT_SEEN_STOPPED = auto()
    NO_STOP = auto()
    NOT_ENROLLED = auto()
    UNSTOPPABLE = auto()
    NOT_RUNNING = auto()
    NOT_IDLE = auto()
    NOT_SAVED = auto()
    NOTHING_TO_SAVE = auto()
    PROTECTION_UNREAD = auto()
    TERMINATION_PROTECTED = auto()
    NOT_EXPIRED = auto()


@dataclass(frozen=True)
class Denied:
    reason: Reason
    about: str = ""  # The other resource, the person or the time that the reason refers to.


class Allowed(Enum):
    ALLOWED = auto()


ALLOWED: Final = Allowed.ALLOWED
Verdict = Allowed | Denied


class Permit(ABC):
    """Proof that one resource may be deleted now. It is abstract: `may_delete` returns one."""

    @property
    @abstractmethod
    def resource(self) -> Resource: ...


class StopPermit(ABC):
    """Proof that one instance may be stopped now. It permits no delete. `may_stop` returns one."""

    @property
    @abstractmethod
    def resource(self) -> Resource: ...


class SavePermit(ABC):
    """Proof that one resource's disks may be snapshotted now. `may_save` returns one."""

    @property
    @abstractmethod
    def resource(self) -> Resource: ...


@dataclass(frozen=True)
class _For:
    _resource: Resource

    @property
    def resource(self) -> Resource:
        return self._resource


class _Permit(_For, Permit): ...


class _StopPermit(_For, StopPermit): ...


class _SavePermit(_For, SavePermit): ...


@dataclass(frozen=True)
class Evidence:
    """All that a permit is judged by. Make a new one whenever the record has changed."""

    record: Record
    seen: Observation  # The worker's own, from this attempt.
    control: Control
    settings: Settings
    claim: str | None  # The worker's claim on the attempt, or None if it may have lost it.
    requested: Collection[str]  # What AWS has agreed to delete during this attempt.
    snapshots: keeping.Snapshots = field(default_factory=dict)  # As this attempt has read them.
    were_stopped: Collection[str] = ()  # By EC2's answer to a stop during this attempt.

    @cached_property
    def has_halted(self) -> bool:
        return any(m.halted_at and m.state not in DOWN for m in self.record.pending())

    @cached_property
    def gate_is_held(self) -> bool:
        members, intent_id = self.record.members, self.record.intent.id
        unrecorded = (found for found in self.seen.resources.values() if found.id not in members)
        return any(map(holds_gate, members.values())) or any(
            found.tag == intent_id and has_compute(found.kind, found.state) for found in unrecorded
        )

    @cached_property
    def spared_children(self) -> Mapping[str, str]:
        return spared_children(self.record, self.seen, self.settings)

    @cached_property
    def unrest(self) -> Sequence[str]:
        return restarts.unrest(self.record, self.seen)

    @cached_property
    def restarted(self) -> str | None:
        return restarts.restarted(self.record, self.seen)

    @cached_property
    def stirring(self) -> str | None:
        return keeping.stirring(self.record, self.seen)

    @cached_property
    def unasked(self) -> Collection[str]:
        """The oldest nodes that cannot be stopped, whose snapshots are still to be asked for."""
        nodes = [m for m in self.record.members.values() if m.kind is INSTANCE and not m.halted_at]
        old = self.seen.at - keeping.ASK_AGAIN
        asked = {m.id for m in nodes if m.asked_at and (m.asked_at > old or m.state in DOWN)}
        room = max(0, keeping.MOST_UNSTOPPED - len(asked))
        shown = (self.seen.resources.get(m.id) for m in nodes if m.id not in asked and room)
        found = [each for each in shown if each and _way(self, each) == "if_possible"]
        found.sort(key=lambda each: (each.born or 0, each.id))
        return set(
            islice((each.id for each in found if not _apart_from_disks(self, each.id)), room)
        )


def may_delete(
    evidence: Evidence, resource_id: str, users: Sequence[str | None] = ()
) -> Permit | Denied:
    """Permit the delete only if every condition holds.

    `users` has the answer of each search for something that uses the resource. A denial for
    USERS_UNREAD means that all else holds, and that one more search is needed.
    """
    member = evidence.record.members.get(resource_id)
    found = evidence.seen.resources.get(resource_id)
    if member is None:
        return Denied(Reason.NOT_A_MEMBER)
    if found is None:
        return Denied(Reason.NOT_SHOWN)
    denial = _first_denial(_conditions(evidence, member, found, users))
    return denial or _first_denial([disks_are_kept(evidence, found)]) or _Permit(found)


def _first_denial(verdicts: Iterable[Verdict]) -> Denied | None:
    return next((verdict for verdict in verdicts if verdict is not ALLOWED), None)


def _conditions(
    evidence: Evidence, member: Member, found: Resource, users: Sequence[str | None]
) -> Iterator[Verdict]:
    record, seen, settings = evidence.record, evidence.seen, evidence.settings
    yield is_enforcing(evidence.control, settings)
    yield has_ended(record.intent)
    yield is_approved(record.intent, evidence.control)
    yield is_claimed(record.intent, evidence.claim)
    yield is_not_enrolled(record.intent)
    yield was_not_restarted(record.intent)
    yield stayed_stopped(evidence)
    yield is_member(member)
    yield was_checked(found, seen)
    yield bears_tag(record.intent, found)
    yield is_dated(record, member, found, seen)
    yield is_deletable(record.intent, member.kind, found, settings)
    yield is_not_kept(member.id, seen)
    yield is_not_claimed_elsewhere(member.id, seen)
    yield takes_nothing_spared(member.id, evidence.spared_children)
    yield parent_is_not_spared(record, member, seen)
    yield children_are_shown(record, found, seen)
    yield whole_is_shown(record, found, seen)
    yield whole_may_go(record, found, seen, evidence.spared_children, settings)
    yield is_not_protected(record, found, seen)
    yield is_no_services_node(record.intent, found, seen)
    yield would_not_be_replaced(member, found, seen, evidence.requested)
    yield is_no_replacement(record.intent, found, seen)
    yield has_its_turn(member.kind, evidence)
    yield is_free(found)
    yield has_no_user(member.kind, users)


def may_stop(evidence: Evidence, resource_id: str, idle: IdleFinding | None) -> StopPermit | Denied:
    """Permit the stop only if every condition holds. `idle` is the worker's own finding."""
    member = evidence.record.members.get(resource_id)
    found = evidence.seen.resources.get(resource_id)
    if found is None:
        return Denied(Reason.NOT_SHOWN)
    if found.kind is not INSTANCE:
        return Denied(Reason.UNSTOPPABLE)
    if member is None:
        return Denied(Reason.NOT_A_MEMBER)
    return _first_denial(_stop_conditions(evidence, member, found, idle)) or _StopPermit(found)


def _stop_conditions(
    evidence: Evidence, member: Member, found: Resource, idle: IdleFinding | None
) -> Iterator[Verdict]:
    intent, seen = evidence.record.intent, evidence.seen
    yield is_enforcing(evidence.control, evidence.settings)
    yield is_to_be_stopped(intent, evidence.control, evidence.claim)
    yield can_be_stopped(found)
    yield is_member(member)
    yield was_checked(found, seen)
    if intent.enrolment:
        yield is_still_enrolled(intent, found, evidence.settings)
    else:
        yield bears_tag(intent, found)
        yield is_dated(evidence.record, member, found, seen)
    yield has_no_keep_tag(found, seen)
    yield is_not_claimed_elsewhere(found.id, seen)
    yield runs_as_before(evidence, member, found)
    yield is_idle_if_that_is_why(intent, idle)


# Keeping the disks (P11)


def _way(evidence: Evidence, found: Resource) -> keeping.Way:
    record = evidence.record
    return keeping.way(record, found, evidence.seen) if record.intent.keep_for else "never"


def disks_are_kept(evidence: Evidence, found: Resource) -> Verdict:
    """A group, fleet or request waits for the disks of the instances that would go with it."""
    record, seen = evidence.record, evidence.seen
    if record.intent.undo is None:
        return ALLOWED
    if evidence.stirring:
        return Denied(Reason.NOT_SEEN_STOPPED, evidence.stirring)
    for each in node_managers.with_children(found, seen):
        if each.id in evidence.unasked:
            return Denied(Reason.NOT_SAVED, each.id)
        if _way(evidence, each) != "surely":
            continue
        lacking = keeping.lacking(record, each, seen, evidence.snapshots, COMPLETED)
        if lacking or not _is_at_rest(each):
            return Denied(Reason.NOT_SAVED, each.id)
        if _may_have_been_started(evidence, each.id):
            return Denied(Reason.NOT_SEEN_STOPPED, each.id)
    return ALLOWED


def _may_have_been_started(evidence: Evidence, resource_id: str) -> bool:
    """A stale read can hide a start, and the snapshots lack what has been written since."""
    member = evidence.record.members.get(resource_id)
    can_be_asked = (
        member and member.kind is INSTANCE and member.halted_at and not member.unstoppable
    )
    return bool(can_be_asked) and resource_id not in evidence.were_stopped


def _is_at_rest(found: Resource) -> bool:
    return found.kind is not INSTANCE or found.state == STOPPED


def _apart_from_disks(evidence: Evidence, resource_id: str) -> Denied | None:
    """Deny what a delete would be denied for, unless it only waits for another member to go."""
    member = evidence.record.members.get(resource_id)
    found = evidence.seen.resources.get(resource_id)
    if member is None or found is None:
        return Denied(Reason.NOT_SHOWN if member else Reason.NOT_A_MEMBER)
    later = (Reason.RESPAWNER_REMAINS, Reason.GATE_HELD)
    verdicts = _conditions(evidence, member, found, ())
    return next((v for v in verdicts if v is not ALLOWED and v.reason not in later), None)


def awaits_disks(evidence: Evidence, resource_id: str) -> bool:
    """Tell whether it would be deleted, if it were not for disks that are to be kept."""
    if evidence.record.intent.undo is None or _apart_from_disks(evidence, resource_id):
        return False
    return disks_are_kept(evidence, evidence.seen.resources[resource_id]) is not ALLOWED


def may_halt(evidence: Evidence, resource_id: str, protected: bool | None) -> StopPermit | Denied:
    """Permit the stop of an instance that is to be terminated once its disks are kept.

    One whose snapshots are done is stopped once more, to learn its state from the answer.
    A denial for PROTECTION_UNREAD means that all else holds, and that EC2 must be asked for that.
    """
    if denial := _apart_from_disks(evidence, resource_id):
        return denial
    found, member = evidence.seen.resources[resource_id], evidence.record.members[resource_id]
    if member.halted_at and found.state == STOPPED:
        is_due = disks_are_kept(evidence, found) == Denied(Reason.NOT_SEEN_STOPPED, found.id)
    else:
        is_due = found.state == "running" and not member.halted_at
    if _way(evidence, found) != "surely" or not is_due:
        return Denied(Reason.NO_STOP)
    if protected is None:
        return Denied(Reason.PROTECTION_UNREAD)
    return Denied(Reason.TERMINATION_PROTECTED) if protected else _StopPermit(found)


def may_save(evidence: Evidence, resource_id: str) -> SavePermit | Denied:
    """Permit snapshots of what is about to be erased. What can be stopped must be at rest."""
    if denial := _apart_from_disks(evidence, resource_id):
        return denial
    found = evidence.seen.resources[resource_id]
    if found.id in evidence.unasked or (_way(evidence, found) == "surely" and _is_at_rest(found)):
        return _SavePermit(found)
    return Denied(Reason.NOTHING_TO_SAVE)


def may_expire(evidence: Evidence, found: Resource, now: float) -> Permit | Denied:
    """Permit the delete of a kept snapshot, or of an image that `restore` made of one."""
    verdicts = _expiry_conditions(evidence, found, now)
    return _first_denial(verdicts) or _Permit(found)


def _expiry_conditions(evidence: Evidence, found: Resource, now: float) -> Iterator[Verdict]:
    intent = evidence.record.intent
    yield is_enforcing(evidence.control, evidence.settings)
    yield has_closed(intent)
    yield expiry_is_claimed(intent, evidence.claim)
    yield bears_undo_tag(intent, found)
    yield has_no_keep_tag(found, evidence.seen)
    yield time_is_over(intent, found, now)


def has_closed(intent: Intent) -> Verdict:
    """Their time counts from the last termination."""
    return ALLOWED if intent.state == "closed" else Denied(Reason.NOT_EXPIRED)


def expiry_is_claimed(intent: Intent, claim: str | None) -> Verdict:
    claimed = intent.undo and intent.undo.attempts.is_claimed_by(claim)
    return ALLOWED if claimed else Denied(Reason.NOT_CLAIMED)


def bears_undo_tag(intent: Intent, found: Resource) -> Verdict:
    return ALLOWED if found.tags.get(UNDO_TAG) == intent.id else Denied(Reason.NOT_TAGGED)


def time_is_over(intent: Intent, found: Resource, now: float) -> Verdict:
    """The record's time is the later one, unless the table was restored or the tag was changed."""
    times = (intent.undo.until if intent.undo else None, until_of(found.tags))
    return ALLOWED if all(at and at <= now for at in times) else Denied(Reason.NOT_EXPIRED)


# Stops, and what may follow one


def is_to_be_stopped(intent: Intent, control: Control, claim: str | None) -> Verdict:
    """A rescue takes the stop out of the record, and a pause or a change of mode voids it."""
    stop = intent.stop
    if stop is None or not intent.live or stop.epoch != control.epoch:
        return Denied(Reason.NO_STOP)
    return ALLOWED if stop.attempts.is_claimed_by(claim) else Denied(Reason.NOT_CLAIMED)


def can_be_stopped(found: Resource) -> Verdict:
    """A group, fleet or controller takes a stopped instance to be broken, and terminates it."""
    if found.untouchable:
        return Denied(Reason.UNTOUCHABLE, found.untouchable)
    owner = restarts.owner_of(found)
    return Denied(Reason.UNSTOPPABLE, owner) if owner else ALLOWED


def is_still_enrolled(intent: Intent, found: Resource, settings: Settings) -> Verdict:
    """Its tag must show the value that has run out, and no intent's tag may be beside it."""
    enrolled = intent.enrolment
    if enrolled is None or settings.enrol != "tag" or found.tag is not None:
        return Denied(Reason.NOT_ENROLLED)
    same = found.id == intent.name and found.tags.get(enrolled.key) == enrolled.tags[enrolled.key]
    return ALLOWED if same else Denied(Reason.NOT_ENROLLED)


def has_no_keep_tag(found: Resource, seen: Observation) -> Verdict:
    """A stop takes no volume with it, so only the instance's own keep tag spares it."""
    return Denied(Reason.KEEP_TAG) if found.keep or found.id in seen.kept else ALLOWED


def runs_as_before(evidence: Evidence, member: Member, found: Resource) -> Verdict:
    """A start of any one instance shows that somebody wants the whole cluster."""
    if evidence.restarted:
        return Denied(Reason.RESTARTED, evidence.restarted)
    same_run = found.started is not None and found.started == member.started
    return ALLOWED if same_run and found.state == "running" else Denied(Reason.NOT_RUNNING)


def is_idle_if_that_is_why(intent: Intent, idle: IdleFinding | None) -> Verdict:
    return ALLOWED if intent.parked or (idle and idle.idle) else Denied(Reason.NOT_IDLE)


def is_not_enrolled(intent: Intent) -> Verdict:
    """The right to tag an instance must never become the right to terminate it."""
    return Denied(Reason.ENROLLED) if intent.enrolment else ALLOWED


def was_not_restarted(intent: Intent) -> Verdict:
    """Once any of a parked cluster has been seen to run after its ending, all of it stays."""
    restarted = intent.stop.restarted if intent.stop else ""
    return Denied(Reason.RESTARTED, restarted) if restarted else ALLOWED


def stayed_stopped(evidence: Evidence) -> Verdict:
    """Every instance of a parked cluster must show as stopped, with the LaunchTime it had then."""
    if evidence.record.intent.stop and evidence.unrest:
        return Denied(Reason.NOT_SEEN_STOPPED, evidence.unrest[0])
    return ALLOWED


# The stack and the intent


def is_enforcing(control: Control, settings: Settings) -> Verdict:
    """Nothing is ended or deleted in report mode, or during a pause."""
    if settings.mode != "enforce":
        return Denied(Reason.REPORT_MODE)
    return Denied(Reason.PAUSED, control.paused_by) if control.paused_by else ALLOWED


def has_ended(intent: Intent) -> Verdict:
    return Denied(Reason.LIVE) if intent.live else ALLOWED


def is_approved(intent: Intent, control: Control) -> Verdict:
    """One that ended before a restore, or while the stack was not enforcing, needs an operator."""
    if (intent.ending and intent.ending.restored) or intent.predates(control.restored_at):
        return Denied(Reason.RESTORED)
    return Denied(Reason.NEEDS_APPROVAL) if intent.needs_approval else ALLOWED


def may_tear_down(intent: Intent, control: Control, settings: Settings) -> Verdict:
    """Tell whether a worker should start on this intent. It permits no delete by itself."""
    verdicts = (has_ended(intent), is_enforcing(control, settings), is_approved(intent, control))
    return _first_denial(verdicts) or ALLOWED


def is_claimed(intent: Intent, claim: str | None) -> Verdict:
    """Only the worker whose claim is in the record deletes. `abandon` takes the claim away."""
    claimed = intent.ending and intent.ending.attempts.is_claimed_by(claim)
    return ALLOWED if claimed else Denied(Reason.NOT_CLAIMED)


# Whether the resource is the intent's


def is_member(member: Member) -> Verdict:
    """What was once set aside as kept, stray, left behind or abandoned stays so."""
    if member.standing == "member" and member.state not in GONE and not member.is_stray:
        return ALLOWED
    return Denied(Reason.NOT_A_MEMBER)


def was_checked(found: Resource, seen: Observation) -> Verdict:
    """The conditions below mean nothing unless keep tags, claims and relatives were read."""
    if seen.all_kinds and seen.claimed is not None and found.region not in seen.unchecked:
        return ALLOWED
    return Denied(Reason.UNCHECKED, found.region)


def bears_tag(intent: Intent, found: Resource) -> Verdict:
    return ALLOWED if found.tag == intent.id else Denied(Reason.NOT_TAGGED)


def is_dated(record: Record, member: Member, found: Resource, seen: Observation) -> Verdict:
    """A tag can be copied, so the resource must also have been born in the intent's time.

    That does not apply to one that was adopted, and a member group or fleet may launch one at any
    later time. One that shows no birth time was dated when it was first recorded.
    """
    if not member.tagged or member.state == UNSEEN or member.born not in (None, found.born):
        return Denied(Reason.UNDATED)
    if member.adopted or found.born is None:
        return ALLOWED
    check = is_not_older if member_parent(record, found, seen) else born_in_time
    return check(record.intent, found.born)


def born_in_time(intent: Intent, born: float) -> Verdict:
    if intent.ending and born > intent.ending.at + intent.terms.late_window:
        return Denied(Reason.BORN_AFTER, timestamp(born))
    return is_not_older(intent, born)


def is_not_older(intent: Intent, born: float | None) -> Verdict:
    if born is not None and born < intent.opened_at - intent.terms.skew:
        return Denied(Reason.BORN_BEFORE, timestamp(born))
    return ALLOWED


def member_parent(record: Record, found: Resource, seen: Observation) -> str | None:
    """Return the group, fleet or request through which this instance belongs to the intent."""
    for parent_id in found.parents:
        parent = record.members.get(parent_id)
        if parent is None or parent.standing in ("stray", "untagged"):
            continue
        # A group's name can be used again once the group has gone, so the tag must still show.
        described = seen.resources.get(parent_id)
        already = found.id in record.members and record.members[found.id].parent == parent_id
        if already or (described is not None and described.tag == record.intent.id):
            return parent_id
    return None


# Whether somebody wants it to stay


def is_deletable(intent: Intent, kind: Kind, found: Resource | None, settings: Settings) -> Verdict:
    if kind.phase is Phase.REPORTED:
        return Denied(Reason.OTHER_KIND)
    if kind.group not in intent.kinds(settings):
        return Denied(Reason.NOT_ENABLED, kind.group)
    if not intent.knows(kind):
        return Denied(Reason.NEWER_KIND)
    if kind.opt_in and kind.opt_in not in intent.delete:
        return Denied(Reason.NOT_OPTED_IN, kind.opt_in)
    if found and found.untouchable:
        return Denied(Reason.UNTOUCHABLE, found.untouchable)
    return ALLOWED


def is_not_kept(resource_id: str, seen: Observation) -> Verdict:
    """The keep tag spares a resource, a kept parent's instances, and a kept volume's instance."""
    found = seen.resources.get(resource_id)
    if resource_id in seen.kept or (found and found.keep):
        return Denied(Reason.KEEP_TAG)
    if found and not seen.kept.isdisjoint(found.parents):
        return Denied(Reason.IN_KEPT_PARENT)
    for other in found.takes if found else ():
        if other in seen.kept:
            return Denied(Reason.TAKES_KEPT, other)
    return ALLOWED


def is_not_another_intents(intent: Intent, found: Resource | None) -> Verdict:
    """A member group may hold an instance whose tag names some other intent."""
    if found and found.tag not in (None, intent.id):
        return Denied(Reason.OTHER_INTENT)
    return ALLOWED


def is_not_claimed_elsewhere(resource_id: str, seen: Observation) -> Verdict:
    """A live intent that reported or adopted it wants it, whatever its tag says."""
    claimant = (seen.claimed or {}).get(resource_id)
    return Denied(Reason.CLAIMED_ELSEWHERE, claimant) if claimant else ALLOWED


def lost_its_tag(member: Member, found: Resource, seen: Observation) -> bool:
    """Removing the tag saves an instance, even from the deletion of its group."""
    return member.tagged and found.tag is None and found.id not in seen.listed


# What the delete would take with it, or set off


def takes_nothing_spared(resource_id: str, spared: Mapping[str, str]) -> Verdict:
    """A group or fleet takes its instances with it. `spared` comes from `spared_children`."""
    if resource_id in spared:
        return Denied(Reason.TAKES_KEPT, spared[resource_id])
    return ALLOWED


def spared_children(record: Record, seen: Observation, settings: Settings) -> dict[str, str]:
    """Map each parent to one of its instances that must survive, if it has any."""
    # The recorded parent of any other instance may be one that it has since left.
    pairs = [(m.parent, m.id) for m in record.members.values() if m.parent and m.standing in SPARED]
    pairs += [(parent, found.id) for found in seen.resources.values() for parent in found.parents]
    pairs += [(found.id, child) for found in seen.resources.values() for child in found.children]
    children = {child for _, child in pairs}
    surviving = {child for child in children if _must_survive(record, child, seen, settings)}
    spared: dict[str, str] = {}
    for parent, child in pairs:
        if child in surviving:
            spared.setdefault(parent, child)
    return spared


def _must_survive(record: Record, child: str, seen: Observation, settings: Settings) -> bool:
    member, found = record.members.get(child), seen.resources.get(child)
    latest = found or member
    if latest is None or latest.state in DOWN or (member and member.state in NO_RETURN):
        return False
    if member and (member.standing in SPARED or member.is_stray):
        return True
    if member and found and lost_its_tag(member, found, seen):
        return True
    born = found.born if found and not (member and member.adopted) else None
    verdicts = (
        is_not_older(record.intent, born),
        is_deletable(record.intent, latest.kind, found, settings),
        is_not_kept(child, seen),
        is_not_claimed_elsewhere(child, seen),
        is_not_another_intents(record.intent, found),
    )
    return any(verdict is not ALLOWED for verdict in verdicts)


def parent_is_not_spared(record: Record, member: Member, seen: Observation) -> Verdict:
    """Terminating the other instances of a spared group would only make it launch new ones."""
    parent, found = record.members.get(member.parent), seen.resources.get(member.parent)
    if parent and parent.standing in SPARED and (found is None or found.respawns):
        return Denied(Reason.IN_KEPT_PARENT)
    return ALLOWED


def children_are_shown(record: Record, found: Resource, seen: Observation) -> Verdict:
    """An instance that EC2 does not show may bear the keep tag, so its parent must wait."""
    real = names_real_children(found, seen, record.intent.terms.late_window)
    for child in found.children:
        known = record.members.get(child)
        may_exist = known.state not in DOWN if known else real
        if may_exist and child not in seen.resources:
            return Denied(Reason.CHILD_NOT_SHOWN, child)
    return ALLOWED


def names_real_children(parent: Resource, seen: Observation, late_window: float) -> bool:
    """An old fleet or request that replaces nothing still names instances that are long gone."""
    return parent.respawns or seen.at - (parent.born or 0) < late_window


def is_no_services_node(intent: Intent, found: Resource, seen: Observation) -> Verdict:
    """An EMR cluster or EKS node group that is deleted as a whole ends its own nodes."""
    for kind in WITH_NODES:
        if kind.node_tag not in found.tags or kind.group not in intent.terms.kinds:
            continue
        parents = [
            p for each in found.parents if (p := seen.resources.get(each)) and p.kind is kind
        ]
        if ending := next((p for p in parents if p.state not in GONE), None):
            return Denied(Reason.ENDED_BY_PARENT, ending.id)
        if not (parents or seen.has_listed(place := Place(found.region, kind.source))):
            return Denied(Reason.UNCHECKED, str(place))
    return ALLOWED


def would_not_be_replaced(
    member: Member, found: Resource, seen: Observation, requested: Collection[str]
) -> Verdict:
    for parent_id in found.parents:
        parent = seen.resources.get(parent_id)
        if parent and parent.respawns and parent.state not in DOWN:
            if parent_id != member.parent:
                return Denied(Reason.FOREIGN_RESPAWNER, parent_id)
            if parent_id not in requested:
                return Denied(Reason.RESPAWNER_REMAINS, parent_id)
    return ALLOWED


def is_no_replacement(intent: Intent, found: Resource, seen: Observation) -> Verdict:
    """A controller that launches after losing a node still runs, and would only do so again."""
    kills = intent.ending.first_kills if intent.ending else {}
    for name, sign in node_managers.behind(found, seen).items() if kills else ():
        if name in kills and (found.born or 0) >= kills[name]:
            return Denied(Reason.REPLACEMENT, f"{name} ({sign})")
    return ALLOWED


# What goes together: an EKS cluster with its node groups, or an endpoint with its components


def _together(record: Record, found: Resource, seen: Observation) -> list[str]:
    """Return each whole and all its parts. A part of somebody else's whole stands alone."""
    if found.part_of and not record.intent.knows(kind_of(found.part_of)):
        return []
    if found.part_of and found.part_of not in seen.resources:
        return [found.part_of]
    wholes = [seen.resources[found.part_of] if found.part_of else found]
    # An instance has its EKS cluster as a parent, and waits for it in any case.
    if found.kind is not INSTANCE and (names := _eks_names(record.intent, found, seen)):
        clusters = (each for each in seen.resources.values() if each.kind is EKS_CLUSTER)
        wholes += [c for c in clusters if c.name in names and c.region == found.region]
    counting = (whole for whole in wholes if whole.keep or _is_ours(record, whole))
    return [each for whole in counting for each in (whole.id, *whole.parts)]


def _is_ours(record: Record, whole: Resource) -> bool:
    member = record.members.get(whole.id)
    return not member.is_stray if member and member.tagged else whole.tag == record.intent.id


def _eks_names(intent: Intent, found: Resource, seen: Observation) -> set[str]:
    """Name the EKS clusters that it serves, as a node, a group of nodes, a volume or a balancer."""
    if EKS_CLUSTER.group not in intent.terms.kinds or found.kind.group == EKS_CLUSTER.group:
        return set()
    tagged = node_managers.with_children(found, seen)
    return {name for each in tagged for name in node_managers.eks_clusters(each.tags)}


def whole_is_shown(record: Record, found: Resource, seen: Observation) -> Verdict:
    eks = Place(found.region, EKS_CLUSTER.source)
    if eks in seen.errors and _eks_names(record.intent, found, seen):
        return Denied(Reason.UNCHECKED, str(eks))
    for each in _together(record, found, seen):
        other = seen.resources.get(each)
        if other is None and each not in seen.missing:
            return Denied(Reason.WHOLE_NOT_SHOWN, each)
        if other and other.needed_by is None:
            return Denied(Reason.UNCHECKED, str(Place(found.region, "hyperpod-cluster")))
        if other and (verdict := children_are_shown(record, other, seen)) is not ALLOWED:
            return verdict
    return ALLOWED


def whole_may_go(
    record: Record,
    found: Resource,
    seen: Observation,
    spared: Mapping[str, str],
    settings: Settings,
) -> Verdict:
    """If the whole or any part must survive, or a HyperPod cluster needs it, all of it stays."""
    for each in _together(record, found, seen):
        other = seen.resources.get(each)
        if other is None or other.state in DOWN:
            continue
        foreign = other.tag != record.intent.id
        if each != found.id and (
            foreign or each in spared or _must_survive(record, each, seen, settings)
        ):
            return Denied(Reason.STAYS_WHOLE, each)
        if other.needed_by:
            return Denied(Reason.STAYS_WHOLE, other.needed_by[0])
    return ALLOWED


def is_not_protected(record: Record, found: Resource, seen: Observation) -> Verdict:
    """AWS would delete the node groups of a protected cluster, so its protection covers them."""
    for each in (found.id, *_together(record, found, seen)):
        if (other := seen.resources.get(each)) and other.protected:
            return Denied(Reason.PROTECTED, "it" if each == found.id else each)
    return ALLOWED


def is_unchanged(permit: Permit, latest: Resource | None) -> Verdict:
    """A delete by name would hit a later namesake, so one more read comes just before it."""
    found = permit.resource
    same = latest and (latest.born, latest.tag, latest.keep) == (found.born, found.tag, False)
    return ALLOWED if same else Denied(Reason.CHANGED)


# Whether anything still uses it


def has_its_turn(kind: Kind, evidence: Evidence) -> Verdict:
    """Leftovers wait until the cluster's instances, and whatever launches them, are going.

    A reservation bills as its instances did, so it alone does not wait for their snapshots.
    """
    waits = evidence.gate_is_held or (evidence.has_halted and kind.name != "capacity-reservation")
    if kind.phase is Phase.LEFTOVERS and not kind.holds_gate and waits:
        return Denied(Reason.GATE_HELD)
    return ALLOWED


def is_free(found: Resource) -> Verdict:
    if found.state in DOWN:
        return Denied(Reason.ALREADY_GOING)
    return Denied(Reason.ATTACHED) if found.state == IN_USE else ALLOWED


def has_no_user(kind: Kind, users: Sequence[str | None]) -> Verdict:
    if user := next(filter(None, users), None):
        return Denied(Reason.USED_ELSEWHERE, user)
    if kind.check_users and len(users) < USER_READS:
        return Denied(Reason.USERS_UNREAD)
    return ALLOWED


# When a teardown has done its work


def holds_gate(member: Member) -> bool:
    """Tell whether failover must wait for it. One that awaits its snapshots runs no more."""
    waited_for = member.standing == "member" and member.halted_at is None
    return waited_for and has_compute(member.kind, member.state)


def gate_holders(record: Record) -> list[Member]:
    return [member for member in record.members.values() if holds_gate(member)]


def is_gone(
    intent: Intent, member: Member, seen: Observation, settings: Settings, requested: bool
) -> bool:
    """Tell whether it was seen to be deleted, or has been missing for long enough (P3, P5).

    `requested` says that AWS accepted our call to delete it just before this observation.
    """
    absence = member.kind.absence
    if member.state in GONE:
        return True
    # One that only the Tagging API ever showed was never known to exist.
    if member.id not in seen.missing or (absence is Absence.NEVER and member.state != LISTED):
        return False
    if member.state == DELETING or (requested and absence is Absence.AFTER_GRACE):
        return True
    patience = {
        Absence.AFTER_GRACE: intent.grace(settings),
        Absence.AFTER_LATE_WINDOW: intent.terms.late_window,
    }
    needed = patience.get(absence, 0) if member.standing == "member" else settings.recheck
    return seen.at - (seen.at if member.absent_since is None else member.absent_since) >= needed
