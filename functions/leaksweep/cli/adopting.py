"""What `adopt` does with the caller's own credentials: finds instances by name, and tags them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from leaksweep import Client
from leaksweep.cli import aws
from leaksweep.client import inputs
from leaksweep.client.errors import Incomplete, InvalidInput
from leaksweep.cloud import clock
from leaksweep.cloud.calls import Clients, chunks, explain, is_missing
from leaksweep.domain.basics.kinds import GROUP, INSTANCE, kind_of
from leaksweep.domain.basics.names import parse_regions
from leaksweep.scan import lookup, naming
from leaksweep.scan.reading import Reader
from leaksweep.scan.report import enabled_regions

_BATCH = 200

Taken = Mapping[str, Any]
Pairs = list[dict[str, str]]


class Named(NamedTuple):
    name: str
    instances: list[str]
    regions: list[str]
    intents: list[str]  # The intents whose tags they have.
    untagged: list[str]
    distinct: str  # A name that no namesake has.


def clients_in(
    client: Client, account: str | None, tag_profile: str | None, verb: str
) -> tuple[Clients, str]:
    """Return clients for the instances' own account, and their default region."""
    if account and not tag_profile and account != client.info()["account"]:
        raise InvalidInput(
            f"your credentials cannot {verb} instances of account {account}: "
            "name a profile that can with --tag-profile"
        )
    return aws.clients((Client(profile=tag_profile) if tag_profile else client).session)


def find(
    client: Client, name: str, given: Sequence[str], account: str | None, profile: str | None
) -> Named:
    """Find the cluster that `leaksweep scan` shows under `name`, in the `given` regions.

    Without --region it looks wherever a scan does, since the user may mean a namesake that the
    stack does not watch. Such a region may be unreadable, though: nothing there can be adopted.
    """
    clients, home = clients_in(client, inputs.account(account), profile, "list")
    watched = client.info()["settings"]["regions"]
    regions, optional = list(parse_regions(given)), set[str]()
    if given and not regions:
        raise InvalidInput("--region is empty: give a region, or leave it out")
    if not regions:
        regions = enabled_regions(clients, home)
        if watched != "all":
            optional = set(regions).difference(parse_regions([watched]) or [home])
    reader, everywhere = Reader(clients, clock.SystemClock()), watched == "all" and not given
    try:
        cluster, valid = lookup.find(reader, name, regions, optional, everywhere)
    except lookup.Unread as error:
        raise Incomplete(str(error), error.code) from error
    ids = [node.id for node in cluster.nodes]
    untagged = [node.id for node in cluster.nodes if node.tag is None]
    return Named(valid, ids, [cluster.region], cluster.intents, untagged, naming.distinct(cluster))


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
