"""Finds a call's launch templates, and works out what a RunInstances call creates."""

from __future__ import annotations

from .operations import INSTANCE, INTERFACE, SPOT_REQUEST, VOLUME
from .tags import Params


def template_queries(value: object) -> list[Params]:
    """Return the arguments that describe each launch template that a request uses, at any depth."""
    if isinstance(value, (list, tuple)):
        found = (query for each in value for query in template_queries(each))
        return list({repr(query): query for query in found}.values())
    if not isinstance(value, dict):
        return []
    query = {key: value[key] for key in ("LaunchTemplateId", "LaunchTemplateName") if key in value}
    if query:
        return [{**query, "Versions": [value.get("Version") or "$Default"]}]
    return template_queries(list(value.values()))


def types(params: Params, template: Params | None) -> list[str]:
    """Return what to tag, the most important first. `template` is None if it could not be read.

    EC2 refuses a tag for anything that the call does not create. Only the image knows whether there
    is a volume, so that is left for EC2 to refuse.
    """
    settings = {**(template or {}), **{key: value for key, value in params.items() if value}}
    market = settings.get("InstanceMarketOptions")
    # A one-time request launches nothing more, and many roles may not tag it.
    persistent = bool(market and _is_persistent(market))
    new_interface = makes_interface(settings)
    created = {INSTANCE: True, SPOT_REQUEST: persistent, VOLUME: True, INTERFACE: new_interface}
    guess = [SPOT_REQUEST] if template is None and not market else []
    return [each for each, is_created in created.items() if is_created] + guess


def makes_interface(settings: Params) -> bool:
    interfaces = settings.get("NetworkInterfaces") or [{}]
    return any(not each.get("NetworkInterfaceId") for each in interfaces)


def _is_persistent(market: Params) -> bool:
    spot = market.get("SpotOptions", {})
    comes_back = spot.get("InstanceInterruptionBehavior") in ("stop", "hibernate")
    return bool(spot.get("SpotInstanceType", comes_back and "persistent") == "persistent")
