"""What a live intent has besides its instances, so that `status` can show it.

These members are only noted. The next look that reaches one drops it, and so a teardown judges each
resource afresh. One that cannot be read by then is known to exist, and counts as any member does.
"""

from collections.abc import Iterable, Iterator

from leaksweep.domain import denials, safety
from leaksweep.domain.basics.kinds import INSTANCE, OTHER, UNKNOWN, kind_of
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.observe.observations import Observation
from leaksweep.domain.observe.resources import ACTIVE, DOWN, LISTED, Resource
from leaksweep.domain.record import billing
from leaksweep.domain.record.intent import Intent, Member, Record

MOST_NOTED = 500


def forget_seen(record: Record, seen: Observation) -> None:
    """Drop the noted members that this look has described, listed in full or found missing."""
    for member in [m for m in record.members.values() if m.noted] if seen.all_kinds else ():
        only_listed = member.kind in (OTHER, UNKNOWN) and member.id in seen.listed
        reached = member.id in seen.resources or member.id in seen.missing or only_listed
        if reached and member.standing == "member":
            del record.members[member.id]
        elif not record.intent.live:
            member.noted, member.note = False, "" if member.standing == "member" else member.note


def take(record: Record, seen: Observation, settings: Settings) -> None:
    """Note what bears a live intent's tag, with why its teardown would leave it, if it would."""
    found = (each for each in tagged(record.intent, seen) if each.id not in record.members)
    noted = [_noted(record.intent, each, seen, settings) for each in found if seen.all_kinds]
    room = max(0, MOST_NOTED - sum(member.noted for member in record.members.values()))
    for member in billing.dearest_first(sorted(noted, key=lambda member: member.id))[:room]:
        record.members[member.id] = member


def price(members: Iterable[Member], seen: Observation) -> None:
    """Store the prices that are known by now, for the alerts that name these members."""
    for member in members:
        if seen.prices and (shape := member.shape) is not None:
            known = seen.prices.hourly(shape)
            member.usd_per_hour = member.usd_per_hour if known is None else known


def tagged(intent: Intent, seen: Observation) -> Iterator[Resource]:
    for found in seen.resources.values():
        lasting = found.state not in DOWN and not found.goes_with_instance
        if found.kind is not INSTANCE and found.tag == intent.id and lasting:
            yield found
    for resource_id, region in seen.listed.items():
        if (kind := kind_of(resource_id)) in (OTHER, UNKNOWN):
            yield Resource(resource_id, region, ACTIVE if kind is OTHER else LISTED)


def why_it_stays(intent: Intent, found: Resource, seen: Observation, settings: Settings) -> str:
    """Return why a teardown would leave it, or nothing if it would delete it."""
    verdicts = (
        safety.is_not_older(intent, found.born),
        safety.is_deletable(intent, found.kind, found, settings),
        safety.is_not_kept(found.id, seen),
    )
    return next((denials.explain(each) for each in verdicts if each is not safety.ALLOWED), "")


def _noted(intent: Intent, found: Resource, seen: Observation, settings: Settings) -> Member:
    why = why_it_stays(intent, found, seen, settings)
    member = Member(id=found.id, tagged=True, noted=True, note=why and f"will stay: it {why}")
    member.take_facts(found)
    return member
