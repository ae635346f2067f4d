"""Alerts about an intent's members, and about resources that only look like members."""

from collections.abc import Sequence

from leaksweep.domain.alerts import Draft
from leaksweep.domain.billing import dearest_first
from leaksweep.domain.intent import Intent, Member, Standing, ids
from leaksweep.domain.text import count, some

STRAYS_GONE = "The strays are gone, or no longer bear the tag."
ALL_RECORDED = "All members are recorded."
_LEADS = {
    "untagged": "These are no longer part of the intent, so its teardown will leave them",
    "kept": "Kept, and still billing until you delete them",
    "left_behind": "Left behind, dearest first",
}
_NOTED = 10


def notes(members: Sequence[Member]) -> str:
    return some([f"{member.id} {member.note}" for member in dearest_first(members)], _NOTED)


def set_aside(intent: Intent, standing: Standing, members: Sequence[Member]) -> Draft:
    reason = f"{_LEADS[standing]}: {notes(members)}."
    return Draft(standing, reason, f"leaksweep explain {intent.id}", ids(dearest_first(members)))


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
