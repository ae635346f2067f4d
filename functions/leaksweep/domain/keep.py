"""The keep tag spares a resource, and anything whose deletion would take it.

A resource stays kept once it was seen to be, so that a stale read cannot undo that. Only an
operator's `retry` judges it again.
"""

from leaksweep.domain.intent import Member, Record
from leaksweep.domain.names import KEEP_TAG
from leaksweep.domain.resources import DOWN, Observation, Resource

_IN_KEPT_PARENT = "belongs to a kept group or fleet"


def spare(record: Record, seen: Observation) -> None:
    for member in record.pending():
        _keep(member, _own_reason(record, member, seen.resources.get(member.id), seen))

    held = {
        m.parent: m.id
        for m in record.members.values()
        if m.parent and m.standing in ("kept", "left_behind") and m.state not in DOWN
    }
    for member in record.pending():
        if member.id in held:
            _keep(member, f"would take the kept {held[member.id]} with it")

    # Terminating the other nodes of a spared group would only make it launch new ones.
    for member in record.pending():
        parent, found = record.members.get(member.parent), seen.resources.get(member.parent)
        respawns = found is None or found.respawns
        if parent and parent.standing in ("kept", "left_behind") and respawns:
            _keep(member, _IN_KEPT_PARENT)


def _own_reason(record: Record, member: Member, found: Resource | None, seen: Observation) -> str:
    if member.id in seen.kept or (found and found.keep):
        return f"bears the tag {KEEP_TAG}"
    if found is None:
        return ""
    if member.parent and found.tag not in (None, record.intent.id):
        return "bears the tag of another intent"
    if not seen.kept.isdisjoint(found.parents):
        return _IN_KEPT_PARENT
    taken = next((other for other in found.takes if other in seen.kept), None)
    return f"would take the kept {taken} with it" if taken else ""


def _keep(member: Member, note: str) -> None:
    if note and member.state not in DOWN:
        member.standing, member.note, member.announced = "kept", note, False
