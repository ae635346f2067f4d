"""Adds metrics and hardware to observations, for the few intents that need them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from leaksweep.cloud import instance_types, metrics
from leaksweep.cloud.accounts import Access
from leaksweep.cloud.calls import explain
from leaksweep.domain.lifecycle import idle_timer
from leaksweep.domain.observe.idleness import Readings
from leaksweep.domain.observe.observations import Observation
from leaksweep.domain.observe.resources import Hardware, Resource
from leaksweep.domain.record.intent import Record
from leaksweep.service.basics.context import Services


def read_metrics(
    services: Services,
    access: Access,
    records: Sequence[Record],
    seen: Mapping[str, Observation],
    deadline: float,
) -> dict[str, dict[str, Readings]]:
    """Return each intent's readings. Those that may be idle for the same time share their calls."""
    nodes = {r.intent.id: idle_timer.nodes(r, seen[r.intent.id]) for r in records}
    spans = {r.intent.id: r.intent.idle.after for r in records if r.intent.idle}
    wanted: dict[tuple[str, float], list[Resource]] = defaultdict(list)
    for intent_id, after in spans.items():
        for node in nodes[intent_id]:
            wanted[node.region, after].append(node)

    def read(key: tuple[str, float]) -> dict[str, Readings]:
        return metrics.read(access.region(key[0], deadline), wanted[key], key[1])

    results = services.everywhere(read, list(wanted), deadline) if wanted else {}

    def of(node: Resource, after: float) -> Readings:
        found = results[node.region, after]
        return Readings(error=explain(found)) if isinstance(found, Exception) else found[node.id]

    return {i: {node.id: of(node, after) for node in nodes[i]} for i, after in spans.items()}


def add_hardware(
    services: Services,
    access: Access,
    records: Sequence[Record],
    seen: Mapping[str, Observation],
    deadline: float,
) -> None:
    """A type that cannot be read is left out, and the notice then says that its size is unknown."""
    types = defaultdict(set)
    for record in records:
        for node in idle_timer.nodes(record, seen[record.intent.id]):
            types[node.region].add(node.type)

    def read(region: str) -> dict[str, Hardware]:
        return instance_types.describe(access.region(region, deadline), types[region])

    results = services.everywhere(read, list(types), deadline) if types else {}
    known = {k: v for each in results.values() if isinstance(each, dict) for k, v in each.items()}
    for record in records:
        seen[record.intent.id].hardware = known
