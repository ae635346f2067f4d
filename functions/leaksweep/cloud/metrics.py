"""Reads from CloudWatch what `domain/observe/idleness.py` judges."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from leaksweep.cloud import instance_types
from leaksweep.cloud.calls import Json, Read, chunks, explain, naming
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.idle_signals import (
    GPU,
    GPU_POWER,
    LOCAL_DISK,
    MAX_LATENESS,
    PERIOD,
    REQUIRED,
    Series,
    Signal,
    period_of,
)
from leaksweep.domain.observe.idleness import Readings
from leaksweep.domain.observe.resources import Hardware, Resource

_GET = Read("cloudwatch", "GetMetricData")
_LIST = Read("cloudwatch", "ListMetrics")
READS = (_GET, _LIST, *instance_types.READS)
_QUERIES = 500  # The most in one call.
_FEW_NODES = 5  # For more than these, the whole region's series are listed at once.


@dataclass
class _Query:
    """One series to ask for, and what has come back."""

    signal: Signal
    dimensions: dict[str, str]
    points: dict[float, float] = field(default_factory=dict)
    error: str | None = f"{_GET.action} left out a series"

    @property
    def node(self) -> str:
        return self.dimensions.get("InstanceId", "")


def read(region: Region, nodes: Sequence[Resource], after: float) -> dict[str, Readings]:
    """Return each node's readings, by id. A failure is an error in them, and is never raised."""
    now = region.clock.now()
    start, end = period_of(now - MAX_LATENESS - after), period_of(now) + PERIOD
    try:
        types = instance_types.describe(region, {node.type for node in nodes})
    except Exception as error:
        return {node.id: Readings(error=explain(error)) for node in nodes}
    hardware = {node.id: types.get(node.type) for node in nodes}
    queries = [
        _Query(signal, {"InstanceId": node})
        for node, has in hardware.items()
        for signal in (*REQUIRED, *(LOCAL_DISK if has and has.local_gb else ()))
    ]
    with_gpus = [node for node, has in hardware.items() if has and has.gpus]
    listed, errors = _discover(region, GPU, with_gpus)
    queries += listed + _discover(region, GPU_POWER, with_gpus)[0]
    for batch in chunks(queries, _QUERIES):
        _fill(region, batch, start, end)
    return _by_node(hardware, queries, errors)


def _discover(
    region: Region, signal: Signal, nodes: Sequence[str]
) -> tuple[list[_Query], dict[str, str]]:
    """Return the series that the nodes have of a signal, and each node's error.

    A query must name exactly a series' dimensions, which depend on the agent's configuration.
    """
    queries: list[_Query] = []
    errors: dict[str, str] = {}
    for group in chunks(nodes, 1 if len(nodes) <= _FEW_NODES else len(nodes)):
        try:
            queries += list(_listed(region, signal, group))
        except Exception as error:
            errors |= dict.fromkeys(group, explain(error))
    return queries, errors


def _listed(region: Region, signal: Signal, nodes: Sequence[str]) -> Iterator[_Query]:
    wanted = set(nodes)
    only = {"Name": "InstanceId", **({"Value": nodes[0]} if len(nodes) == 1 else {})}
    with naming(_LIST):
        for item in region.items(
            _LIST,
            "Metrics",
            Namespace=signal.namespace,
            MetricName=signal.metric,
            Dimensions=[only],
        ):
            query = _Query(signal, {each["Name"]: each["Value"] for each in item["Dimensions"]})
            if query.node in wanted:
                yield query


def _fill(region: Region, queries: Sequence[_Query], start: float, end: float) -> None:
    by_id = {f"q{number}": query for number, query in enumerate(queries)}
    statuses: dict[str, str] = {}
    try:
        with naming(_GET):
            for result in region.items(
                _GET,
                "MetricDataResults",
                MetricDataQueries=[_request(name, query) for name, query in by_id.items()],
                StartTime=datetime.fromtimestamp(start, UTC),
                EndTime=datetime.fromtimestamp(end, UTC),
            ):
                name = result["Id"]
                times = (each.timestamp() for each in result.get("Timestamps", ()))
                by_id[name].points.update(zip(times, result.get("Values", ()), strict=True))
                # A later page completes partial data, but does not make up for an error.
                if statuses.get(name, "Complete") in ("Complete", "PartialData"):
                    statuses[name] = result.get("StatusCode", "no status")
    except Exception as error:
        for query in queries:
            query.error = explain(error)
        return
    for name, status in statuses.items():
        failure = f"{_GET.action} answered {status} for {by_id[name].signal.metric}"
        by_id[name].error = None if status == "Complete" else failure


def _request(name: str, query: _Query) -> Json:
    metric = {
        "Namespace": query.signal.namespace,
        "MetricName": query.signal.metric,
        "Dimensions": [{"Name": key, "Value": value} for key, value in query.dimensions.items()],
    }
    stat = {"Metric": metric, "Period": PERIOD, "Stat": query.signal.statistic}
    return {"Id": name, "MetricStat": stat}


def _by_node(
    hardware: dict[str, Hardware | None], queries: Sequence[_Query], unlisted: dict[str, str]
) -> dict[str, Readings]:
    series: dict[str, list[Series]] = {node: [] for node in hardware}
    errors = dict(unlisted)
    for query in queries:
        series[query.node].append(Series(query.signal, query.points, query.dimensions.get("index")))
        if query.error and query.signal != GPU_POWER:
            errors.setdefault(query.node, query.error)
    return {
        node: Readings(has, tuple(series[node]), errors.get(node)) for node, has in hardware.items()
    }
