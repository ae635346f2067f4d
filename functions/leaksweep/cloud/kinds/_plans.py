"""What groups, fleets and spot requests would launch with, even while they have no instance.

EC2 deletes a key pair, say, that only such a plan names. The next launch then fails.
"""

from collections.abc import Iterator
from typing import NamedTuple

from botocore.exceptions import ClientError

from leaksweep.cloud.calls import Json, Read, chunks, filters, is_missing, naming
from leaksweep.cloud.kinds import auto_scaling_group, fleets
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import Resource

_VERSIONS = Read("ec2", "DescribeLaunchTemplateVersions")
_CONFIGURATIONS = Read("autoscaling", "DescribeLaunchConfigurations")
OWN_READS = (auto_scaling_group.DESCRIBE, fleets.FLEETS, fleets.SPOT_FLEETS, fleets.SPOT_REQUESTS)
READS = (*OWN_READS, _VERSIONS, _CONFIGURATIONS)

_LAUNCHING = ("submitted", "active", "modifying")
_ALIASES = ("$Default", "$Latest")
_ASKED_SINGLY = 10  # Past this many versions, every template of the region is read in bulk.
# The fields under which AWS names each kind, by id or by name.
_FIELDS = {
    "CapacityReservationId": "capacity-reservation",
    "CapacityReservationIds": "capacity-reservation",
    "Groups": "security-group",
    "SecurityGroupIds": "security-group",
    "SecurityGroups": "security-group",
    "KeyName": "key-pair",
    "LaunchTemplateId": "launch-template",
    "LaunchTemplateName": "launch-template",
    "NetworkInterfaceId": "network-interface",
    "Placement": "placement-group",
    "PlacementGroup": "placement-group",
}

Users = dict[tuple[str, str], str]  # (kind, id or name) -> a group, fleet or request that names it


class _Version(NamedTuple):
    template: str  # Its id or, failing that, its name.
    by_id: bool
    version: str


def direct_user(region: Region, found: Resource) -> str | None:
    """Name a group, fleet or request that names the resource itself."""
    return _look_up(region.recent(_direct_users), found)


def user(region: Region, found: Resource) -> str | None:
    """Do as `direct_user` does, and look inside launch templates and configurations too."""
    return direct_user(region, found) or _look_up(region.recent(_indirect_users), found)


def _look_up(users: Users, found: Resource) -> str | None:
    return users.get((found.kind.name, found.id)) or users.get((found.kind.name, found.name))


def _plans(region: Region) -> dict[str, Json]:
    """Return whatever may still launch. One that is being deleted launches nothing."""
    plans = {}
    for item in auto_scaling_group.staying(region):
        plans[item["AutoScalingGroupName"]] = {**item, "Instances": [], "Tags": []}
    for item in region.items(fleets.FLEETS, "Fleets"):
        if item["FleetState"] in _LAUNCHING and item.get("Type") != "instant":
            plans[item["FleetId"]] = item
    for item in region.items(fleets.SPOT_FLEETS, "SpotFleetRequestConfigs"):
        if item["SpotFleetRequestState"] in _LAUNCHING:
            plans[item["SpotFleetRequestId"]] = item
    return plans | {item["SpotInstanceRequestId"]: item for item in _spot_requests(region)}


def _spot_requests(region: Region) -> Iterator[Json]:
    wanted = filters({"state": fleets.ACTIVE_REQUESTS})
    for item in region.items(fleets.SPOT_REQUESTS, "SpotInstanceRequests", Filters=wanted):
        if item["State"] == "open" or item.get("Type") == "persistent":
            yield item


def _direct_users(region: Region) -> Users:
    return {named: owner for owner, plan in region.recent(_plans).items() for named in _named(plan)}


def _indirect_users(region: Region) -> Users:
    versions, configurations = {}, {}
    for owner, plan in region.recent(_plans).items():
        versions.update(dict.fromkeys(_versions_in(plan), owner))
        if name := plan.get("LaunchConfigurationName"):
            configurations[name] = owner
    contents = [(versions[each], data) for each, data in _read_versions(region, list(versions))]
    with naming(_CONFIGURATIONS):
        for names in chunks(list(configurations), 50):
            key = "LaunchConfigurations"
            items = region.items(_CONFIGURATIONS, key, LaunchConfigurationNames=names)
            contents += [(configurations[item["LaunchConfigurationName"]], item) for item in items]
    return {named: owner for owner, content in contents for named in _named(content)}


def _read_versions(region: Region, wanted: list[_Version]) -> Iterator[tuple[_Version, Json]]:
    with naming(_VERSIONS):
        known = dict(_usual_versions(region)) if len(wanted) > _ASKED_SINGLY else {}
        for each in wanted:
            items = [known[each]] if each in known else _one_version(region, each)
            yield from ((each, item.get("LaunchTemplateData", {})) for item in items)


def _usual_versions(region: Region) -> Iterator[tuple[_Version, Json]]:
    """Yield each template's default and latest version, in every way that a plan may name it."""
    for alias in _ALIASES:
        items = region.items(_VERSIONS, "LaunchTemplateVersions", Versions=[alias], MaxResults=200)
        for item in items:
            for version in (alias, str(item["VersionNumber"])):
                yield _Version(item["LaunchTemplateId"], True, version), item
                yield _Version(item["LaunchTemplateName"], False, version), item


def _one_version(region: Region, wanted: _Version) -> list[Json]:
    template = {"LaunchTemplateId" if wanted.by_id else "LaunchTemplateName": wanted.template}
    try:
        key = "LaunchTemplateVersions"
        return list(region.items(_VERSIONS, key, Versions=[wanted.version], **template))
    except ClientError as error:
        if is_missing(error):
            return []  # The plan cannot launch from it in any case.
        raise


def _versions_in(plan: Json) -> Iterator[_Version]:
    for part in _structures(plan):
        if template := part.get("LaunchTemplateId") or part.get("LaunchTemplateName"):
            by_id = bool(part.get("LaunchTemplateId"))
            yield _Version(template, by_id, part.get("Version") or "$Default")


def _named(plan: Json) -> Iterator[tuple[str, str]]:
    for part in _structures(plan):
        for field in part.keys() & _FIELDS.keys():
            for each in part[field] if isinstance(part[field], list) else [part[field]]:
                is_group = isinstance(each, dict)
                if name := (each.get("GroupId") or each.get("GroupName")) if is_group else each:
                    yield _FIELDS[field], name


def _structures(value: object) -> Iterator[Json]:
    """Yield every structure at any depth, since each API nests the same fields differently."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from _structures(each)
