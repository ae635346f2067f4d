"""Alerts about enrolment by tag."""

from collections.abc import Mapping, Sequence

from leaksweep.domain.basics.durations import format_duration
from leaksweep.domain.basics.names import IDLE_TAG, INTENT_TAG, KEEP_TAG
from leaksweep.domain.basics.text import count, quoted, some, utc
from leaksweep.domain.observe.resources import DOWN, Resource
from leaksweep.domain.record import live_words
from leaksweep.domain.record.alert import Draft
from leaksweep.domain.record.intent import Intent

SWITCHED_OFF = "the stack no longer enrols by this tag"
GONE = "EC2 no longer shows the instance"
ADOPTED = "the instance was adopted"
TAGS_READABLE = "Its tags can now be read."


def tags(values: Mapping[str, str]) -> str:
    return ", ".join(f"{key}={quoted(value)}" for key, value in values.items())


def misspelt(typed: str, key: str) -> str:
    return f"its tag {quoted(typed)} must be spelt exactly {key}"


def idle_alone(key: str) -> str:
    return f"the tag {IDLE_TAG} works only beside {key}, which may be forever"


def owned(owner: str) -> str:
    return f"it belongs to {owner}, so set its lifetime there, or adopt its cluster"


def overruled(found: Resource) -> str:
    if found.keep:
        return f"it also bears the tag {KEEP_TAG}, so remove one of the two"
    return (
        f"it also bears the tag {INTENT_TAG}, which names no live intent of this stack, so remove "
        "that tag or adopt the instance"
    )


def no_instance(key: str) -> str:
    return f"the tag {key} works only on EC2 instances, so stop or delete this yourself"


def cut(intent: Intent) -> str:
    limit = format_duration(intent.lifetime.ttl or 0)
    return f"Its tag's ttl is cut to this stack's max_ttl of {limit}."


def new_value_cut(intent: Intent) -> Draft:
    reason = (
        f"{cut(intent)} It is due to be stopped soon after {utc(intent.lifetime.expires_at or 0)}."
    )
    return Draft("lifetime_changed", reason, live_words.keep(intent), [intent.name])


def name_taken(intent_id: str) -> str:
    return f"the intent {intent_id} has its id as a name"


def enrolled(intent: Intent, is_cut: bool) -> Draft:
    when = [f"soon after {utc(intent.lifetime.expires_at)}"] if intent.lifetime.expires_at else []
    if intent.idle:
        when.append(f"once it has been idle for {format_duration(intent.idle.after)}")
    plan = (
        f"is due to be stopped {', or '.join(when)}, unless held or extended"
        if when
        else "has no deadline"
    )
    reason = (
        f"By {intent.owner} it {plan}. It is never terminated. "
        "A new value starts its ttl again, and removing the tag releases it."
    )
    reason += f" {cut(intent)}" if is_cut else ""
    return Draft(
        "enrolled",
        reason,
        live_words.keep(intent) if intent.lifetime.expires_at else "",
        [intent.name],
    )


def partly_read(instance: str, problems: Sequence[str]) -> Draft:
    reason = f"It is enrolled, but one of its tags is ignored: {'; '.join(problems)}."
    return Draft("not_enrolled", reason, "", [instance], headline="has a tag that cannot be read")


def not_enrolled(problems: Mapping[str, str]) -> Draft:
    listed = some([f"{instance}: {why}" for instance, why in problems.items()], separator="; ")
    reason = f"leaksweep will not stop {count(len(problems), 'tagged resource')}. {listed}."
    return Draft("not_enrolled", reason, "leaksweep sweep", list(problems))


def problem_gone(subject: str, enrolling: bool) -> str:
    if not enrolling:
        return f"The stack no longer enrols by tag, so it ignores the tags of {subject}."
    return f"The tags of {subject} no longer have that problem, or what bore them is gone."


def why_released(found: Resource, key: str, problems: Sequence[str]) -> str:
    if found.state in DOWN:
        return "the instance was terminated"
    if found.tag is not None or found.keep:
        return f"the instance now bears the tag {KEEP_TAG if found.keep else INTENT_TAG}"
    return problems[0] if problems and key in found.tags else f"the tag {key} was removed"


def released(reason: str) -> str:
    return f"It is no longer enrolled, because {reason}."


def closed(intent: Intent, reason: str) -> Draft:
    text = f"{released(reason)} Nothing more is done to it."
    return Draft("closed", text, f"leaksweep explain {intent.id}", [intent.name], routine=True)
