"""Works out what a RunInstances call creates, since EC2 refuses a tag for anything else."""

from __future__ import annotations

from .operations import INSTANCE, INTERFACE, SPOT_REQUEST, VOLUME
from .tags import Params


def template_query(params: Params) -> Params | None:
    """Return the arguments that describe the call's launch template, if the answer matters."""
    template = params.get("LaunchTemplate")
    if not template or (params.get("InstanceMarketOptions") and params.get("NetworkInterfaces")):
        return None
    query = {key: value for key, value in template.items() if key != "Version"}
    return {**query, "Versions": [template.get("Version") or "$Default"]}


def types(params: Params, template: Params | None) -> list[str]:
    """Return what to tag, the most important first. `template` is None if it could not be read.

    Only the image knows whether there is a volume, so that is left for EC2 to refuse.
    """
    settings = {**(template or {}), **{key: value for key, value in params.items() if value}}
    market = settings.get("InstanceMarketOptions")
    # A one-time request launches nothing more, and many roles may not tag it.
    persistent = _is_persistent(market) if market else template is None
    interfaces = settings.get("NetworkInterfaces") or [{}]
    new_interface = any(not each.get("NetworkInterfaceId") for each in interfaces)
    created = {INSTANCE: True, SPOT_REQUEST: persistent, VOLUME: True, INTERFACE: new_interface}
    return [each for each, is_created in created.items() if is_created]


def _is_persistent(market: Params) -> bool:
    spot = market.get("SpotOptions", {})
    comes_back = spot.get("InstanceInterruptionBehavior") in ("stop", "hibernate")
    return bool(spot.get("SpotInstanceType", comes_back and "persistent") == "persistent")
