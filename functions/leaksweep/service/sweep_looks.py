"""A sweep's look at one batch of intents. Each gets only the reads that it is due."""

from collections.abc import Sequence
from typing import NamedTuple

from leaksweep.cloud.accounts import Access
from leaksweep.domain import disks, idle_watch, lingering, sightings, stillness, uncovered
from leaksweep.domain.candidates import has_dear_extras
from leaksweep.domain.control import Control
from leaksweep.domain.intent import Intent, Record
from leaksweep.domain.kinds import SERVICES
from leaksweep.domain.observations import Listing, Observation, Place
from leaksweep.service import measuring
from leaksweep.service.context import Services
from leaksweep.service.observing import observe
from leaksweep.service.surveying import survey

_FOR_SURVEYS = 0.2  # The share of the time that is left.
_FOR_METRICS = 0.4


class Looks(NamedTuple):
    seen: dict[str, Observation]
    surveys: dict[str, uncovered.Survey]
    errors: dict[Place, str]  # Empty if the look ran out of time, which is no fault of a region.


def look(
    services: Services,
    access: Access,
    records: Sequence[Record],
    listing: Listing,
    control: Control,
    until: float,
    deadline: float,
    may_postpone: bool,
) -> Looks:
    """Describe until `until`. Surveys and metrics get shares of the time up to `deadline`.

    With `may_postpone`, idle checks that run out of time stay due, and do not end as unknown.
    """
    clock, now = services.clock, services.clock.now()
    soon = now + services.settings.period

    def share(fraction: float) -> float:
        return clock.now() + fraction * (deadline - clock.now())

    due = [record for record in records if uncovered.is_due(record.intent, now)]
    live = [record.intent for record in records if record.intent.live]
    routine = {intent.id for intent in live if not _may_have_nothing(intent, listing, now)}
    checks = (record for record in records if idle_watch.is_due(record.intent, now))
    routine -= {record.intent.id for record in checks if stillness.notes_compute(record)}
    routine -= {intent.id for intent in live if lingering.needs_a_look(intent, soon)}
    by = min(soon, deadline)
    noticed = {each.id for each in live if disks.are_needed(each, control, by, services.settings)}
    instances_only = routine - {record.intent.id for record in due}
    instances_only -= noticed & {each.id for each in live if disks.may_be_erased(each)}
    instances_only -= {each for each in routine if has_dear_extras(listing, each)}
    checked = {intent.id: SERVICES for intent in live if intent.id not in routine}
    thorough = noticed | {
        intent.id for intent in live if sightings.needs_every_instance(intent, soon)
    }
    seen = observe(services, access, records, until, checked, listing, instances_only, thorough)
    errors: dict[Place, str] = {}
    for observation in seen.values() if clock.now() < until else ():
        errors = observation.errors | errors
    surveys = survey(services, access, due, seen, share(_FOR_SURVEYS))

    described, until = [r for r in records if r.intent.id in thorough], share(_FOR_METRICS)
    watched = [r for r in described if idle_watch.is_due(r.intent, now)]
    sized = [record for record in records if record.intent.id in noticed]
    measuring.add_hardware(services, access, watched + sized, seen, until)
    readings = measuring.read_metrics(services, access, watched, seen, until)
    for each in () if may_postpone and clock.now() >= until else readings:
        seen[each].readings = readings[each]
    return Looks(seen, surveys, errors)


def _may_have_nothing(intent: Intent, listing: Listing, now: float) -> bool:
    """Its owner is to be told if nothing bears its tag, and that takes a look at every service."""
    due = intent.check_at is not None and intent.check_at <= now
    return due and not listing.instances(intent.id)
