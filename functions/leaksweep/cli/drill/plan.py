"""Chooses where a drill's instance goes, and what it is. Nothing here changes anything."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from leaksweep.client.errors import InvalidInput, LeaksweepError
from leaksweep.cloud.calls import Json, every, explain, filters
from leaksweep.domain.basics.names import parse_regions
from leaksweep.domain.basics.text import quoted, some

# With their processors, cheapest first. An account on the free plan may launch no nano.
TYPES = {
    "t4g.nano": "arm64",
    "t3.nano": "x86_64",
    "t4g.micro": "arm64",
    "t3.micro": "x86_64",
    "t2.micro": "x86_64",
}
_IMAGE = "al2023-ami-minimal-2023.*"


@dataclass(frozen=True)
class Plan:
    region: str
    subnet: str
    images: Mapping[str, str]  # By instance type, in the order in which to try them.


def parse_subnet(text: str) -> str:
    if not re.fullmatch(r"subnet-[0-9a-f]{8,17}", subnet := text.strip().lower()):
        raise InvalidInput(f"{quoted(text)} is not a subnet id, such as subnet-0123456789abcdef0")
    return subnet


def parse_region(text: str) -> str:
    if len(regions := parse_regions([text])) != 1:
        raise InvalidInput(f"--region {quoted(text)} must be one region, such as us-east-1")
    return regions[0]


def choose_region(asked: str | None, home: str, setting: str) -> str:
    """`setting` is the stack's Regions. If that names none, `open` checks the choice."""
    watched = () if setting == "all" else parse_regions([setting])
    if asked and watched and asked not in watched:
        raise InvalidInput(f"the stack does not watch {asked}: choose from {some(watched, 20)}")
    return asked or (home if home in watched or not watched else watched[0])


def make(ec2: Any, region: str, subnet: str | None) -> Plan:
    try:
        subnets = _subnets(ec2, region, subnet)
        offered = _offered(ec2)
        # Take the zone that has the most types to fall back on.
        best = max(subnets, key=lambda each: len(offered.get(each["AvailabilityZone"], ())))
        types = [name for name in TYPES if name in offered.get(best["AvailabilityZone"], ())]
        images = _images(ec2)
    except (BotoCoreError, ClientError) as error:
        raise LeaksweepError(
            f"cannot plan the drill in {region} ({explain(error)}). Your credentials need "
            "ec2:DescribeSubnets, ec2:DescribeInstanceTypeOfferings and ec2:DescribeImages",
            "ec2",
        ) from error
    if not types:
        raise InvalidInput(
            f"{best['AvailabilityZone']} offers none of {', '.join(TYPES)}: "
            "give a --subnet in another zone, or another --region"
        )
    usable = {name: images[TYPES[name]] for name in types if TYPES[name] in images}
    if not usable:
        raise LeaksweepError(
            f"EC2 shows no Amazon Linux 2023 image in {region}: if the account restricts images, "
            "allow those of the owner amazon",
            "no_image",
        )
    return Plan(region, best["SubnetId"], usable)


def _subnets(ec2: Any, region: str, wanted: str | None) -> list[Json]:
    asked = {"subnet-id": [wanted]} if wanted else {"default-for-az": ["true"]}
    if found := list(every(ec2, "describe_subnets", "Subnets", Filters=filters({**asked}))):
        return sorted(found, key=lambda each: each["AvailabilityZone"])
    if wanted:
        raise InvalidInput(f"there is no subnet {wanted} in {region}: check it, or give --region")
    others = [each["SubnetId"] for each in every(ec2, "describe_subnets", "Subnets")]
    choice = f"one of {some(others)}" if others else "a subnet that you create there"
    raise InvalidInput(
        f"{region} has no default VPC with a subnet: give --subnet with {choice}. "
        "It needs no route to the internet"
    )


def _offered(ec2: Any) -> dict[str, set[str]]:
    """Return the types of each zone."""
    zones: dict[str, set[str]] = {}
    for each in every(
        ec2,
        "describe_instance_type_offerings",
        "InstanceTypeOfferings",
        LocationType="availability-zone",
        Filters=filters({"instance-type": list(TYPES)}),
    ):
        zones.setdefault(each["Location"], set()).add(each["InstanceType"])
    return zones


def _images(ec2: Any) -> dict[str, str]:
    """Return Amazon's newest image for each processor."""
    wanted = [{"Name": "name", "Values": [_IMAGE]}, {"Name": "state", "Values": ["available"]}]
    found = every(ec2, "describe_images", "Images", Owners=["amazon"], Filters=wanted)
    by_age = sorted(found, key=lambda each: each.get("CreationDate", ""))
    return {each["Architecture"]: each["ImageId"] for each in by_age}
