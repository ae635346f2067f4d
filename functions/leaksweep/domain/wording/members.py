"""Alerts about an intent's members, and about resources that only look like members."""

from collections.abc import Sequence

from leaksweep.domain.alerts import Draft, Remnant
from leaksweep.domain.billing import dearest_first, is_confirmed, may_bill
from leaksweep.domain.intent import Intent, Member, Standing, ids
from leaksweep.domain.text import count, dollars, some
from leaksweep.domain.wording import denials
from leaksweep.domain.wording.commands import delete_command

STRAYS_GONE = "The strays are gone, or no longer bear the tag."
ALL_RECORDED = "All members are recorded."
_LEADS = {
    "untagged": "These are no longer part of the intent, so its teardown will leave them",
    "kept": "Kept, and still billing until you delete them",
    "left_behind": "Left behind, dearest first",
}
_NOTED = 10
_REMNANTS = 25


def notes(members: Sequence[Member]) -> str:
    def note(member: Member) -> str:
        return f"{priced(member)} {member.note if is_confirmed(member) else denials.ONLY_LISTED}"

    return some([note(member) for member in dearest_first(members)], _NOTED)


def priced(member: Member) -> str:
    """Return its id, with its price if it has one."""
    usd = member.usd_per_hour
    return f"{member.id} (${dollars(usd)} an hour)" if usd and is_confirmed(member) else member.id


def remnants(members: Sequence[Member]) -> list[Remnant]:
    return [
        Remnant(
            id=member.id,
            kind=member.kind.name,
            usd_per_hour=member.usd_per_hour if may_bill(member) else 0,
            confirmed=is_confirmed(member),
            delete_command=delete_command(member),
        )
        for member in dearest_first(members)[:_REMNANTS]
    ]


def set_aside(intent: Intent, standing: Standing, members: Sequence[Member]) -> Draft:
    reason = f"{_LEADS[standing]}: {notes(members)}."
    command, named = f"leaksweep explain {intent.id}", ids(dearest_first(members))
    # What was kept is wanted, so no alert invites anyone to delete it.
    left = remnants(members) if standing == "left_behind" else []
    return Draft(standing, reason, command, named, remnants=left)


def strays(intent: Intent, found: Sequence[Member]) -> Draft:
    reason = f"These bear the intent's tag, and are not deleted: {notes(found)}."
    return Draft("stray", reason, f"leaksweep explain {intent.id}", ids(dearest_first(found)))


def late_arrival(intent: Intent, late: Sequence[str]) -> Draft:
    reason = (
        f"{count(len(late), 'resource')} with the intent's tag showed up after its teardown. "
        "The teardown starts again, and deletes them too."
    )
    return Draft("late_arrival", reason, f"leaksweep explain {intent.id}", late)


def too_many_members(intent: Intent, limit: int) -> Draft:
    reason = f"More than {limit} resources bear the tag. The rest wait their turn."
    return Draft("too_many_members", reason, f"leaksweep explain {intent.id}")
