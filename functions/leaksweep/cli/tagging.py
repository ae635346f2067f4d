"""Puts an intent's tag on adopted instances and groups."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from leaksweep.cloud.calls import Clients, chunks, explain, is_missing
from leaksweep.domain.basics.kinds import GROUP, INSTANCE, kind_of

_BATCH = 200

Taken = Mapping[str, Any]
Pairs = list[dict[str, str]]


def tag(clients: Clients, resources: Sequence[Taken], tags: Mapping[str, str]) -> dict[str, str]:
    """Tag as many resources as possible. Return the error of each one that failed, by its id.

    A tagged group is deleted with all of its instances, so no group is tagged before they all are.
    """
    pairs = [{"Key": key, "Value": value} for key, value in tags.items()]
    instances = [each for each in resources if kind_of(each["id"]) is INSTANCE]
    groups = [each for each in resources if kind_of(each["id"]) is not INSTANCE]
    if errors := _in_ec2(clients, instances, pairs):
        return errors | {each["id"]: "its instances come first" for each in groups}
    scaling = [each for each in groups if kind_of(each["id"]) is GROUP]
    fleets = [each for each in groups if kind_of(each["id"]) is not GROUP]
    return _in_auto_scaling(clients, scaling, pairs) | _in_ec2(clients, fleets, pairs)


def _in_ec2(clients: Clients, resources: Iterable[Taken], pairs: Pairs) -> dict[str, str]:
    by_region = defaultdict(list)
    for each in resources:
        by_region[each["region"]].append(each["id"])
    errors: dict[str, str] = {}

    def attempt(region: str, ids: Sequence[str]) -> None:
        try:
            clients("ec2", region, None).create_tags(Resources=list(ids), Tags=pairs)
        except Exception as error:
            if len(ids) > 1 and is_missing(error):  # One unknown id fails its whole batch.
                for half in chunks(ids, (len(ids) + 1) // 2):
                    attempt(region, half)
            else:
                errors.update(dict.fromkeys(ids, explain(error)))

    for region, ids in by_region.items():
        for batch in chunks(ids, _BATCH):
            attempt(region, batch)
    return errors


def _in_auto_scaling(clients: Clients, groups: Iterable[Taken], pairs: Pairs) -> dict[str, str]:
    """Unlike a fleet, such a group can pass the tag on to the instances that it launches later."""
    errors = {}
    for group in groups:
        on = {"ResourceId": group["name"], "ResourceType": GROUP.name, "PropagateAtLaunch": True}
        try:
            client = clients("autoscaling", group["region"], None)
            client.create_or_update_tags(Tags=[pair | on for pair in pairs])
        except Exception as error:
            errors[group["id"]] = explain(error)
    return errors
