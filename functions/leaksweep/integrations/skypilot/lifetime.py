"""Chooses the ttl of a SkyPilot cluster. None means that it lives until it is taken down."""

from typing import Any

from leaksweep.client import inputs

LABEL = "leaksweep-ttl"
# Controllers never expire: even while stopped, they hold the state of managed jobs and services.
_CONTROLLERS = ("sky-jobs-controller-", "sky-serve-controller-")


def parse(value: object) -> str | None:
    if value is None or str(value).strip().lower() == "forever":
        return None
    return inputs.duration(str(value), "ttl")


def of(cluster_name: str, node_config: dict[str, Any], default: str | None) -> str | None:
    """Return the cluster's ttl. SkyPilot has already turned the task's ttl label into a tag."""
    if cluster_name.startswith(_CONTROLLERS):
        return None
    for specification in node_config.get("TagSpecifications") or ():
        for tag in specification["Tags"]:
            if tag["Key"] == LABEL:
                return parse(tag["Value"])
    return default
