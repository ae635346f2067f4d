"""Judges what one description of a resource says about its standing. Nothing is changed here."""

from enum import Enum, auto
from typing import NamedTuple

from leaksweep.domain import denials, safety
from leaksweep.domain.basics.kinds import INSTANCE
from leaksweep.domain.observe.observations import Observation
from leaksweep.domain.observe.resources import (
    ABSENT,
    DELETING,
    DOWN,
    FINAL,
    NO_RETURN,
    TERMINATED,
    Resource,
)
from leaksweep.domain.record.intent import Intent, Member, Record, Standing

# A stale read must not undo these, so only an operator's `retry` makes one a member again.
_LASTING = ("kept", "left_behind", "abandoned")


class Judgement(NamedTuple):
    standing: Standing
    note: str = ""
    stray: bool = False  # It is a stray too, though its standing does not say so.


class NoJudgement(Enum):
    STALE = auto()  # It shows a resource in an earlier state than we have already seen.
    ID_REUSED = auto()  # Ours has gone, and this is another resource with the same id.
    UNCLEAR = auto()


def is_worth_recording(record: Record, found: Resource, seen: Observation) -> bool:
    """Tell whether a resource that the record does not have yet should be added to it."""
    if found.goes_with_instance or (record.intent.live and found.kind is not INSTANCE):
        return False
    return (
        found.tag == record.intent.id
        or (found.id in seen.listed and found.kind.holds_gate)
        or safety.member_parent(record, found, seen) is not None
    )


def is_namesake(member: Member, found: Resource) -> bool:
    """Tell whether this is a later resource with the member's id."""
    return member.born is not None and found.born is not None and found.born > member.born


def judge(
    record: Record, member: Member, found: Resource, seen: Observation
) -> Judgement | NoJudgement:
    ours = found.tag == record.intent.id
    if other := _of_another_time(member, found, ours):
        return other
    if not ours and found.state in DOWN:
        return _unchanged(member)  # AWS removes the tags of a resource that is going.

    judged: Judgement | NoJudgement
    if safety.member_parent(record, found, seen):
        judged = _by_parent(record, member, found, seen)
    elif ours:
        judged = _by_birth(record.intent, member, found, seen)
    else:
        judged = _without_tag(record.intent, member, found, seen)
    if isinstance(judged, Judgement) and judged.standing == "member":
        return _unless_set_aside(record, member, found, seen) or judged
    return judged


def _of_another_time(member: Member, found: Resource, ours: bool) -> NoJudgement | None:
    """Tell whether the description is of an earlier state, or of another resource with its id."""
    if member.state in FINAL or (member.state in NO_RETURN and found.state != TERMINATED):
        return NoJudgement.STALE
    if member.born is not None and found.born not in (None, member.born):
        return NoJudgement.ID_REUSED if is_namesake(member, found) else NoJudgement.STALE
    if not ours and member.state in (DELETING, ABSENT) and found.kind.reusable_ids:
        return NoJudgement.UNCLEAR if found.state in DOWN else NoJudgement.ID_REUSED
    return None


def _unless_set_aside(
    record: Record, member: Member, found: Resource, seen: Observation
) -> Judgement | None:
    """Keep an earlier verdict from being worked out again, with another result."""
    if member.standing in (*_LASTING, "stray"):
        return _unchanged(member)
    if member.is_stray:
        return Judgement("stray", denials.STRAY_BEFORE)
    ending = record.intent.ending
    if ending and ending.unverified and _replaces_abandoned(record, found, seen):
        return Judgement("abandoned", denials.REPLACES_ABANDONED)
    return None


def _replaces_abandoned(record: Record, found: Resource, seen: Observation) -> bool:
    """Tell whether it comes from a controller or respawner that the teardown cannot remove."""
    for parent_id in found.parents:
        recorded, described = record.members.get(parent_id), seen.resources.get(parent_id)
        ours = recorded is not None and recorded.standing == "member"
        if described and described.respawns and not ours:
            return True
    return safety.is_no_replacement(record.intent, found, seen) is not safety.ALLOWED


def _unchanged(member: Member) -> Judgement:
    return Judgement(member.standing, member.note)


def _by_parent(record: Record, member: Member, found: Resource, seen: Observation) -> Judgement:
    """The instances of a member group or fleet are members, with or without the tag.

    One that is older than the intent was attached later, and one that lost its tag was announced
    as safe. Both are kept, which spares their parent too.
    """
    if member.is_stray:
        return Judgement("kept", member.note)
    older = safety.is_not_older(record.intent, None if member.adopted else found.born)
    if older is not safety.ALLOWED:
        return Judgement("kept", denials.explain(older), stray=True)
    if safety.lost_its_tag(member, found, seen):
        return Judgement("kept", denials.TAG_REMOVED)
    return Judgement("member")


def _without_tag(
    intent: Intent, member: Member, found: Resource, seen: Observation
) -> Judgement | NoJudgement:
    if found.id in seen.listed:
        return NoJudgement.UNCLEAR  # The listing and the description disagree about its tag.
    if member.standing == "untagged":
        return _unchanged(member)
    # One that was reported or adopted holds the gate, though it cannot be deleted untagged.
    if not member.tagged and (member.adopted or found.tag is None):
        may_go_with_parent = found.parents and not member.adopted
        return Judgement("member", "" if may_go_with_parent else denials.lacks_tag(intent))
    return Judgement("untagged", denials.lacks_tag(intent))


def _by_birth(
    intent: Intent, member: Member, found: Resource, seen: Observation
) -> Judgement | NoJudgement:
    if member.adopted:
        return Judgement("member")
    if found.born is None and (member.tagged or found.state in DOWN):
        regained_tag = member.standing == "untagged"
        return Judgement("member", member.note) if regained_tag else _unchanged(member)
    if found.born is None and found.kind is INSTANCE:
        return NoJudgement.UNCLEAR
    # A kind that has no creation time is dated by when it was first seen.
    verdict = safety.born_in_time(intent, seen.at if found.born is None else found.born)
    if verdict is safety.ALLOWED:
        return Judgement("member")
    return Judgement("stray", denials.explain(verdict))
