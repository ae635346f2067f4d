"""What closing says: what still bills, what was looked at, and what could not be (P10)."""

from collections.abc import Sequence

from leaksweep.domain.alerts import Draft
from leaksweep.domain.billing import dearest_first, may_bill
from leaksweep.domain.intent import Member, Record, ids
from leaksweep.domain.observations import Observation
from leaksweep.domain.text import sentence, some
from leaksweep.domain.wording import failures

_NAMED = 20


def closed(record: Record, seen: Observation, now: float) -> Draft:
    intent, left = record.intent, dearest_first(record.survivors(now))
    unread = seen.errors | seen.unwatched
    blind = failures.unread(unread)
    if "too_many_members" in intent.incidents:
        blind.append("more resources bear the tag than could be recorded")
    parts = [*_remains(left), *([_may_bill(blind)] if blind else [])] or ["Every member is gone."]
    if regions := [r for r in record.scope if r not in {place.region for place in unread}]:
        parts.append(f"leaksweep looked for the tag in EC2 and Auto Scaling in {some(regions)}.")
    if intent.survey_error:
        parts.append(
            sentence(f"it could not look for parts that lack the tag in {intent.survey_error}")
        )
    command = f"leaksweep status {intent.id} --refresh" if left or blind else ""
    # People have had an alert of its own about each resource that is left.
    return Draft("closed", " ".join(parts), command, ids(left), routine=not blind)


def _remains(left: Sequence[Member]) -> list[str]:
    groups = {
        "Still billing": [member for member in left if may_bill(member)],
        "Left at no cost": [member for member in left if not may_bill(member)],
    }
    return [f"{lead}: {some(ids(members), _NAMED)}." for lead, members in groups.items() if members]


def _may_bill(blind: Sequence[str]) -> str:
    return sentence(f"something may still be billing, because {'; '.join(blind)}")
