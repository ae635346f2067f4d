"""Keeps an intent's list of members within what one write can hold."""

from collections.abc import Collection

from leaksweep.domain.intent import Member, Record
from leaksweep.domain.resources import GONE
from leaksweep.domain.safety import holds_gate

_GONE_REMEMBERED = 2_000  # For a live cluster whose nodes come and go.
_RESERVE = 1 / 5  # This much more than the limit is kept for what holds the gate.


def trim(record: Record, known: Collection[str], limit: int) -> list[Member]:
    """Drop the oldest gone members, and then the arrivals that find no room. Return the latter.

    `known` has the ids from before the arrivals. Whatever else fills the list, the reserve lets
    instances in, and more of them take their turn as those go.
    """
    _forget_gone(record, limit)
    members = record.members
    if len(members) <= limit:
        return []
    arrivals = sorted((m for m in members.values() if m.id not in known), key=_can_wait)
    size, reserve = len(members) - len(arrivals), int(limit * _RESERVE)
    holding = sum(holds_gate(m) for m in members.values() if m.id in known)
    dropped = []
    for member in arrivals:
        reserved = holds_gate(member) and holding < reserve and size < limit + reserve
        if size < limit or reserved:
            size, holding = size + 1, holding + holds_gate(member)
        else:
            dropped.append(members.pop(member.id))
    return dropped


def _forget_gone(record: Record, limit: int) -> None:
    gone = [m.id for m in record.members.values() if m.state in GONE]
    excess = len(record.members) - limit
    if record.intent.live and len(gone) > 2 * _GONE_REMEMBERED:
        excess = max(excess, len(gone) - _GONE_REMEMBERED)
    for member_id in gone[: max(0, excess)]:
        del record.members[member_id]


def _can_wait(member: Member) -> tuple[bool, bool]:
    return not holds_gate(member), member.standing != "member"
