"""Finds out which disks a stop or a termination would erase, in time for the notice."""

from collections.abc import Iterable

from leaksweep.domain import safety
from leaksweep.domain.basics.kinds import VOLUME, kind_of
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.members import preview
from leaksweep.domain.observe.observations import Observation
from leaksweep.domain.record import deadlines, keeping, restarts
from leaksweep.domain.record.control import Control
from leaksweep.domain.record.intent import Intent, Record
from leaksweep.domain.record.parts import Disks
from leaksweep.domain.sweep import warnings

_NAMED = 5


def are_needed(intent: Intent, control: Control, by: float, settings: Settings) -> bool:
    """Tell whether a notice or a warning that names them may be written by this time."""
    if min(deadlines.notice_at(intent), deadlines.warning_at(intent)) <= by:
        return True
    if (fate := intent.fate(by)) is None:
        return False
    if intent.suspect_of != fate:
        return True
    if (said := intent.incidents.get("suspect")) and said.reminder_at <= by:
        return True
    enforcing = safety.is_enforcing(control, settings) is safety.ALLOWED
    return enforcing and not warnings.standing_warning(intent, control)


def may_be_erased(intent: Intent) -> bool:
    """A termination depends on keep tags and loose volumes, which only a full look shows."""
    return intent.parked or intent.lifetime.on_expiry == "terminate"


def note(record: Record, seen: Observation, settings: Settings) -> None:
    """Only a look that was made for them counts, so that no notice repeats an earlier count."""
    intent = record.intent
    intent.disks = None
    unread = "volumes" in intent.delete and any(at.source == VOLUME.name for at in seen.errors)
    if seen.hardware is None or seen.gate_errors or unread:
        return
    shown = {member.id: seen.resources.get(member.id) for member in restarts.instances(record)}
    nodes = [found for found in shown.values() if found]
    if len(nodes) < len(shown):
        return
    if (intent.parked or not intent.parks) and intent.fate(seen.at) != "idle":
        going = [each for each in nodes if safety.is_not_kept(each.id, seen) is safety.ALLOWED]
    else:
        going = [each for each in nodes if not each.keep]
    types = [seen.hardware.get(node.type) for node in going if node.running]
    sizes = [each.local_gb for each in types if each]

    tagged = [each for each in preview.tagged(intent, seen) if each.kind is VOLUME]
    used = {part for node in nodes for part in node.outlives}
    used -= {part for node in going for part in node.outlives}
    by_tag = {each.id for each in tagged if not preview.why_it_stays(intent, each, seen, settings)}
    # Nobody expects to lose a volume that outlives its instance, so those are named first.
    deleted = _volumes(by_tag - used) + _volumes(part for node in going for part in node.takes)
    attached = (part for node in nodes for part in (*node.takes, *node.outlives))
    intent.disks = Disks(
        local_gb=sum(sizes) if len(sizes) == len(types) else None,
        deleted=deleted[:_NAMED],
        deleted_count=len(deleted),
        detached_count=len({*_volumes(attached), *(each.id for each in tagged)}) - len(deleted),
        unsure=any(map(restarts.replaces_stopped, seen.listed))
        or any(keeping.way(record, each, seen) != "surely" for each in going if each.root),
    )


def _volumes(parts: Iterable[str]) -> list[str]:
    return sorted(part for part in parts if kind_of(part) is VOLUME)
