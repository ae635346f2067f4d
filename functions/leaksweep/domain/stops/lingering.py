"""What goes on billing after leaksweep has stopped a cluster, or has spared one that was restarted.

Nothing more is due for either, so only an incident keeps people and reports aware of it (P10).
"""

from dataclasses import replace

from leaksweep.domain.members import preview
from leaksweep.domain.observe.observations import Observation
from leaksweep.domain.observe.resources import STOPPED
from leaksweep.domain.record import billing, deadlines
from leaksweep.domain.record.intent import Intent, Member, Record, running
from leaksweep.domain.stops import words

_DISKS = ("vol-", "snap-", "ami-")  # A stop is meant to keep these.


def trouble(intent: Intent) -> str | None:
    """Return the kind of alert that is raised if anything of this intent bills."""
    if intent.stop is None:
        return None
    if intent.live:
        return None if intent.stop.confirmed_at is None else "still_billing"
    return "spared" if intent.stop.restarted else None


def members(record: Record) -> list[Member]:
    standings = ("member", "kept") if record.intent.live else ("kept",)
    ours = (m for m in record.members.values() if m.standing in standings and not m.is_stray)
    others = (member for member in ours if not member.id.startswith(_DISKS))
    found = billing.dearest_first(member for member in others if billing.units_of([member]))
    stopped = (m for m in record.members.values() if m.standing == "kept" and m.state == STOPPED)
    # Whoever adopts a spared cluster wants all of it.
    return found + [m for m in stopped if found and not record.intent.live and not m.is_stray]


def needs_a_look(intent: Intent, by: float) -> bool:
    """A routine look leaves out all but instances, and a reminder must not name what has gone."""
    incident = intent.incidents.get("still_billing")
    return deadlines.reminder_at(intent) <= by or bool(incident and incident.reminder_at <= by)


def review(record: Record, seen: Observation, now: float) -> None:
    intent, kind = record.intent, trouble(record.intent)
    found = members(record) if kind else []
    if kind and found:
        preview.price(found, seen)
        draft = words.still_billing if intent.live else words.spared
        replace(record.notifier(now), shape=running(found)).incident(draft(intent, found))
    elif "spared" in intent.incidents:
        record.notifier(now).resolve("spared", words.NOT_RUNNING)
    if not intent.live:
        intent.incidents.pop("still_billing", None)  # The teardown's own alerts take its place.
    elif "still_billing" in intent.incidents and not found and (kind or not intent.stop):
        record.notifier(now).resolve("still_billing", words.ONLY_DISKS if kind else words.WANTED)
