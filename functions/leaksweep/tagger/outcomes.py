"""Reports what a call created: its instances to leaksweep, and what lacks the tag to the user."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import jmespath

from . import tags
from .claims import Call, Claim
from .operations import INSTANCE, SPOT_REQUEST, launched
from .refusals import Refusal
from .tags import Params


def report(
    call: Call,
    claim: Claim,
    reply: Params,
    tagged: Sequence[str],
    dropped: Mapping[str, Refusal],
    real: bool,
) -> None:
    """`tagged` are the types that got the tag, and `dropped` those for which AWS refused it.

    An instance that is not `real` is not reported, since it would hold up the teardown.
    """
    # The call has worked. Whatever goes wrong here, the program must get its reply.
    with suppress(Exception):
        ids = jmespath.search(f"[{call.creation.ids}][]", {**call.params, **reply})
        # A launch template may have supplied the tag.
        if not ids or (not tagged and claim.intent.id in tags.intents_named(reply)):
            return
        what = f"{call.creation.kind} {', '.join(ids)} in {call.region}"
        if not tagged:
            last = list(dropped.values())[-1:]
            _warn_untagged(claim, what, _refused(last[0]) if last else _why_not(call, claim))
            return
        if claim.unasked and not tags.intents_named(call.params):
            claim.unasked(ids)
        for part, why in _untagged_parts(call, reply, dropped):
            _warn_untagged(claim, f"{part} of {what}", why)
        if claim.by_hand:
            return
        if beyond := _beyond_the_intent(call, claim, reply):
            claim.intent.warn(f"WARNING: {what} has the tag, but {beyond}")
        elif INSTANCE in tagged and (real or claim.chosen) and (instances := launched(reply)):
            claim.intent.record(instances)


def report_unanswered(call: Call, claim: Claim) -> None:
    claim.intent.warn(
        f"WARNING: {call.operation} in {call.region} was sent without the tag of "
        f"{claim.intent.name}, and got no answer. If it created something, nothing will tear that "
        "down"
    )


def _untagged_parts(
    call: Call, reply: Params, dropped: Mapping[str, Refusal]
) -> Iterator[tuple[str, str]]:
    if call.operation == "RequestSpotInstances":
        yield "the instances", "RequestSpotInstances cannot tag them, but RunInstances can"
    spot_requests = jmespath.search("Instances[].SpotInstanceRequestId", reply)
    for resource_type, refusal in dropped.items():
        if resource_type == SPOT_REQUEST:
            if spot_requests:
                yield f"the spot request {', '.join(spot_requests)}", _refused(refusal)
        elif not refusal.means_not_created(resource_type):
            yield f"the {resource_type.replace('-', ' ')}s", _refused(refusal)


def _beyond_the_intent(call: Call, claim: Claim, reply: Params) -> str | None:
    """Such instances are not reported, since an id that leaksweep cannot find holds the gate."""
    intent = claim.intent
    if claim.chosen:
        return None
    account = reply.get("OwnerId") if call.creation.kind == INSTANCE else call.account
    if account and account != intent.account:
        return (
            f"it is in account {account} and {intent.name} is in {intent.account}, so nothing "
            "will tear it down"
        )
    if call.region not in intent.regions:
        return (
            f"that is outside the regions of {intent.name} ({', '.join(intent.regions)}), so it "
            "is torn down only if the stack watches that region"
        )
    return None


def _why_not(call: Call, claim: Claim) -> str:
    return claim.why_not if call.creation.group else "leaksweep never deletes this kind"


def _refused(refusal: Refusal) -> str:
    return f"AWS refused the call with the tag ({refusal.code}: {refusal.message[:300]})"


def _warn_untagged(claim: Claim, what: str, why: str) -> None:
    claim.intent.warn(
        f"WARNING: {what} did not get the tag of {claim.intent.name}, and may be left behind: {why}"
    )
