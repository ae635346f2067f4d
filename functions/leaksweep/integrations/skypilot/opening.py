"""Chooses the intent for a SkyPilot launch: a new one, the cluster's own, or none."""

from typing import Literal

from leaksweep.client.api import Api, View
from leaksweep.client.errors import Refused
from leaksweep.domain.observe.resources import DOWN
from leaksweep.integrations.skypilot.fence import Fence, note_ended


def choose(
    api: Api, screen: Fence, current: View | None, region: str, tags: set[str]
) -> Literal["open", "join", "leave", "taken"]:
    """Decide whether to open a new intent, join the current one, or leave the cluster alone.

    `current` is the intent that has the cluster's name, if any. `tags` holds the value of the
    intent tag on each of the cluster's instances, with "" for an untagged one.

    A cluster that was made without leaksweep is left alone, since a new intent would cover only the
    instances that this launch adds. For a busy or blocked name the answer is "taken", and
    `Api.open` will refuse it with its usual message.
    """
    if current is None or current["gate"] == "open":
        if current:
            note_ended(current["id"])
        return "open" if all(screen.has_ended(tag) for tag in tags) else "leave"
    if current["state"] != "up":
        return "taken"
    if not tags and _retire(api, current):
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
    """End the intent if all its instances were seen to terminate, and tell whether it ended.

    SkyPilot's autodown runs on the instance, so it leaves the intent live. A new cluster that
    joined that intent would inherit the rest of its ttl. An empty answer from EC2 is not proof,
    since EC2 can be slow to list instances.
    """
    view = api.status(intent["id"], refresh=True)
    nodes = view["instances"]
    if view["unreadable"] or view["locked_by"] or not nodes:
        return False
    if any(node["state"] not in DOWN for node in nodes):
        return False
    reason = "its nodes are gone, and SkyPilot is launching a new cluster of this name"
    return api.down(intent["id"], reason=reason, unless_held=True)["gate"] is not None
