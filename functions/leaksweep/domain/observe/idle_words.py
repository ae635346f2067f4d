"""The sentences that explain a finding about idleness."""

from collections.abc import Sequence
from typing import NamedTuple

from leaksweep.domain.basics.durations import format_duration
from leaksweep.domain.basics.text import count, printable, utc
from leaksweep.domain.observe.idle_signals import GPU_POWER, JUDGED, Series, Signal
from leaksweep.domain.observe.resources import Resource

NO_NODES = "No instance is running, so there is nothing to measure."
LONGEST = 600


class Point(NamedTuple):
    """One value of one node, with the limit that applies to it."""

    node: str
    series: Series
    time: float
    value: float
    limit: float

    @property
    def share(self) -> float:
        return self.value / self.limit

    def __str__(self) -> str:
        amount = self.series.signal.amount
        return f"{amount(self.value)} (limit {amount(self.limit)})"


def idle(nodes: int, after: float, end: float, points: Sequence[Point]) -> str:
    who = "The instance was" if nodes == 1 else f"All {nodes} instances were"
    peaks = (
        f"{signal.label} {max(found, key=lambda point: point.share)}"
        for signal in JUDGED
        if (found := [point for point in points if point.series.signal == signal])
    )
    return _joined(
        f"{who} idle for the {format_duration(after)} up to {utc(end)}.",
        f"The peaks in any 5 minutes were: {', '.join(peaks)}.",
        _power(points),
    )


def busy(point: Point) -> str:
    label, index = point.series.signal.label, point.series.index
    what = label if index is None else f"{label} {printable(index, 20)}"
    when = f"the 5 minutes from {utc(point.time)}"
    return _joined(f"{point.node} was busy in {when}: {what} reached {point}.")


def too_young(since: float, after: float) -> str:
    return (
        f"Every signal is low, but idleness counts only from {utc(since)}, "
        f"and the metrics do not yet cover {format_duration(after)} since then."
    )


def unknown(reasons: Sequence[str], points: Sequence[Point]) -> str:
    more = len(reasons) - 1
    others = f"{count(more, 'more instance')} cannot be judged either."
    return _joined(reasons[0], others if more else "", _power(points))


def no_points(node: Resource, signal: Signal) -> str:
    hint = "A new instance's metrics can take 15 minutes to appear."
    if signal.metric.startswith("EBS"):
        hint = "EC2 reports it only for instance types that are built on Nitro."
    return f"CloudWatch has no recent {signal.metric} for {node.id}. {hint}"


def missing_gpus(node: Resource, covered: int, gpus: int) -> str:
    return (
        f"{node.id} ({node.type}) has complete metrics for {covered} of "
        f"{count(gpus, 'GPU')}. Keep the CloudWatch agent running on it, with "
        "utilization_gpu in its nvidia_gpu section and InstanceId in append_dimensions."
    )


def _power(points: Sequence[Point]) -> str:
    values = [point.value for point in points if point.series.signal == GPU_POWER]
    if not values:
        return ""
    return f"GPU power peaked at {GPU_POWER.amount(max(values))}, which is not judged."


def _joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))[:LONGEST]
