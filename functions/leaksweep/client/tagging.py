"""Adds the intent's tag to each kind of AWS request that creates a member."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from leaksweep.domain.names import INTENT_TAG

Params = dict[str, Any]

# Images and snapshots are left out on purpose: they are a job's results, not its cluster.
_ONE_TYPE = {
    "AllocateAddress": "elastic-ip",
    "CreateCapacityReservation": "capacity-reservation",
    "CreateKeyPair": "key-pair",
    "CreateLaunchTemplate": "launch-template",
    "CreateNetworkInterface": "network-interface",
    "CreatePlacementGroup": "placement-group",
    "CreateSecurityGroup": "security-group",
    "CreateVolume": "volume",
    "ImportKeyPair": "key-pair",
    "RequestSpotInstances": "spot-instances-request",
}
OPERATIONS = (
    *(f"ec2.{name}" for name in (*_ONE_TYPE, "RunInstances", "CreateFleet", "RequestSpotFleet")),
    "auto-scaling.CreateAutoScalingGroup",
)


def launched_types(spot: bool = False, new_interface: bool = True) -> list[str]:
    types = ["instance", "volume"]
    if new_interface:
        types.append("network-interface")
    if spot:
        types.append("spot-instances-request")
    return types


def merged(
    specifications: Sequence[Params] | None, types: Iterable[str], tags: Mapping[str, str]
) -> list[Params]:
    """Return a copy of `TagSpecifications` in which each of `types` also has `tags`."""
    result = [dict(each) for each in specifications or ()]
    for wanted in types:
        entry = next((each for each in result if each.get("ResourceType") == wanted), None)
        if entry is None:
            result.append(entry := {"ResourceType": wanted})
        entry["Tags"] = _with(entry.get("Tags"), tags)
    return result


def additions(operation: str, params: Params, tags: Mapping[str, str]) -> Params:
    """Return the parameters to replace so that the request is tagged. `params` is unchanged."""
    if operation == "CreateAutoScalingGroup":
        return {"Tags": _with(params.get("Tags"), tags, PropagateAtLaunch=True)}
    if operation == "RequestSpotFleet":
        config = params.get("SpotFleetRequestConfig", {})
        config = _tagged(config, ["spot-fleet-request"], tags)
        if launches := config.get("LaunchSpecifications"):
            config["LaunchSpecifications"] = [_tagged(one, ["instance"], tags) for one in launches]
        return {"SpotFleetRequestConfig": config}
    return _tagged(params, _types(operation, params), tags)


def intents_named(value: object) -> set[str]:
    """Return the intent ids that a request's tags already name, at any depth."""
    if isinstance(value, Mapping):
        if value.get("Key") == INTENT_TAG:
            return {value["Value"]} if value.get("Value") else set()
        value = list(value.values())
    if isinstance(value, list | tuple):
        return {found for each in value for found in intents_named(each)}
    return set()


def _types(operation: str, params: Params) -> list[str]:
    if operation == "CreateFleet":
        # Only an instant fleet can tag its instances. In any other fleet, the instances are
        # members because the fleet is.
        return ["fleet", "instance"] if params.get("Type") == "instant" else ["fleet"]
    if operation != "RunInstances":
        return [_ONE_TYPE[operation]]
    interfaces = params.get("NetworkInterfaces") or [{}]
    return launched_types(
        spot=params.get("InstanceMarketOptions", {}).get("MarketType") == "spot",
        new_interface=any("NetworkInterfaceId" not in each for each in interfaces),
    )


def _tagged(params: Params, types: Iterable[str], tags: Mapping[str, str]) -> Params:
    return {**params, "TagSpecifications": merged(params.get("TagSpecifications"), types, tags)}


def _with(theirs: Sequence[Params] | None, ours: Mapping[str, str], **more: Any) -> list[Params]:
    kept = [tag for tag in theirs or () if tag.get("Key") not in ours]
    return [*kept, *({"Key": key, "Value": value, **more} for key, value in ours.items())]
