"""Alerts about what bills on in a stopped or a spared cluster."""

from collections.abc import Sequence
from dataclasses import replace

from leaksweep.domain.basics.durations import DAY
from leaksweep.domain.basics.kinds import INSTANCE
from leaksweep.domain.basics.text import some
from leaksweep.domain.members.words import priced
from leaksweep.domain.record.alert import MAX_RESOURCES, Draft
from leaksweep.domain.record.billing import is_cheap, is_confirmed
from leaksweep.domain.record.intent import Intent, Member, ids

ONLY_DISKS = "Nothing of it bills any more, apart from its disks."
WANTED = "It is wanted again, so its lifetime applies."
NOT_RUNNING = (
    "What was spared has been stopped, deleted or adopted, or has lost its tag. "
    "This intent no longer watches it, and whatever is left of it may still bill."
)


def stopped(intent: Intent, found: Sequence[Member]) -> Draft:
    reason = (
        f"leaksweep has stopped its instances, and these still bill: {_named(found)}. "
        "Delete what nobody needs."
    )
    return Draft("still_billing", reason, command(intent, found), ids(found), every=_every(found))


def spared(intent: Intent, found: Sequence[Member]) -> Draft:
    reason = (
        "It was found running just after it had ended, so its teardown was called off. It has no "
        f"lifetime, and nothing will stop it until it is adopted. Still billing: {_named(found)}."
    )
    return Draft("spared", reason, command(intent, found), ids(found), every=_every(found))


def with_others(draft: Draft, found: Sequence[Member]) -> Draft:
    return (
        replace(draft, reason=f"{draft.reason} Also billing: {_named(found)}.") if found else draft
    )


def command(intent: Intent, found: Sequence[Member]) -> str:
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


def _every(found: Sequence[Member]) -> float:
    return 7 * DAY if is_cheap(found) else DAY
