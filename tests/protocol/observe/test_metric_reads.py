"""Reading metrics and instance types, on the fake AWS."""

import math

import pytest

from leaksweep.cloud import instance_types, metrics
from leaksweep.cloud.calls import CallFailed
from leaksweep.cloud.kinds import instance
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.idleness import judge
from leaksweep.domain.observe.resources import Hardware
from tests.fakes import REGION, Aws

HOUR = 3600


@pytest.fixture
def aws():
    return Aws()


def region_of(aws, deadline=math.inf):
    return Region(REGION, aws.clients, None, aws.clock, deadline)


def running(aws, count=1, type="p5.48xlarge"):
    nodes = aws.ec2().instances(count, type=type)
    aws.clock.advance(2 * HOUR)
    return nodes


def findings(region, after=HOUR):
    """Judge each running instance as a cluster of its own."""
    nodes = list(instance.in_states(region, ["running"]))
    readings = metrics.read(region, nodes, after)
    return [judge([node], readings, after, region.clock.now()) for node in nodes]


def verdicts(aws):
    return [each.idle for each in findings(region_of(aws))]


@pytest.mark.parametrize(
    "work",
    [{"cpu": 0.6}, {"gpu": {7: 40}}, {"network": 5e6}, {"disk": 5e7}, {"local_disk": 5e7}],
    ids=lambda work: next(iter(work)),
)
def test_a_minute_of_any_work_shows_on_its_own_node(aws, work):
    busy, _ = running(aws, 2)
    aws.metrics().work(busy, aws.clock.now() - 1000, aws.clock.now() - 940, **work)
    assert verdicts(aws) == [False, True]


def test_missing_agent_gap_and_unreadable_hardware_are_unknown(aws):
    for name in ("trn1.2xlarge", "x9.huge"):
        aws.ec2().instance(type=name)
    silent, gapped, _ = running(aws, 3)
    aws.metrics().no_agent(silent)
    aws.metrics().gap(gapped, aws.clock.now() - 1000, aws.clock.now() - 990, "NetworkOut")
    assert verdicts(aws) == [None, None, None, None, True]


@pytest.mark.parametrize(("lag", "idle"), [(900, True), (1300, None)])
def test_late_metrics_are_read_far_enough_back(aws, lag, idle):
    running(aws)
    aws.faults.metric_lag = lag
    assert verdicts(aws) == [idle]


def test_time_spent_stopped_is_not_idleness(aws):
    [node] = running(aws)
    aws.ec2().stop(node)
    aws.clock.advance(HOUR)
    aws.ec2().start(node)
    aws.clock.advance(HOUR - 1)
    assert verdicts(aws) == [False]
    aws.clock.advance(1)
    assert verdicts(aws) == [True]


def test_series_that_span_pages_are_merged_past_empty_pages(aws):
    busy, _ = running(aws, 2, "g5.xlarge")
    aws.metrics().work(busy, aws.clock.now() - 3000, aws.clock.now() - 2990, gpu={0: 50})
    aws.faults.page_size, aws.faults.empty_pages = 7, 0.5
    assert verdicts(aws) == [False, True]


@pytest.mark.parametrize("status", ["PartialData", "InternalError", "Forbidden"])
def test_series_that_is_not_complete_is_unknown_whatever_points_it_has(aws, status):
    running(aws, 2)

    def spoil(call):
        call.reply["MetricDataResults"][0]["StatusCode"] = status

    aws.on("get_metric_data", spoil, after=True)
    first, second = findings(region_of(aws))
    assert (first.idle, second.idle) == (None, True) and status in first.evidence


def test_later_page_does_not_make_up_for_an_error(aws):
    running(aws, 1, "m5.large")
    aws.faults.page_size = 5

    def spoil(call):
        call.reply["MetricDataResults"][0]["StatusCode"] = "InternalError"

    aws.on("get_metric_data", spoil, after=True)
    assert verdicts(aws) == [None]


def test_series_that_the_answer_leaves_out_is_unknown_even_if_it_is_optional(aws):
    running(aws)
    aws.on("get_metric_data", lambda call: call.reply["MetricDataResults"].pop(5), after=True)
    assert verdicts(aws) == [None]


def test_errors_of_single_series_are_unknown(aws):
    running(aws, 3, "m5.large")
    aws.faults.metric_errors = 1
    assert verdicts(aws) == [None] * 3


@pytest.mark.parametrize(
    ("operation", "action"),
    [
        ("get_metric_data", "cloudwatch:GetMetricData"),
        ("list_metrics", "cloudwatch:ListMetrics"),
        ("describe_instance_types", "ec2:DescribeInstanceTypes"),
    ],
)
def test_denied_call_is_unknown_and_names_its_action(aws, operation, action):
    running(aws)
    aws.fail(operation, "AccessDenied", times=None)
    [finding] = findings(region_of(aws))
    assert finding.idle is None and f"{action} failed: AccessDenied" in finding.evidence


def test_read_that_runs_out_of_time_is_unknown(aws):
    running(aws, 1, "m5.large")
    aws.faults.page_size = 20
    aws.on("get_metric_data", lambda _: aws.clock.advance(60))
    [finding] = findings(region_of(aws, aws.clock.now() + 30))
    assert finding.idle is None and "time available" in finding.evidence


def test_gpu_power_that_cannot_be_listed_changes_nothing(aws):
    running(aws)
    aws.fail("list_metrics", where=lambda call: call.params["Namespace"] == "AWS/EC2")
    assert verdicts(aws) == [True]


@pytest.mark.parametrize(
    ("name", "series", "listings"),
    [("m5.large", 5, 0), ("g5.xlarge", 9, 2), ("p5.48xlarge", 23, 2)],
)
def test_each_type_asks_for_the_documented_number_of_series(aws, name, series, listings):
    running(aws, 1, name)
    assert verdicts(aws) == [True]
    assert (aws.metrics().asked, len(aws.calls_to("list_metrics"))) == (series, listings)


def test_many_nodes_share_listings_and_batches_and_pay_for_no_other_instance(aws):
    running(aws, 31)
    aws.faults.page_size = 100_800
    region = region_of(aws)
    nodes = list(instance.in_states(region, ["running"]))[:30]
    assert judge(nodes, metrics.read(region, nodes, HOUR), HOUR, aws.clock.now()).idle
    batches = [len(call.params["MetricDataQueries"]) for call in aws.calls_to("get_metric_data")]
    assert (batches, len(aws.calls_to("list_metrics"))) == ([500, 30 * 23 - 500], 2)


def test_no_nodes_make_no_call(aws):
    assert (metrics.read(region_of(aws), [], HOUR), aws.calls) == ({}, [])


def test_unknown_type_is_left_out_and_a_failed_description_raises(aws):
    found = instance_types.describe(region_of(aws), ["g5.xlarge", "x9.huge", "*", ""])
    assert found == {"g5.xlarge": Hardware(4, 1, False, 250)}
    aws.fail("describe_instance_types")
    with pytest.raises(CallFailed):
        instance_types.describe(region_of(aws), ["g5.xlarge"])
