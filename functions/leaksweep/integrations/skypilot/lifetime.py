"""Chooses the lifetime of a SkyPilot cluster from its label, the parameters and `max_ttl`."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any

from leaksweep.client import inputs
from leaksweep.client.api import View
from leaksweep.client.errors import Refused
from leaksweep.domain.basics.options import format_or_forever, parse_or_forever

LABEL = "leaksweep-ttl"
# Controllers never expire: even while stopped, they hold the state of managed jobs and services.
_CONTROLLERS = ("sky-jobs-controller-", "sky-serve-controller-")


@dataclass(frozen=True)
class Lifetime:
    """`ttl` is in seconds. It is infinite for `forever`, and None if nobody chose one."""

    ttl: float | None = None
    on_expiry: str | None = None
    keep_stopped: str | None = None
    idle: str | None = None
    keep_disks: str | None = None

    def arguments(self) -> dict[str, Any]:
        """Return it as `Api.open` takes it."""
        forever = self.ttl == math.inf
        ttl = None if self.ttl is None or forever else format_or_forever(self.ttl)
        return asdict(self) | {"ttl": ttl, "forever": forever}


def parse(
    ttl: object, on_expiry: Any, keep_stopped: Any, idle: Any, keep_disks: Any = None
) -> Lifetime:
    """Read the plugin's parameters. YAML has turned a bare `off` into False."""
    idle = None if idle is False else idle
    given = {"on_expiry": on_expiry, "keep_stopped": keep_stopped, "idle": idle}
    given["keep_disks"] = "off" if keep_disks is False else keep_disks
    chosen = inputs.in_json(given, given.keys(), "terminate")
    return Lifetime(None if ttl is None else _seconds(ttl), **chosen)


def is_controller(cluster_name: str) -> bool:
    return cluster_name.startswith(_CONTROLLERS)


def of(cluster_name: str, node_config: dict[str, Any], default: Lifetime) -> Lifetime:
    """Return what was asked for. SkyPilot has already turned the task's ttl label into a tag."""
    if is_controller(cluster_name):
        return Lifetime()
    for specification in node_config.get("TagSpecifications") or ():
        for tag in specification["Tags"]:
            if tag["Key"] == LABEL:
                return replace(default, ttl=_seconds(tag["Value"]))
    return default


def for_new_cluster(limit: float, name: str, asked: Lifetime) -> Lifetime:
    """Default to the stack's `max_ttl`, or raise if someone chose a longer ttl.

    Nobody chose the limit as a ttl, so its end only stops the cluster.
    """
    if asked.ttl is None:
        return replace(asked, ttl=limit, on_expiry="stop" if limit < math.inf else asked.on_expiry)
    if asked.ttl <= limit:
        return asked
    most = format_or_forever(limit)
    raise Refused(
        f"{name} asks for a ttl of {format_or_forever(asked.ttl)}, and the stack's MaxTtl is "
        f"{most}. Set the label {LABEL}, or the plugin's ttl, to at most that, or leave both out",
        "max_ttl",
    )


def defaulted(opened: View, limit: float) -> str:
    """Tell the user of a ttl that they did not choose."""
    most, span = format_or_forever(limit), opened["keep_stopped"]
    then = "until it is taken down" if span == "forever" else f"for {span}, and then terminated"
    return (
        f"{opened['name']} gets the stack's MaxTtl of {most} as its ttl. After "
        f"{opened['expires_at']} it is stopped, which erases its local disks. It is kept stopped "
        f"{then}. For more time, run `leaksweep extend {opened['id']} {most}` before it expires"
    )


@inputs.checking()
def _seconds(value: object) -> float:
    return parse_or_forever(str(value), "ttl")
