"""Regions that a service control policy (SCP) denies, as Control Tower's region deny does.

`Regions=all` includes them, though the policy stops launchers there too. So one holds nothing up
unless something suggests a member there. It is never called clean: it is named as not looked at.
"""

from collections.abc import Collection, Iterable, Mapping

from leaksweep.domain.observe.observations import Listing, Place
from leaksweep.domain.record.index_entry import Summary, region_code
from leaksweep.domain.record.intent import Record

SCP = "service control policy"


def is_denial(error: str) -> bool:
    """Tell whether EC2 itself said that an SCP denies the read. Any other failure is unknown."""
    return error.startswith("UnauthorizedOperation") and SCP in error


def harmless(
    errors: Mapping[Place, str], regions: Collection[str], suspected: Collection[str]
) -> dict[str, str]:
    """Return the denied regions that do not count, with their errors."""
    failed = {region: errors[Place(region)] for region in regions if Place(region) in errors}
    if len(failed) == len(regions):
        return {}  # A policy that leaves us no region is not about regions.
    return {r: why for r, why in failed.items() if is_denial(why) and r not in suspected}


def of_intent(record: Record) -> set[str]:
    """Return the regions that its launcher named, or that ever showed anything of it."""
    intent = record.intent
    named = intent.regions if intent.named is None else intent.named
    return {*named, *(member.region for member in record.members.values())}


def named_by(summaries: Iterable[Summary], regions: Iterable[str]) -> set[str]:
    named = {each.regions for each in summaries if not each.only_waits_for_expiry}
    codes = {code for each in named for code in each.split()}
    return {region for region in regions if region_code(region) in codes}


def still_held(held: Iterable[str], listing: Listing) -> list[str]:
    """Return the regions that showed our tag, and were not since read in full and found empty."""
    shown = {region for found in listing.tagged.values() for region in found.values()}
    shown.update(each.region for each in listing.asking.values())
    read = set(listing.regions if listing.services else ()) - {p.region for p in listing.errors}
    return sorted(set(held) - read | shown)
