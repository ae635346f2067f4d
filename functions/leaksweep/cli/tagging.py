"""Puts an intent's tag on adopted instances."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from leaksweep.cloud.calls import Clients, chunks, explain, is_missing

_BATCH = 200


def tag(
    clients: Clients, instances: Iterable[Mapping[str, Any]], tags: Mapping[str, str]
) -> dict[str, str]:
    """Tag as many instances as possible. Return the error of each one that failed, by its id."""
    by_region = defaultdict(list)
    for instance in instances:
        by_region[instance["region"]].append(instance["id"])
    pairs = [{"Key": key, "Value": value} for key, value in tags.items()]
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
