"""Writes one observation into a record, whatever sort of intent it has."""

from leaksweep.domain import disks, enrolment, members, parking
from leaksweep.domain.intent import Intent, Record
from leaksweep.domain.observations import Observation
from leaksweep.domain.settings import Settings


def take_in(record: Record, seen: Observation, now: float, settings: Settings) -> bool:
    """Return False if a member that holds the gate found no room."""
    recorded = True
    if record.intent.enrolment:
        enrolment.absorb(record, seen, now, settings)
    else:
        recorded = members.absorb(record, seen, now, settings)
    if record.intent.live:
        parking.watch(record, seen, now, settings)
        disks.note(record, seen)
    return recorded


def needs_every_instance(intent: Intent, by: float) -> bool:
    """A listing shows no LaunchTime, so a stop and all that follows it need full descriptions."""
    return intent.stop is not None or intent.fate(by) in ("stop", "idle")
