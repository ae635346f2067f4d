"""Reads and edits the tags in a request. No function here changes its arguments."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Dict

Params = Dict[str, Any]

INTENT_TAG = "leaksweep-intent"
TTL_TAG = "leaksweep-ttl"


def intents_named(value: object) -> set[str]:
    """Return the intent ids that a request's tags already name, at any depth."""
    if isinstance(value, Mapping):
        named = value.get("Value") if value.get("Key") == INTENT_TAG else value.get(INTENT_TAG)
        if named:
            return {str(named)}
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        return {found for each in value for found in intents_named(each)}
    return set()


def sets_a_ttl(value: object) -> bool:
    """Tell whether a request's tags enrol an instance, in any deployment."""
    if isinstance(value, Mapping):
        return str(value.get("Key")).startswith(TTL_TAG) or sets_a_ttl(list(value.values()))
    return isinstance(value, (list, tuple)) and any(map(sets_a_ttl, value))


def listed(theirs: Sequence[Params] | None, intent_id: str, **more: Any) -> list[Params]:
    """Return a list of keys and values that also has the intent's tag."""
    return [*_others(theirs), {"Key": INTENT_TAG, "Value": intent_id, **more}]


def specified(params: Params, types: Iterable[str], intent_id: str) -> Params:
    """Return a request whose `TagSpecifications` also give each of `types` the intent's tag."""
    result = [dict(each) for each in params.get("TagSpecifications") or ()]
    for wanted in types:
        entry = next((each for each in result if each.get("ResourceType") == wanted), None)
        if entry is None:
            result.append(entry := {"ResourceType": wanted})
        entry["Tags"] = listed(entry.get("Tags"), intent_id)
    return {**params, "TagSpecifications": result}


def types_tagged(params: Params) -> list[str]:
    """Return the types to which a request's `TagSpecifications` give an intent's tag."""
    specifications = params.get("TagSpecifications") or ()
    return [each.get("ResourceType") for each in specifications if _has_tag(each)]


def unspecified(params: Params) -> Params:
    """Return a request whose `TagSpecifications` give nothing an intent's tag."""
    rest = dict(params)
    kept = [
        {**each, "Tags": _others(each["Tags"])} if _has_tag(each) else each
        for each in rest.pop("TagSpecifications", ())
        if not _has_tag(each) or _others(each["Tags"])
    ]
    return {**rest, "TagSpecifications": kept} if kept else rest


def _has_tag(specification: object) -> bool:
    return isinstance(specification, Mapping) and bool(intents_named(specification.get("Tags")))


def _others(tags: Sequence[Params] | None) -> list[Params]:
    return [tag for tag in tags or () if tag.get("Key") != INTENT_TAG]
