"""Alerts about enrolment by tag, and about what bills on in a stopped or a spared cluster."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from leaksweep.domain.basics.durations import DAY, format_duration
from leaksweep.domain.basics.kinds import INSTANCE
from leaksweep.domain.basics.names import IDLE_TAG, INTENT_TAG, KEEP_TAG
from leaksweep.domain.basics.text import count, quoted, some, utc
from leaksweep.domain.members.words import priced
from leaksweep.domain.observe.resources import DOWN, Resource
from leaksweep.domain.record import live_words
from leaksweep.domain.record.alert import MAX_RESOURCES, Draft
from leaksweep.domain.record.billing import is_cheap, is_confirmed
from leaksweep.domain.record.intent import Intent, Member, ids

SWITCHED_OFF = "the stack no longer enrols by this tag"
GONE = "EC2 no longer shows the instance"
ADOPTED = "the instance was adopted"
TAGS_READABLE = "Its tags can now be read."
ONLY_DISKS = "Nothing of it bills any more, apart from its disks."
WANTED = "It is wanted again, so its lifetime applies."
NOT_RUNNING = (
    "What was spared has been stopped, deleted or adopted, or has lost its tag. "
    "This intent no longer watches it, and whatever is left of it may still bill."
)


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
    at = utc(intent.lifetime.expires_at or 0)
    reason = f"{cut(intent)} It is due to be stopped soon after {at}."
    return Draft("lifetime_changed", reason, live_words.keep(intent), [intent.name])


def name_taken(intent_id: str) -> str:
    return f"the intent {intent_id} has its id as a name"


def enrolled(intent: Intent, is_cut: bool) -> Draft:
    when = [f"soon after {utc(intent.lifetime.expires_at)}"] if intent.lifetime.expires_at else []
    if intent.idle:
        when.append(f"once it has been idle for {format_duration(intent.idle.after)}")
    due = f"is due to be stopped {', or '.join(when)}, unless held or extended"
    reason = (
        f"By {intent.owner} it {due if when else 'has no deadline'}. It is never terminated. "
        "A new value starts its ttl again, and removing the tag releases it."
    )
    reason += f" {cut(intent)}" if is_cut else ""
    command = live_words.keep(intent) if intent.lifetime.expires_at else ""
    return Draft("enrolled", reason, command, [intent.name])


def partly_read(instance: str, problem: str) -> Draft:
    reason = f"It is enrolled, but one of its tags is ignored: {problem}."
    return Draft("not_enrolled", reason, "", [instance], headline="has a tag that cannot be read")


def not_enrolled(problems: Mapping[str, str]) -> Draft:
    listed = some([f"{instance}: {why}" for instance, why in problems.items()], separator="; ")
    reason = f"leaksweep will not stop {count(len(problems), 'tagged resource')}. {listed}."
    return Draft("not_enrolled", reason, "leaksweep sweep", list(problems))


def problem_gone(subject: str, enrolling: bool) -> str:
    if not enrolling:
        return f"The stack no longer enrols by tag, so it ignores the tags of {subject}."
    return f"The tags of {subject} no longer have that problem, or what bore them is gone."


def why_released(found: Resource, key: str, problem: str) -> str:
    if found.state in DOWN:
        return "the instance was terminated"
    if found.tag is not None or found.keep:
        return f"the instance now bears the tag {KEEP_TAG if found.keep else INTENT_TAG}"
    return problem if problem and key in found.tags else f"the tag {key} was removed"


def released(reason: str) -> str:
    return f"It is no longer enrolled, because {reason}."


def closed(intent: Intent, reason: str) -> Draft:
    text = f"{released(reason)} Nothing more is done to it."
    return Draft("closed", text, f"leaksweep explain {intent.id}", [intent.name], routine=True)


def still_billing(intent: Intent, found: Sequence[Member]) -> Draft:
    reason = (
        f"leaksweep has stopped its instances, and these still bill: {_named(found)}. "
        "Delete what nobody needs."
    )
    return _lingering("still_billing", reason, intent, found)


def spared(intent: Intent, found: Sequence[Member]) -> Draft:
    reason = (
        "It was found running just after it had ended, so its teardown was called off. It has no "
        f"lifetime, and nothing will stop it until it is adopted. Still billing: {_named(found)}."
    )
    return _lingering("spared", reason, intent, found)


def with_others(draft: Draft, found: Sequence[Member]) -> Draft:
    also = f" Also billing: {_named(found)}." if found else ""
    return replace(draft, reason=draft.reason + also)


def lingering_command(intent: Intent, found: Sequence[Member]) -> str:
    nodes = [member for member in found if member.kind is INSTANCE]
    if intent.live or not 0 < len(nodes) <= MAX_RESOURCES:
        return f"leaksweep status {intent.id} --refresh"
    where = ",".join(sorted({member.region for member in nodes}))
    named = f"{intent.name} --instance {','.join(ids(nodes))}"
    return f"leaksweep adopt {named} --account {intent.account} --region {where} --ttl 1d"


def _named(found: Sequence[Member]) -> str:
    return some(
        [priced(m) if is_confirmed(m) else f"{m.id} (listed, and perhaps deleted)" for m in found]
    )


def _lingering(kind: str, reason: str, intent: Intent, found: Sequence[Member]) -> Draft:
    every = 7 * DAY if is_cheap(found) else DAY
    return Draft(kind, reason, lingering_command(intent, found), ids(found), every=every)
