"""Writes one observation into a record, whatever sort of intent it has."""

from leaksweep.domain import (
    disks,
    enrolment,
    idle_watch,
    launchers,
    lingering,
    members,
    parking,
    terms,
)
from leaksweep.domain.intent import Intent, Record
from leaksweep.domain.observations import Observation
from leaksweep.domain.settings import Settings


def take_in(record: Record, seen: Observation, now: float, settings: Settings) -> bool:
    """Return False if a member that holds the gate found no room."""
    recorded, ran = True, idle_watch.running_ids(record)
    terms.store(record.intent, now, settings)
    if record.intent.enrolment:
        enrolment.absorb(record, seen, now, settings)
    else:
        recorded = members.absorb(record, seen, now, settings)
    if record.intent.state != "closed":
        record.intent.launcher = record.intent.launcher or launchers.shown_by(
            seen.resources.values()
        )
    if record.intent.live:
        parking.watch(record, seen, now, settings)
        disks.note(record, seen, settings)
        if record.intent.enrolment:
            parking.park_if_stopped(record, seen, now)
    if not record.intent.stop and ran - idle_watch.running_ids(record):
        idle_watch.start_again(record.intent, now)  # The node that has gone may have been busy.
    if idle_watch.is_due(record.intent, now) and (finding := idle_watch.find(record, seen, now)):
        idle_watch.record_finding(record, finding, now, settings)
    lingering.review(record, seen, now)
    return recorded


def needs_every_instance(intent: Intent, by: float) -> bool:
    """A listing shows no LaunchTime, so a stop needs descriptions."""
    stopping = intent.stop is not None or intent.fate(by) in ("stop", "idle")
    return stopping or idle_watch.is_due(intent, by)
