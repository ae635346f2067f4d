"""Chooses the intent for a SkyPilot launch: a new one, the cluster's own, or none."""

from typing import Literal

from leaksweep.client.api import Api, View
from leaksweep.client.errors import Refused
from leaksweep.domain.resources import DOWN
from leaksweep.integrations.skypilot.fence import Fence, note_ended


def choose(
    api: Api, screen: Fence, current: View | None, region: str, tags: set[str]
) -> Literal["open", "join", "leave"]:
    """`current` is the name's intent. `tags` are our tag's values on its nodes, "" for none.

    A cluster that was made without leaksweep is left alone, since a new intent would cover only
    the nodes that this launch adds. A busy or blocked name is left for `open` to refuse.
    """
    if current is None or current["gate"] == "open":
        if current:
            note_ended(current["id"])
        return "open" if all(screen.has_ended(tag) for tag in tags) else "leave"
    if current["state"] != "up" or (not tags and _retire(api, current)):
        return "open"
    if region not in current["regions"]:
        raise Refused(
            f"{current['name']} is already up in {', '.join(current['regions'])}: "
            f"`leaksweep down {current['id']}` tears it down and frees the name",
            "exists",
            current["id"],
        )
    return "join"


def _retire(api: Api, intent: View) -> bool:
    """End an intent whose nodes were all seen to go, as after autodown, which runs on the node.

    A new cluster that joined it would inherit what is left of its ttl. An empty answer from EC2
    is not enough, since that may be lag.
    """
    view = api.status(intent["id"], refresh=True)
    nodes = view["instances"]
    if view["unreadable"] or view["locked_by"] or not nodes:
        return False
    if any(node["state"] not in DOWN for node in nodes):
        return False
    reason = "its nodes are gone, and SkyPilot is launching a new cluster of this name"
    return api.down(intent["id"], reason=reason, unless_held=True)["gate"] is not None
