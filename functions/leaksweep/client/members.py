"""Fetches the members of an intent that did not fit in one reply."""

from collections.abc import Callable
from typing import Any

from leaksweep.client import inputs
from leaksweep.domain.observe.resources import DOWN

View = dict[str, Any]


def with_all_members(reply: View, get: Callable[..., View], base: str) -> View:
    """The reply may be one intent, or a page of them."""
    for view in (reply, *reply.get("intents", ())):
        if cursor := view.pop("members_cursor", None):
            view["notes"].pop()  # It says that members are missing.
            path = f"{base}/intents/{inputs.intent_id(view['id'])}"
            while cursor:
                more = get(path, query={"members_cursor": cursor})
                view["instances"] += more["instances"]
                view["resources"] += more["resources"]
                cursor = more.get("members_cursor")
            view["resources"].sort(key=lambda it: (it["state"] in DOWN, -(it["usd_per_hour"] or 0)))
    return reply
