"""Makes one call with the tag, or with as much of the tag as AWS accepts.

The steps are a generator that yields requests and is sent their replies, so that botocore's and
aiobotocore's clients share them.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, Dict, Generator

from . import outcomes, refusals, tags
from .claims import Call, Claim
from .operations import INSTANCE, INTERFACE, SPOT_REQUEST, VOLUME
from .refusals import Refusal
from .tags import Params


class Plain(Dict[str, Any]):
    """A call's parameters."""

    def __init__(self, operation: str, params: Params) -> None:
        super().__init__(params)  # A copy, since botocore encodes UserData in place.
        self.operation = operation


class Request(Plain):
    """A call that any other copy of this package in the process leaves be."""

    def __init__(self, operation: str, params: Params, attempt: Attempt | None) -> None:
        super().__init__(operation, params)
        self.leaksweep_attempt = attempt


Steps = Generator[Plain, Params, Params]

# Only an EC2 client can read a template, so those of groups and node groups go unread.
_USE_TEMPLATES = (INSTANCE, "fleet", "spot-fleet")


class Attempt:
    """One sending of the call, with the tag on `types`."""

    def __init__(self, call: Call, claim: Claim, types: list[str]) -> None:
        self._call, self._claim, self._types = call, claim, types
        self.ours = False  # Whether it was for us to decide on its tags.
        self.real = False  # Whether its answer came over the network.
        self.keep_token: Callable[[], None] = lambda: None

    def edit(self, params: Params, model: Any) -> None:
        """Change the parameters in place, after the program's own handlers for this call have."""
        call, claim = self._call, self._claim
        from_handlers = tags.intents_named(params) - tags.intents_named(call.params)
        if from_handlers - {claim.intent.id} or (from_handlers and not self._types):
            return
        # Malformed parameters stay as they are, so that botocore explains what is wrong.
        with suppress(AttributeError, KeyError, TypeError, ValueError):
            edited = tags.unspecified(params) if _tagged_by_hand(call) else dict(params)
            if self._types:
                edited = call.creation.add_tag(edited, self._types, claim.intent.id)
            params.clear()
            params.update(edited)
            self.ours = True
            if claim.tokens:
                self.keep_token = claim.tokens.lend(call, model, params)


def make(call: Call, claim: Claim) -> Steps:
    """Send the call, tagged unless what it returns is somebody else's."""
    if call.creation.group not in claim.groups:
        return (yield from _send(call, claim, []))
    if (yield from _exists_already(call)):
        return (yield Request(call.operation, call.params, None))
    templates = yield from _templates(call)
    # A fleet's reply does not name its account, but its template does.
    if owner := re.search(
        r":(\d{12}):", str([each.get("CreatedBy") for each in templates if each])
    ):
        call = replace(call, account=owner[1])
    why_not = _meant_otherwise(call, claim, templates)
    if why_not and not (claim.chosen or tags.intents_named(call.params)):
        return (yield from _send(call, replace(claim, why_not=why_not), []))
    earlier = claim.tokens.recall(call) if claim.tokens else None
    types = earlier or _types(call, claim, templates)
    try:
        return (yield from _send(call, claim, types))
    except Exception:
        if claim.tokens:
            claim.tokens.remember(call, types)
        raise


def _meant_otherwise(call: Call, claim: Claim, templates: object) -> str:
    if others := tags.intents_named(templates) - {claim.intent.id}:
        return f"its launch template gives it to the intent {', '.join(sorted(others))}"
    if tags.sets_a_ttl([call.params, templates]):
        return f"{tags.TTL_TAG} gives it a lifetime of its own, on a stack with Enrol=tag"
    return ""


def _send(call: Call, claim: Claim, types: list[str]) -> Steps:
    """Each time that AWS refuses the tag, send the call again with less of it."""
    params = call.params
    dropped: dict[str, Refusal] = {}
    while True:
        attempt = Attempt(call, claim, types)
        # The program's own tag on its instances is not ours to take off.
        optional = types[1:] if _tagged_by_hand(call) else types
        try:
            reply = yield Request(call.operation, params, attempt)
        except Exception as error:
            refusal = refusals.raised(error) if optional and attempt.ours else None
            if refusal is None:
                _failed(call, claim, attempt, error, tagged=bool(types))
                raise
        else:
            refusal = refusals.answered(reply) if optional and attempt.ours else None
            if refusal is None:
                if attempt.ours:
                    outcomes.report(call, claim, reply, types, dropped, attempt.real)
                return reply
            params = _with_next_token(params)
        dropped[refusal.culprit(optional)] = refusal
        types = [each for each in types if each not in dropped]


def _with_next_token(params: Params) -> Params:
    """An empty fleet has used up the program's token. A repeat derives the same next one."""
    if "ClientToken" not in params:
        return params
    return {**params, "ClientToken": hashlib.sha256(params["ClientToken"].encode()).hexdigest()}


def _failed(call: Call, claim: Claim, attempt: Attempt, error: Exception, tagged: bool) -> None:
    reply = getattr(error, "response", {})
    if not (isinstance(reply, dict) and "Idempotent" in str(reply.get("Error", {}).get("Code"))):
        attempt.keep_token()
    if reply is None and attempt.ours and not tagged:  # botocore's way to say "no answer".
        outcomes.report_unanswered(call, claim)


def _tagged_by_hand(call: Call) -> bool:
    return call.creation.kind == INSTANCE and INSTANCE in tags.types_tagged(call.params)


def _exists_already(call: Call) -> Generator[Request, Params, bool]:
    if call.creation.finder:
        with suppress(Exception):  # AWS answers with an error if there is none.
            yield Request(call.creation.finder, {"Names": [call.params["Name"]]}, None)
            return True
    return False


def _templates(call: Call) -> Generator[Request, Params, list[Params | None]]:
    """Return each version of a launch template that the call uses, or None if it is unreadable."""
    found: list[Params | None] = []
    if call.creation.kind in _USE_TEMPLATES:
        for query in _template_queries(call.params):
            try:
                reply = yield Request("DescribeLaunchTemplateVersions", query, None)
                found.append(reply["LaunchTemplateVersions"][0])
            except Exception:
                found.append(None)
    return found


def _types(call: Call, claim: Claim, templates: list[Params | None]) -> list[str]:
    data = [each and each.get("LaunchTemplateData", {}) for each in templates] or [{}]
    if call.creation.kind != INSTANCE:
        wanted = call.creation.types(call.params)
        new_interface = any(_makes_interface(each or {}) for each in data)
        return [each for each in wanted if each != INTERFACE or new_interface]
    try:
        types = _of_run_instances(call.params, data[0])
    except (AttributeError, TypeError):
        return [INSTANCE]
    given = tags.types_tagged(call.params)
    return [each for each in types if not claim.by_hand or each in (*given, SPOT_REQUEST)]


def _template_queries(value: object) -> list[Params]:
    """Return the arguments that describe each launch template that a request uses, at any depth."""
    if isinstance(value, (list, tuple)):
        found = (query for each in value for query in _template_queries(each))
        return list({repr(query): query for query in found}.values())
    if not isinstance(value, dict):
        return []
    query = {key: value[key] for key in ("LaunchTemplateId", "LaunchTemplateName") if key in value}
    if query:
        return [{**query, "Versions": [value.get("Version") or "$Default"]}]
    return _template_queries(list(value.values()))


def _of_run_instances(params: Params, template: Params | None) -> list[str]:
    """Return what to tag, the most important first. `template` is None if it could not be read.

    EC2 refuses a tag for anything that the call does not create. Only the image knows whether there
    is a volume, so that is left for EC2 to refuse.
    """
    settings = {**(template or {}), **{key: value for key, value in params.items() if value}}
    market = settings.get("InstanceMarketOptions")
    # A one-time request launches nothing more, and many roles may not tag it.
    persistent = bool(market and _is_persistent(market))
    new_interface = _makes_interface(settings)
    created = {INSTANCE: True, SPOT_REQUEST: persistent, VOLUME: True, INTERFACE: new_interface}
    guess = [SPOT_REQUEST] if template is None and not market else []
    return [each for each, is_created in created.items() if is_created] + guess


def _makes_interface(settings: Params) -> bool:
    interfaces = settings.get("NetworkInterfaces") or [{}]
    return any(not each.get("NetworkInterfaceId") for each in interfaces)


def _is_persistent(market: Params) -> bool:
    spot = market.get("SpotOptions", {})
    comes_back = spot.get("InstanceInterruptionBehavior") in ("stop", "hibernate")
    return bool(spot.get("SpotInstanceType", comes_back and "persistent") == "persistent")
