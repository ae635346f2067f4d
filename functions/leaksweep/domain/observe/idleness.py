"""Whether a cluster is idle. Whatever is missing makes the answer unknown, and never idle."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from leaksweep.domain.basics.text import printable, utc
from leaksweep.domain.observe import idle_words
from leaksweep.domain.observe.idle_signals import (
    GPU,
    GPU_POWER,
    MAX_LATENESS,
    PERIOD,
    REQUIRED,
    Series,
    Signal,
    period_of,
)
from leaksweep.domain.observe.idle_words import Point
from leaksweep.domain.observe.resources import Hardware, Resource


@dataclass(frozen=True)
class Readings:
    """One node's metrics. Beside an error, the series can still show that it is busy."""

    hardware: Hardware | None = None
    series: tuple[Series, ...] = ()
    error: str | None = None

    def of(self, signal: Signal) -> list[Series]:
        return [each for each in self.series if each.signal == signal and each.points]


class IdleFinding(NamedTuple):
    idle: bool | None  # None: unknown.
    evidence: str
    not_before: float  # The cluster cannot be found idle any earlier.


_UNREAD = Readings(error="nothing was asked of CloudWatch")


def judge(
    nodes: Sequence[Resource],
    readings: Mapping[str, Readings],
    after: float,
    now: float,
    counts_from: float = 0,
) -> IdleFinding:
    """Tell whether all of a cluster's running instances have been idle for `after` seconds.

    Metrics arrive late, so the window ends at the newest moment that every signal covers.
    """
    if not nodes:
        return IdleFinding(None, idle_words.NO_NODES, now)
    read = [(node, readings.get(node.id, _UNREAD)) for node in nodes]
    covered = min((end for _, each in read for end in _ends(each)), default=now)
    end = min(now, max(covered, now - MAX_LATENESS))
    start = end - after
    since = max(counts_from, *(node.started or 0 for node in nodes))
    not_before = max(now, since + after) if since else now

    points = [point for node, each in read for point in _telling_points(node, each, start)]
    if high := [point for point in points if point.value >= point.limit]:
        last = max(high, key=lambda point: (point.time, point.share))
        quiet_enough_at = last.time + PERIOD + after
        return IdleFinding(False, idle_words.busy(last), max(not_before, quiet_enough_at))
    if missing := [why for node, each in read if (why := _missing(node, each, start, end))]:
        return IdleFinding(None, idle_words.unknown(missing, points), not_before)
    if start < since:
        return IdleFinding(False, idle_words.too_young(since, after), not_before)
    return IdleFinding(True, idle_words.idle(len(nodes), after, end, points), now)


def _ends(readings: Readings) -> Iterator[float]:
    """Yield how far each required signal reaches. One that has no point is left out."""
    for signal in REQUIRED:
        yield from (max(each.points) + PERIOD for each in readings.of(signal))
    # CloudWatch goes on listing the series of an earlier configuration or instance type.
    by_age = sorted((max(each.points) + PERIOD, each.index) for each in _gpus(readings))
    newest = sorted({index: end for end, index in by_age}.values(), reverse=True)
    yield from newest[: readings.hardware.gpus if readings.hardware else 0]


def _gpus(readings: Readings) -> list[Series]:
    return [each for each in readings.of(GPU) if each.index is not None]


def _telling_points(node: Resource, readings: Readings, start: float) -> Iterator[Point]:
    """Yield the peak of each series from `start` on, and its last high point."""
    for series in readings.series:
        limit = series.signal.limit_on(readings.hardware)
        values = {t: v for t, v in series.points.items() if t + PERIOD > start and _is_sound(v)}
        times = [max(values, key=values.__getitem__)] if values else []
        times += sorted(t for t, value in values.items() if value >= limit)[-1:]
        yield from (Point(node.id, series, t, values[t], limit) for t in times)


def _is_sound(value: float) -> bool:
    return math.isfinite(value) and value >= 0


def _missing(node: Resource, readings: Readings, start: float, end: float) -> str | None:
    """Say what keeps a node from being judged, if anything does."""
    hardware = readings.hardware
    if readings.error is not None:
        error = printable(readings.error, 350).rstrip(".")
        return f"The metrics of {node.id} could not be read: {error}."
    if hardware is None:
        return f"EC2 does not describe the type of {node.id} ({node.type}), so it may have GPUs."
    if hardware.other_accelerators:
        return f"{node.id} ({node.type}) has accelerators whose use leaksweep cannot read."
    if node.started is None:
        return f"EC2 did not say when {node.id} last started."
    # A node that started inside the window is too young, and owes no points from before that.
    first = period_of(start) if node.started <= start else period_of(node.started) + PERIOD
    periods = range(first, math.ceil(end), PERIOD)
    return (
        _unsound(node, readings, start)
        or _missing_signal(node, readings, periods)
        or _missing_gpu(node, readings, hardware.gpus, periods)
    )


def _unsound(node: Resource, readings: Readings, start: float) -> str | None:
    for series in readings.series:
        values = (value for t, value in series.points.items() if t + PERIOD > start)
        if series.signal != GPU_POWER and not all(map(_is_sound, values)):
            metric = series.signal.metric
            return f"{metric} of {node.id} has a value that is negative or not a number."
    return None


def _missing_signal(node: Resource, readings: Readings, periods: range) -> str | None:
    for signal in REQUIRED:
        found = readings.of(signal)
        if not found:
            return idle_words.no_points(node, signal)
        if (gap := _first_gap(found[0], periods)) is not None:
            return f"CloudWatch has no {signal.metric} for {node.id} at {utc(gap)}."
    return None


def _missing_gpu(node: Resource, readings: Readings, gpus: int, periods: range) -> str | None:
    whole = {each.index for each in _gpus(readings) if _first_gap(each, periods) is None}
    return idle_words.missing_gpus(node, len(whole), gpus) if len(whole) < gpus else None


def _first_gap(series: Series, periods: range) -> int | None:
    return next((period for period in periods if period not in series.points), None)
