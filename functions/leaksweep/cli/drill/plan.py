"""Plans a drill: its instance, its time limits and its cost. Nothing here changes anything."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from leaksweep.client.errors import InvalidInput, LeaksweepError
from leaksweep.cloud.calls import Json, every, explain, filters
from leaksweep.domain.basics.durations import HOUR, MINUTE, format_duration, parse_duration
from leaksweep.domain.basics.names import parse_regions
from leaksweep.domain.basics.settings import MAX_GAP_PERIODS
from leaksweep.domain.basics.text import quoted, some
from leaksweep.domain.observe.prices import PriceCache

# With their processors, cheapest first. An account on the free plan may launch no nano.
TYPES = {
    "t4g.nano": "arm64",
    "t3.nano": "x86_64",
    "t4g.micro": "arm64",
    "t3.micro": "x86_64",
    "t2.micro": "x86_64",
}
_IMAGE = "al2023-ami-minimal-2023.*"
KEEP_DISKS = "1h"  # The stack then deletes a snapshot that the drill could not.

_SLACK = 30  # Seconds for EC2 to show a change, and for a function to start.
_SHUTDOWN = 10 * MINUTE  # For EC2 to take an instance from shutting-down to terminated.
_SNAPSHOT = 30 * MINUTE  # For the first snapshot of a small disk.
_MERGING = MINUTE  # An alert that is not urgent may be held back, to share a message with others.
_FOR_CLEANING_UP = 15 * MINUTE


@dataclass(frozen=True)
class Plan:
    region: str
    subnet: str
    images: Mapping[str, str]  # By instance type, in the order in which to try them.


@dataclass(frozen=True)
class Timing:
    """How many seconds each step may take, going by the stack's settings."""

    limits: Mapping[str, float]  # By step, counted from the end of the step before.
    poll: float
    usual: float

    @classmethod
    def of(cls, settings: Mapping[str, str]) -> "Timing":
        period, grace, recheck, backoff = (
            parse_duration(settings[name]) for name in ("period", "grace", "recheck", "backoff")
        )
        # The longest healthy gap between two sweeps, and then the sweep itself.
        sweep = MAX_GAP_PERIODS * period + period + _SLACK
        retries = backoff * (2 ** (int(settings["attempts"]) - 1) - 1)
        limits = {
            "seen": sweep,
            "warned": sweep,
            "ended": grace + sweep,
            "terminated": retries + sweep,
            "confirmed": _SHUTDOWN + recheck + sweep,
            "alerted": _MERGING + sweep,
        }
        usual = grace + 3 * period
        if settings.get("keep_disks", "off") != "off":  # An earlier release has no such setting.
            limits["stopped"] = retries + sweep + _SHUTDOWN
            limits["saved"] = recheck + retries + sweep + _SNAPSHOT
            limits["terminated"] += max(recheck, _SNAPSHOT / 10)  # The worker's pause by then.
            usual += 3 * recheck
        return cls(limits, poll=min(10, period / 2), usual=usual)

    @property
    def keeps_disks(self) -> bool:
        return "saved" in self.limits

    @property
    def last_resort(self) -> float:
        """When the instance shuts itself down. No drill that is still running lasts this long."""
        return sum(self.limits.values()) + _FOR_CLEANING_UP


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


def briefing(plan: Plan, timing: Timing, prices: PriceCache, mode: str) -> list[str]:
    """Return what a drill says before it launches anything."""
    first, *others = plan.images
    instead = f" If EC2 refuses that type, it tries {', '.join(others)}." if others else ""
    lifetime = math.ceil(timing.last_resort / MINUTE) * MINUTE
    lines = [
        f"The drill launches one {first} with no public address in {plan.subnet} "
        f"({plan.region}), with your credentials, and leaks it.{instead}",
        f"It takes about {format_duration(timing.usual)}. {_cost(plan, prices, lifetime)}",
        "The stack's subscribers get its alerts, about a cluster whose name starts with drill-.",
        f"If this command is killed, the instance shuts itself down after "
        f"{format_duration(lifetime)}.",
    ]
    if mode == "report":
        lines.append("The stack is in report mode, so the drill cannot check the teardown itself.")
    elif timing.keeps_disks:
        lines.append("The stack takes a snapshot of its disk, which the drill then deletes.")
    else:
        lines.append("The stack's KeepDisks is off, so the drill checks no snapshot.")
    return lines


def _cost(plan: Plan, prices: PriceCache, lifetime: float) -> str:
    hourly = [prices.hourly({f"{plan.region}/{name}": 1}) for name in plan.images]
    known = [usd for usd in hourly if usd is not None]
    if len(known) < len(hourly):
        return (
            "The exact price could not be read. These types cost about 1 or 2 cents an hour at "
            "most, plus a small disk."
        )
    most = math.ceil(100 * max(known) * lifetime / HOUR) / 100
    return (
        f"It costs at most ${max(known):.4f} an hour ({prices.basis}), and so at most "
        f"${most:.2f} in all, plus a small disk."
    )
