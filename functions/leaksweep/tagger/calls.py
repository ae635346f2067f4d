"""Makes one call with the tag, or with as much of the tag as AWS accepts.

The steps are a generator that yields requests and is sent their replies, so that botocore's and
aiobotocore's clients share them.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Dict, Generator

from . import launches, outcomes, refusals, tags
from .claims import Call, Claim
from .operations import INSTANCE, SPOT_REQUEST
from .refusals import Refusal
from .tags import Params


class Request(Dict[str, Any]):
    """A call's parameters. Any other copy of this package in the process leaves such a call be."""

    def __init__(self, operation: str, params: Params, edit: Callable[..., None] | None) -> None:
        super().__init__(params)  # A copy, since botocore encodes UserData in place.
        self.operation, self.leaksweep_edit = operation, edit


Steps = Generator[Request, Params, Params]


class _Attempt:
    """One sending of the call, with the tag on `types`."""

    def __init__(self, call: Call, claim: Claim, types: list[str]) -> None:
        self._call, self._claim, self._types = call, claim, types
        self.ours = False
        self.keep_token: Callable[[], None] = lambda: None

    def edit(self, params: Params, model: Any) -> None:
        """Change the parameters in place, after the program's own event handlers have."""
        call, claim = self._call, self._claim
        if tags.intents_named(params) - {claim.intent.id}:
            return
        # Malformed parameters stay as they are, so that botocore explains what is wrong.
        with suppress(AttributeError, KeyError, TypeError, ValueError):
            edited = dict(params)
            if call.creation.kind == INSTANCE and tags.types_tagged(params):
                edited = tags.unspecified(params)
            if self._types:
                edited = call.creation.add_tag(edited, self._types, claim.intent.id)
            params.clear()
            params.update(edited)
            self.ours = True
            if claim.tokens and self._types:
                self.keep_token = claim.tokens.lend(call.region, model, params)


def make(call: Call, claim: Claim) -> Steps:
    """Send the call. Each time that AWS refuses the tag, send it again with less."""
    types = yield from _types_to_tag(call, claim)
    # The program's own tag on what it asked for is not ours to take off.
    required = types[:1] if tags.intents_named(call.params) else []
    dropped: dict[str, Refusal] = {}
    while True:
        attempt = _Attempt(call, claim, types)
        optional = types[len(required) :]
        try:
            reply = yield Request(call.operation, call.params, attempt.edit)
        except Exception as error:
            refusal = refusals.raised(error) if optional and attempt.ours else None
            if refusal is None:
                _failed(call, claim, attempt, error, tagged=bool(types))
                raise
        else:
            # With the program's own token, AWS would take a second fleet for a faulty repeat.
            may_repeat = optional and attempt.ours and "ClientToken" not in call.params
            refusal = refusals.answered(reply) if may_repeat else None
            if refusal is None:
                if attempt.ours:
                    outcomes.report(call, claim, reply, types, dropped)
                return reply
        dropped[refusal.culprit(optional)] = refusal
        types = [each for each in types if each not in dropped]


def _failed(call: Call, claim: Claim, attempt: _Attempt, error: Exception, tagged: bool) -> None:
    reply = getattr(error, "response", {})
    if not (isinstance(reply, dict) and "Idempotent" in str(reply.get("Error", {}).get("Code"))):
        attempt.keep_token()
    if reply is None and attempt.ours and not tagged:  # botocore's way to say "no answer".
        outcomes.report_unanswered(call, claim)


def _types_to_tag(call: Call, claim: Claim) -> Generator[Request, Params, list[str]]:
    if call.creation.group not in claim.groups:
        return []
    if call.creation.kind != INSTANCE:
        return call.creation.types(call.params)
    template: Params | None = {}
    try:
        if query := launches.template_query(call.params):
            reply = yield Request("DescribeLaunchTemplateVersions", query, None)
            template = reply["LaunchTemplateVersions"][0]["LaunchTemplateData"]
    except Exception:
        template = None
    try:
        types = launches.types(call.params, template)
        given = tags.types_tagged(call.params)
    except (AttributeError, TypeError):
        return [INSTANCE]
    return [each for each in types if not claim.by_hand or each in (*given, SPOT_REQUEST)]
