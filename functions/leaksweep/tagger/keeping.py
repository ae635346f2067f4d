"""Keeps the tag on a resource whose program removes every tag that it did not set.

A tag that the program never asked for is left out of the replies that it reads, so it finds nothing
to remove. A program that names the tag itself sees it, and may take it off.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Set
from contextlib import suppress
from typing import Any, Generator

from .calls import Plain, Request, Steps
from .claims import Intent
from .operations import CREATIONS
from .tags import INTENT_TAG, Params

SERVICES = {name.partition(".")[0] for name, row in CREATIONS.items() if row.group}
SERVICES.add("resourcegroupstaggingapi")
_REMOVALS = ("DeleteTags", "RemoveTags", "UntagResource", "UntagResources")
# Replies hold this very string, which shows whether a key to remove was read or was written out.
_AS_READ = "".join(list(INTENT_TAG))
# A removal names this key instead. No resource has it, and an empty list would mean "all" to EC2.
_NOTHING = "leaksweep-nothing"


class Keeper:
    """`unasked` returns the ids of the resources that got the tag without their program's word."""

    def __init__(self, intent: Intent, unasked: Callable[[], Set[str]] = frozenset) -> None:
        self._intent, self._unasked = intent, unasked
        self._signs = {INTENT_TAG, f"tag:{INTENT_TAG}", intent.id}
        self._knows = any(sign in str(sys.argv[1:]) for sign in self._signs)  # As in `aws --query`.
        self._purges = False

    def around(self, operation: str, params: Params, creating: Steps | None) -> Steps:
        """Make a call to one of `SERVICES`. `creating` is given if it is one that gets the tag."""
        if operation not in _REMOVALS:
            self._knows |= not self._signs.isdisjoint(_strings(params))
        elif not self._knows:
            params = yield from self._sparing(params)
        reply = (yield from creating) if creating else (yield Plain(operation, params))
        if not self._knows:
            with suppress(Exception):  # The call has worked, so the program must get its reply.
                self._hide(reply, params)
        return reply

    def _sparing(self, params: Params) -> Generator[Plain, Params, Params]:
        """Return a removal that leaves the intent's tag where it is."""
        if params.get("Resources") and not params.get("Tags"):
            return (yield from self._all_others(params))
        if not any(each is _AS_READ for each in _strings(params)):
            return params
        self._purges = True
        self._intent.warn(
            f"the tag of {self._intent.name} stays, though a program that read it tried to remove "
            "it. To keep a resource, give it the tag leaksweep-keep"
        )
        return dict(_renamed(params))

    def _all_others(self, params: Params) -> Generator[Plain, Params, Params]:
        """EC2 removes every tag if it is given none, so list all but ours."""
        rows: list[Params] = []
        try:
            for start in range(0, len(params["Resources"]), 200):  # The most that a filter takes.
                ids = params["Resources"][start : start + 200]
                query: Params | None = {"Filters": [{"Name": "resource-id", "Values": ids}]}
                while query:
                    page = yield Request("DescribeTags", query, None)
                    rows += page["Tags"]
                    token = page.get("NextToken")
                    query = {**query, "NextToken": token} if token else None
        except Exception as error:
            self._intent.warn(
                f"WARNING: DeleteTags may take the tag of {self._intent.name} off "
                f"{params['Resources']}, since their tags cannot be read: {error}"
            )
            return params
        if not any(map(self._is_ours, rows)):
            return params
        keys = {row["Key"] for row in rows if not row["Key"].startswith("aws:")} - {INTENT_TAG}
        return {**params, "Tags": [{"Key": key} for key in sorted(keys) or [_NOTHING]]}

    def _hide(self, node: Params, request: Params) -> None:
        """`request` names the resource if the reply does not, as with ListTags."""
        for value in node.values():
            for each in list(value) if isinstance(value, list) else [value]:
                if self._is_ours(each):
                    each["Key"] = _AS_READ
                    if self._is_unwanted(*([each] if "ResourceId" in each else [node, request])):
                        value.remove(each)
                elif isinstance(each, dict) and each.get(INTENT_TAG) == self._intent.id:
                    del each[INTENT_TAG]  # EKS gives tags as a map.
                    if not self._is_unwanted(node, request):
                        each[_AS_READ] = self._intent.id
                elif isinstance(each, dict):
                    self._hide(each, {})

    def _is_ours(self, tag: object) -> bool:
        pair = (tag.get("Key"), tag.get("Value")) if isinstance(tag, dict) else None
        return pair == (INTENT_TAG, self._intent.id)

    def _is_unwanted(self, *holders: Params) -> bool:
        """A launch's volumes and interfaces are known by the instance that they are attached to."""
        names = [
            value
            for holder in holders
            for key, value in holder.items()
            if isinstance(value, str) or key.startswith("Attachment")
        ]
        return self._purges or not self._unasked().isdisjoint(_strings(names))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list, tuple)):
        for each in value.items() if isinstance(value, dict) else value:
            yield from _strings(each)


def _renamed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _renamed(each) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [_renamed(each) for each in value]
    return _NOTHING if value is _AS_READ else value
