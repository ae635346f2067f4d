"""Orders resources by how much their kind usually costs, so that the dearest are named first."""

from collections.abc import Iterable

from leaksweep.domain.intent import Member

# By how their ids begin. A kind that is in neither list may bill, and comes between the two.
_DEAREST_FIRST = (
    *("i-", "asg/", "fleet-", "sfr-", "sir-", "cr-", "h-"),
    *("cvpn-endpoint-", "vpn-", "tgw-attach-", "nat-", "vpce-"),
    *("vol-", "snap-", "ami-", "eipalloc-"),
)
_FREE = (
    *("acl-", "cgw-", "dopt-", "eigw-", "eni-", "igw-", "key-", "lt-", "pcx-", "pg-", "pl-"),
    *("rtb-", "sg-", "subnet-", "vgw-", "vpc-"),
)


def may_bill(member: Member) -> bool:
    return not member.id.startswith(_FREE)


def dearest_first(members: Iterable[Member]) -> list[Member]:
    return sorted(members, key=_rank)


def _rank(member: Member) -> tuple[bool, int]:
    ranks = (rank for rank, start in enumerate(_DEAREST_FIRST) if member.id.startswith(start))
    return not may_bill(member), next(ranks, len(_DEAREST_FIRST))
