"""How long a SkyPilot cluster lives. None means until it is taken down."""

from typing import Any

from leaksweep.client import inputs

LABEL = "leaksweep-ttl"
# They hold the state of every managed job and service, even while stopped.
_CONTROLLERS = ("sky-jobs-controller-", "sky-serve-controller-")


def parse(value: object) -> str | None:
    if value is None or str(value).strip().lower() == "forever":
        return None
    return inputs.duration(str(value), "ttl")


def of(cluster_name: str, node_config: dict[str, Any], default: str | None) -> str | None:
    """SkyPilot has turned the task's labels into tags by now."""
    if cluster_name.startswith(_CONTROLLERS):
        return None
    for specification in node_config.get("TagSpecifications") or ():
        for tag in specification["Tags"]:
            if tag["Key"] == LABEL:
                return parse(tag["Value"])
    return default
