"""Finds out which disks a stop or a termination would erase, in time for the notice."""

from leaksweep.domain import deadlines, stillness
from leaksweep.domain.intent import Intent, Record
from leaksweep.domain.intent_parts import Disks
from leaksweep.domain.kinds import BY_NAME, kind_of
from leaksweep.domain.observations import Observation

_NAMED = 5


def are_needed(intent: Intent, by: float) -> bool:
    """Tell whether a notice that names them may be written by this time."""
    if deadlines.notice_at(intent) <= by:
        return True
    fate = intent.fate(by)
    if fate and (fate != "terminate" or intent.parked):
        return intent.suspect_since is None or intent.suspect_of != fate
    return intent.on_expiry == "stop" and deadlines.warning_at(intent) <= by


def note(record: Record, seen: Observation) -> None:
    if seen.hardware is None:
        return
    shown = [seen.resources.get(member.id) for member in stillness.instances(record)]
    nodes = [found for found in shown if found]
    if seen.gate_errors or len(nodes) < len(shown):
        record.intent.disks = None
        return
    types = [seen.hardware.get(node.type) for node in nodes if node.running]
    sizes = [each.local_gb for each in types if each]
    deleted = _volumes([part for node in nodes for part in node.takes])
    record.intent.disks = Disks(
        local_gb=sum(sizes) if len(sizes) == len(types) else None,
        deleted=deleted[:_NAMED],
        deleted_count=len(deleted),
        detached_count=len(_volumes([part for node in nodes for part in node.outlives])),
    )


def _volumes(parts: list[str]) -> list[str]:
    return sorted(part for part in parts if kind_of(part) is BY_NAME["volume"])
