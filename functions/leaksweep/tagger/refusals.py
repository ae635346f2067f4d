"""Recognises an error that our tag may have caused, and chooses what to leave untagged."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from .operations import INTERFACE, SPOT_REQUEST, VOLUME
from .tags import Params

# A denial need not say that it was the tag. The others answer a repeat of a request that was first
# made without the tag.
_CODES = re.compile(
    "UnauthorizedOperation|AccessDenied|IdempotentParameterMismatch"
    "|Duplicate(LoadBalancer|TargetGroup)Name"
)
_ABOUT_TAGS = re.compile(r"(?<![A-Za-z])tag|Tag")
# How EC2 speaks of each type, in a sentence or in an ARN.
_MENTIONS = {
    SPOT_REQUEST: "spot[ -]instances?[ -]request",
    INTERFACE: "network[ -]interface",
    VOLUME: "volume",
}


@dataclass(frozen=True)
class Refusal:
    code: str
    message: str

    def culprit(self, types: Sequence[str]) -> str:
        """Return the type that the message names, or else the least important one."""
        return self._named(types) or types[-1]

    def means_not_created(self, resource_type: str) -> bool:
        return self.code.startswith("InvalidParameter") and bool(self._named([resource_type]))

    def _named(self, types: Sequence[str]) -> str | None:
        named = (t for t, words in _MENTIONS.items() if re.search(words, self.message, re.I))
        return next((each for each in named if each in types), None)


def raised(error: Exception) -> Refusal | None:
    """Only a plain "no" counts. After a timeout or a server's fault, the call may have worked."""
    if type(error).__name__ == "ParamValidationError":  # A botocore too old to know the tags.
        return _judge("ParamValidationError", str(error))
    reply = getattr(error, "response", None)
    if not isinstance(reply, dict):
        return None
    if reply.get("ResponseMetadata", {}).get("HTTPStatusCode", 400) >= 500:
        return None
    return _judge(reply.get("Error", {}).get("Code"), reply.get("Error", {}).get("Message"))


def answered(reply: Params) -> Refusal | None:
    """An instant fleet that launched nothing says why in a reply that looks like success."""
    errors = () if reply.get("Instances") else reply.get("Errors", ())
    refusals = (_judge(each.get("ErrorCode"), each.get("ErrorMessage")) for each in errors)
    return next(filter(None, refusals), None)


def _judge(code: str | None, message: str | None) -> Refusal | None:
    refusal = Refusal(code or "", message or "")
    ours = _CODES.match(refusal.code) or _ABOUT_TAGS.search(f"{refusal.code} {refusal.message}")
    return refusal if ours else None
