"""Says which members bill, and orders them so that the dearest are named first."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from leaksweep.domain.basics.kinds import INSTANCE, is_arn
from leaksweep.domain.observe.resources import DOWN, LISTED, STOPPED, UNSEEN
from leaksweep.domain.record.intent import Member, Record

# Rough dollars an hour, by a pattern in the id. They only rank what has no price, and are never
# shown. Anything else may bill, and comes after these.
_USUAL = {
    ":sagemaker:.*:cluster/": 30,
    "^i-": 1,
    "^asg/|^fleet-|^sfr-|^sir-|:nodegroup/": 0.95,
    "^cr-|^h-": 0.9,
    ":sagemaker:.*:(endpoint|app|[a-z-]+-job)/|:elasticmapreduce:": 0.7,
    ":rds:.*:(db|cluster):|:fsx:|:elasticache:|:redshift:|:es:|:kafka:": 0.2,
    ":eks:.*:cluster/|^cvpn-endpoint-": 0.1,
    "^vpn-|^tgw-attach-|:ecs:.*:(service|task)/|:notebook-instance/": 0.05,
    "^nat-": 0.045,
    ":loadbalancer/": 0.025,
    "^vpce-": 0.02,
    "^vol-|:elasticfilesystem:": 0.01,
    "^snap-|^ami-": 0.006,
    "^eipalloc-": 0.005,
}
_FREE = (
    *("acl-", "cgw-", "dopt-", "eigw-", "eni-", "igw-", "key-", "lt-", "pcx-", "pg-", "pl-"),
    *("rtb-", "sg-", "subnet-", "vgw-", "vpc-"),
)
# These cost nothing beyond what they launch, unless they have units.
_LAUNCHING = (
    *("auto-scaling-group", "fleet", "spot-fleet", "spot-request"),
    *("eks-node-group", "emr-cluster", "sagemaker-component"),
)


def may_bill(member: Member) -> bool:
    return not member.id.startswith(_FREE) and member.units != {}


def units_of(members: Sequence[Member]) -> dict[str, float]:
    """Add up what they were last seen to bill for. One with no known price counts as KIND/."""
    units: dict[str, float] = defaultdict(float)
    parents = {member.parent for member in members}
    for member in members:
        if member.state in (*DOWN, "stopping", STOPPED) or not may_bill(member):
            continue
        shape, kind = member.shape, member.kind
        if kind.name == "eks-node-group" and member.id in parents:
            continue  # Its nodes have become members, and count by themselves.
        if (shape is None and kind.name not in _LAUNCHING) or (
            kind is INSTANCE and not member.type
        ):
            shape = {f"{kind.name}/": 1}
        for key, number in (shape or {}).items():
            units[key] += number
    return {key: number for key, number in units.items() if number}


def left_billing(record: Record, now: float) -> list[Member]:
    """Return what outlives a closed intent and bills, apart from what somebody chose to keep."""
    left = (m for m in record.survivors(now) if m.standing != "kept" or m.is_stray)
    return [] if record.intent.enrolment else [member for member in left if units_of([member])]


def is_confirmed(member: Member) -> bool:
    """The Tagging API also lists what was deleted, so only its own service shows that it exists."""
    return not (is_arn(member.id) and member.state in (LISTED, UNSEEN))


def dearest_first(members: Iterable[Member]) -> list[Member]:
    return sorted(members, key=lambda member: rank(member, member.usd_per_hour))


def rank(member: Member, usd_per_hour: float | None) -> tuple[bool, bool, float]:
    """Sort by this: what bills, then what may have gone, and last what is free."""
    usd_per_hour = _usual(member) if usd_per_hour is None else usd_per_hour
    return not may_bill(member), not is_confirmed(member), -usd_per_hour


def is_cheap(members: Iterable[Member]) -> bool:
    """Tell whether they are likely to cost less than a dollar a day."""
    return 24 * sum(member.usd_per_hour or _usual(member) for member in members) < 1


def _usual(member: Member) -> float:
    return next((usd for pattern, usd in _USUAL.items() if re.search(pattern, member.id)), 0)
