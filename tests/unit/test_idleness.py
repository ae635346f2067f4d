"""The judge of idleness, on series that are written out by hand."""

import math
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leaksweep.domain.observe.idle_signals import CPU, GPU, GPU_POWER, LOCAL_DISK, REQUIRED, Series
from leaksweep.domain.observe.idleness import Readings, judge
from leaksweep.domain.observe.resources import Hardware, Resource

NOW, HOUR = 1_800_000_000, 3600
NODE = Resource("i-1", "us-east-1", "running", started=NOW - 9 * HOUR, type="p5.48xlarge")
OTHER = replace(NODE, id="i-2")
P5, SMALL = Hardware(192, 8, False, 30400), Hardware(2)
NETWORK_IN = REQUIRED[1]


def low(since=NOW - 2 * HOUR, until=NOW):
    return dict.fromkeys(range(since, until, 300), 0.0)


def quiet(hardware=P5, **span):
    series = [Series(signal, low(**span)) for signal in REQUIRED]
    series += [Series(GPU, low(**span), str(index)) for index in range(hardware.gpus)]
    return Readings(hardware, tuple(series))


def plus(readings, *series):
    return replace(readings, series=(*readings.series, *series))


def without(readings, signal, index=None):
    rest = (each for each in readings.series if (each.signal, each.index) != (signal, index))
    return replace(readings, series=tuple(rest))


def changed(readings, signal, changes, index=None):
    """Change some points of one series. None takes a point out."""
    points = {time: value for time, value in (low() | changes).items() if value is not None}
    return plus(without(readings, signal, index), Series(signal, points, index))


def found(readings, node=NODE, after=HOUR, now=NOW, **more):
    return judge([node], {node.id: readings}, after, now, **more)


def test_quiet_cluster_is_idle_and_the_evidence_has_each_peak_and_limit():
    readings = changed(quiet(), GPU, {NOW - 600: 2}, "5")
    readings = changed(readings, NETWORK_IN, {NOW - 900: 1_500_000})
    finding = judge([NODE, OTHER], {"i-1": quiet(), "i-2": readings}, HOUR, NOW)
    assert (finding.idle, finding.not_before) == (True, NOW)
    for words in ("GPU 2% (limit 3%)", "network in 1.5 MB (limit 2 MB)", "CPU 0% (limit 0.47%)"):
        assert words in finding.evidence


def test_busy_gpu_behind_an_idle_cpu_keeps_the_whole_cluster_busy():
    readings = {"i-1": quiet(), "i-2": changed(quiet(), GPU, {NOW - 1800: 90}, "3")}
    finding = judge([NODE, OTHER], readings, HOUR, NOW)
    assert (finding.idle, finding.not_before) == (False, NOW - 1500 + HOUR)
    assert "i-2" in finding.evidence and "GPU 3 reached 90%" in finding.evidence


def test_one_busy_thread_on_192_vcpus_is_busy():
    thread = {NOW - 600: 100 / 192}
    assert found(changed(quiet(), CPU, thread)).idle is False
    assert found(changed(quiet(SMALL), CPU, thread)).idle is True


@pytest.mark.parametrize(
    ("signal", "limit"),
    list(zip((*REQUIRED, *LOCAL_DISK, GPU), (5, 2e6, 2e6, 2e7, 2e7, 2e7, 2e7, 3), strict=True)),
    ids=lambda each: getattr(each, "metric", ""),
)
def test_each_signal_is_busy_from_its_limit_on(signal, limit):
    assert found(changed(quiet(SMALL), signal, {NOW - 600: limit})).idle is False
    assert found(changed(quiet(SMALL), signal, {NOW - 600: limit * 0.99})).idle is True


def test_work_counts_until_it_has_left_the_window():
    readings = changed(quiet(), CPU, {NOW - HOUR - 300: 80})
    assert found(readings).idle is True
    assert found(readings, after=HOUR + 1).idle is False


def test_next_read_waits_for_the_last_work_and_not_the_hardest():
    finding = found(changed(quiet(), CPU, {NOW - 3000: 99, NOW - 600: 10}))
    assert finding.not_before == NOW - 300 + HOUR


def test_seven_of_eight_gpus_are_not_enough():
    seven = without(quiet(), GPU, "7")
    finding = found(seven)
    assert finding.idle is None
    assert "7 of 8 GPUs" in finding.evidence and "nvidia_gpu" in finding.evidence


def test_gpu_that_reports_twice_or_an_average_does_not_stand_in_for_another():
    seven = without(quiet(), GPU, "7")
    assert found(plus(seven, Series(GPU, low(), "0"))).idle is None
    assert found(plus(seven, Series(GPU, low()))).idle is None


def test_series_of_an_earlier_configuration_do_not_hold_the_window_back():
    old = low(until=NOW - 1800)
    readings = plus(quiet(), Series(GPU, old, "0"), Series(GPU, old, "9"))
    assert found(readings, replace(NODE, started=NOW - HOUR)).idle is True


def test_gpu_power_is_shown_and_never_judged():
    power = Series(GPU_POWER, low() | {NOW - 300: 95, NOW - 600: math.nan})
    finding = found(plus(quiet(), power))
    assert finding.idle is True and "GPU power peaked at 95%" in finding.evidence
    no_agent = replace(quiet(SMALL), hardware=P5)
    assert found(plus(no_agent, Series(GPU_POWER, low(), "0"))).idle is None


@pytest.mark.parametrize("signal", REQUIRED, ids=lambda signal: signal.metric)
def test_absent_signal_is_unknown(signal):
    finding = found(without(quiet(), signal))
    assert finding.idle is None and signal.metric in finding.evidence


@pytest.mark.parametrize("time", [NOW - HOUR, NOW - 1800, NOW - 600])
def test_gap_in_the_window_is_unknown(time):
    assert found(changed(quiet(), CPU, {time: None})).idle is None


def test_gap_in_one_gpu_is_unknown_until_it_has_left_the_window():
    assert found(changed(quiet(), GPU, {NOW - HOUR: None}, "2")).idle is None
    assert found(changed(quiet(), GPU, {NOW - HOUR - 300: None}, "2")).idle is True


@pytest.mark.parametrize("value", [math.nan, math.inf, -1])
def test_value_that_is_no_measurement_is_unknown(value):
    assert found(changed(quiet(), CPU, {NOW - 600: value})).idle is None


def test_points_may_be_fifteen_minutes_late_and_no_more():
    late = quiet(until=NOW - 900)
    assert found(late).idle is True
    assert found(late, now=NOW + 1).idle is None


def test_late_points_move_the_window_back_and_do_not_shorten_it():
    readings = changed(quiet(), GPU, {NOW - 300: None, NOW - 600: None}, "1")
    assert found(readings).idle is True
    assert found(changed(readings, CPU, {NOW - HOUR - 600: 80})).idle is False
    assert found(readings, replace(NODE, started=NOW - HOUR)).idle is False


def test_work_after_the_window_is_busy():
    assert found(changed(quiet(until=NOW - 600), CPU, {NOW - 300: 80})).idle is False


def test_unfinished_period_covers_nothing_beyond_now():
    assert found(quiet(), replace(NODE, started=NOW - HOUR), now=NOW - 100).idle is False


def test_restart_of_one_node_in_the_window_starts_the_count_again():
    restarted = replace(OTHER, started=NOW - 1790)
    for readings in (quiet(), quiet(since=NOW - 1500)):
        finding = judge([NODE, restarted], {"i-1": quiet(), "i-2": readings}, HOUR, NOW)
        assert (finding.idle, finding.not_before) == (False, NOW - 1790 + HOUR)


def test_idleness_before_it_was_asked_for_does_not_count():
    finding = found(quiet(), counts_from=NOW - HOUR + 1)
    assert (finding.idle, finding.not_before) == (False, NOW + 1)
    assert found(quiet(), counts_from=NOW - HOUR).idle is True


def test_new_instance_with_no_metrics_is_unknown():
    finding = found(Readings(SMALL), replace(NODE, started=NOW - 20))
    assert (finding.idle, finding.not_before) == (None, NOW - 20 + HOUR)


def test_one_point_is_enough_for_a_few_seconds():
    node, one = replace(NODE, started=NOW + 10), quiet(SMALL, since=NOW, until=NOW + 1)
    assert found(one, node, after=5, now=NOW + 12).idle is False
    assert found(one, node, after=5, now=NOW + 15).idle is True


def test_failed_read_is_unknown_unless_what_was_read_is_busy():
    failed = replace(quiet(), error="AccessDenied")
    finding = found(failed)
    assert (finding.idle, finding.not_before) == (None, NOW) and "AccessDenied" in finding.evidence
    assert found(changed(failed, CPU, {NOW - 600: 80})).idle is False


def test_hardware_that_cannot_be_read_is_unknown():
    assert found(quiet(Hardware(8, other_accelerators=True))).idle is None
    assert found(replace(quiet(), hardware=None)).idle is None


def test_node_with_no_start_time_or_no_readings_is_unknown():
    assert found(quiet(), replace(NODE, started=None)).idle is None
    assert judge([NODE, OTHER], {"i-1": quiet()}, HOUR, NOW).idle is None


def test_no_nodes_is_unknown():
    assert judge([], {}, HOUR, NOW).idle is None


def test_outside_text_stays_short_and_printable():
    hostile = "\x1b[2J\n" * 400
    for readings in (Readings(error=hostile), changed(quiet(), GPU, {NOW - 600: 50}, hostile)):
        evidence = found(readings).evidence
        assert evidence.isprintable() and len(evidence) <= 600


ONE_GPU = Hardware(4, 1)
FLAWS = st.lists(
    st.tuples(st.integers(0, 5), st.sampled_from(list(low())), st.sampled_from([None, 1e9])),
    max_size=3,
)


def flawed(flaws):
    readings = quiet(ONE_GPU)
    for which, time, value in flaws:
        points = readings.series[which].points
        points.pop(time, None)
        points.update({time: value} if value else {})
    return readings


@settings(max_examples=300, deadline=None)
@given(FLAWS, st.integers(1, 5000), st.integers(-299, 1200), st.integers(0, 8000))
def test_idle_always_rests_on_a_whole_recent_window_with_no_work_since(flaws, after, late, age):
    readings, now = flawed(flaws), NOW + late
    finding = found(readings, replace(NODE, started=now - age), after, now)

    def proves_it(end):
        start = end - after
        needed = range(start // 300 * 300, end, 300)
        return start >= now - age and all(
            set(needed) <= set(each.points)
            and not any(value for time, value in each.points.items() if time >= needed[0])
            for each in readings.series
        )

    ends = [end for end in (now, *low(), NOW) if now - 900 <= end <= now]
    assert not finding.idle or any(map(proves_it, ends))
    assert finding.idle or flaws or late > 900 or age < after + max(late, 0)
    assert finding.not_before >= now and len(finding.evidence) <= 600


@settings(max_examples=100, deadline=None)
@given(FLAWS, st.integers(1, 5000), st.integers(0, 8000))
def test_cluster_is_never_found_idle_before_not_before(flaws, after, age):
    readings, node = flawed(flaws), replace(NODE, started=NOW - age)
    not_before = found(readings, node, after).not_before
    for each in readings.series:
        each.points.update(low(NOW, NOW + 6000))
    assert not_before == NOW or not found(readings, node, after, not_before - 1).idle
