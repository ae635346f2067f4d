"""Orders resources by what they cost, so that the dearest are named first."""

import re
from collections.abc import Iterable

from leaksweep.domain.intent import Member
from leaksweep.domain.kinds import is_arn
from leaksweep.domain.resources import LISTED, UNSEEN

# Rough dollars an hour, by a pattern in the id. They only rank what has no price, and are never
# shown. Anything else may bill, and comes after these.
_USUAL = {
    ":sagemaker:.*:cluster/": 30,
    "^i-": 1,
    "^asg/|^fleet-|^sfr-|^sir-|:nodegroup/": 0.95,
    "^cr-|^h-": 0.9,
    ":sagemaker:.*:(endpoint|training-job)/|:elasticmapreduce:": 0.7,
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


def may_bill(member: Member) -> bool:
    return not member.id.startswith(_FREE) and member.units != {}


def is_confirmed(member: Member) -> bool:
    """The Tagging API also lists what was deleted, so only its own service shows that it exists."""
    return not (is_arn(member.id) and member.state in (LISTED, UNSEEN))


def dearest_first(members: Iterable[Member]) -> list[Member]:
    return sorted(members, key=lambda member: rank(member, member.usd_per_hour))


def rank(member: Member, usd_per_hour: float | None) -> tuple[bool, bool, float]:
    """Sort by this: what bills, then what may have gone, and last what is free."""
    if usd_per_hour is None:
        usual = (usd for pattern, usd in _USUAL.items() if re.search(pattern, member.id))
        usd_per_hour = next(usual, 0)
    return not may_bill(member), not is_confirmed(member), -usd_per_hour
