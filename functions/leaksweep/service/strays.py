"""Checks that the strays which other services list exist, before anybody is told of them."""

from collections import defaultdict

from leaksweep.cloud.accounts import Access
from leaksweep.cloud.calls import explain
from leaksweep.cloud.kinds import describer_of
from leaksweep.domain.kinds import BY_NAME, UNKNOWN, is_arn, kind_of
from leaksweep.domain.observations import Place
from leaksweep.domain.resources import DOWN, Resource
from leaksweep.service.context import Services

Strays = dict[str, dict[str, str]]  # A tag value that has no record -> id -> region


def in_ec2(listed: Strays) -> Strays:
    ours = ({i: at for i, at in found.items() if not is_arn(i)} for found in listed.values())
    return {tag: found for tag, found in zip(listed, ours, strict=True) if found}


def elsewhere(
    services: Services, access: Access | None, listed: Strays, deadline: float
) -> tuple[Strays, dict[Place, str]]:
    """Return the strays that their own services confirm, and the checks that failed."""
    wanted = defaultdict(list)
    for resource_id, region in (each for found in listed.values() for each in found.items()):
        if is_arn(resource_id) and (kind := kind_of(resource_id)) is not UNKNOWN:
            wanted[Place(region, kind.name)].append(resource_id)
    if access is None or not wanted:
        return {}, {}

    def describe(place: Place) -> list[Resource]:
        region = access.region(place.region, deadline)
        return list(describer_of(BY_NAME[place.source]).describe(region, wanted[place]))

    results = services.everywhere(describe, list(wanted), deadline)
    confirmed: Strays = defaultdict(dict)
    for each in (each for found in results.values() if isinstance(found, list) for each in found):
        if each.tag and each.id in listed.get(each.tag, ()) and each.state not in DOWN:
            confirmed[each.tag][each.id] = each.region
    return confirmed, {at: explain(e) for at, e in results.items() if isinstance(e, Exception)}
