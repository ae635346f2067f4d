"""What closing says: what still bills, what was looked at, and what could not be (P10)."""

from collections.abc import Mapping, Sequence

from leaksweep.domain import failures
from leaksweep.domain.basics.kinds import SERVICES
from leaksweep.domain.basics.text import sentence, some
from leaksweep.domain.members.words import priced, remnants
from leaksweep.domain.observe.observations import Observation, Place
from leaksweep.domain.record.alert import Draft
from leaksweep.domain.record.billing import dearest_first, is_confirmed, may_bill
from leaksweep.domain.record.intent import Member, Record, ids

_NAMED = 12


def closed(record: Record, seen: Observation, now: float, hides_work: bool) -> Draft:
    """`hides_work` says that what could not be read may hold something that was to be deleted."""
    intent, left = record.intent, dearest_first(record.survivors(now))
    unread = seen.errors | seen.unwatched
    blind, overflow = failures.unread(unread), "too_many_members" in intent.incidents
    if overflow:
        blind.append("more resources bear the tag than could be recorded")
    # What could not be read comes first, since a long list would push it out of the alert.
    parts = [*([_may_bill(blind)] if blind else []), *_remains(left)] or ["Every member is gone."]
    parts += _looked([each for each in record.scope if each not in seen.denied], unread)
    if seen.denied:
        denied = some(sorted(seen.denied), 40)
        parts.append(f"It could not look in {denied}, which a service control policy denies.")
    if intent.ended.survey_error:
        parts.append(
            sentence(
                f"it could not look for parts that lack the tag in {intent.ended.survey_error}"
            )
        )
    command = f"leaksweep status {intent.id} --refresh" if left or blind else ""
    # People have had an alert about each resource that is left, and about each unreadable service.
    told = all(place.source in SERVICES for place in unread)
    routine = told and not (overflow or hides_work)
    unwanted = remnants([member for member in left if member.standing == "left_behind"])
    return Draft("closed", " ".join(parts), command, ids(left), routine, remnants=unwanted)


def _remains(left: Sequence[Member]) -> list[str]:
    there = [member for member in left if is_confirmed(member)]
    groups = {
        "Still billing": [member for member in there if may_bill(member)],
        "Listed by the Tagging API, and perhaps deleted": [m for m in left if not is_confirmed(m)],
        "Left at no cost": [member for member in there if not may_bill(member)],
    }
    return [
        f"{lead}: {some([priced(member) for member in members], _NAMED)}."
        for lead, members in groups.items()
        if members
    ]


def _looked(scope: Sequence[str], unread: Mapping[Place, str]) -> list[str]:
    partly = {place.region for place in unread}
    unread_in_ec2 = {place.region for place in unread if place.source not in SERVICES}
    groups = {
        "EC2 and Auto Scaling": [r for r in scope if r in partly - unread_in_ec2],
        "EC2, Auto Scaling, Elastic Load Balancing, EKS, EMR, SageMaker and the Tagging API": [
            region for region in scope if region not in partly
        ],
    }
    return [
        f"leaksweep looked for the tag in {what} in {some(regions)}."
        for what, regions in groups.items()
        if regions
    ]


def _may_bill(blind: Sequence[str]) -> str:
    return sentence(f"something may still be billing, because {some(blind, 4, '; ')}")
