"""A teardown is done only when it was seen to be (P3, P5), and holds up no other (P8)."""

import pytest

from leaksweep.domain.basics.errors import Refused
from tests.fakes import Crash
from tests.fakes.world import World
from tests.protocol.scenes import HOUR, MINUTE, alive, coast, down, ids, kinds


def test_one_protected_node_among_100_is_named_and_the_other_99_go(world):
    intent, nodes = world.launch(count=100)
    nodes[37].protected = True

    down(world, intent)
    assert alive(world, nodes) == [nodes[37]]
    world.run(MINUTE)

    (event,) = world.events("teardown_failed")
    assert event["resources"] == [nodes[37].id]
    assert "OperationNotPermitted" in event["reason"]


def test_terminate_that_lies_is_escalated_and_never_reported_as_done(world):
    intent, _ = world.launch()
    world.faults.terminate_ignored = True

    down(world, intent)
    coast(world, 2 * HOUR)

    assert kinds(world) == ["ended", "teardown_failed"]
    assert "though EC2 accepted" in world.intent(intent).ended.attempts.last_error
    assert world.intent(intent).gate == "shut"


def test_doubled_messages_do_not_use_up_the_attempts(world):
    intent, _ = world.launch()
    world.faults.terminate_denied = True

    for _ in range(5):
        world.down(intent)
    world.drain()

    assert (
        len(world.aws.calls_to("terminate_instances"))
        == world.intent(intent).ended.attempts.failures
        == 1
    )


def test_sweep_sends_again_what_the_queue_lost(world):
    intent, nodes = world.launch()
    world.faults.lost_messages = True
    world.down(intent)
    world.run(20 * MINUTE)
    assert len(world.alerts("teardown_stalled")) == 1

    world.faults.clear()
    world.run(MINUTE)

    assert alive(world, nodes) == []


def test_worker_that_always_dies_is_escalated(world):
    intent, _ = world.launch()
    world.aws.crash("terminate_instances", times=None)
    world.down(intent)

    for _ in range(4):
        with pytest.raises(Crash):
            world.run(5 * MINUTE)
    world.sweep()

    assert "the worker died" in world.events("teardown_failed")[0]["reason"]


def test_slow_shutdown_opens_the_gate_and_fails_only_after_an_hour(world):
    intent, _ = world.launch()
    world.faults.shutdown = 90 * MINUTE

    down(world, intent)
    assert world.intent(intent).gate == "open"
    world.run(59 * MINUTE)
    assert kinds(world) == ["ended"]
    world.run(10 * MINUTE)
    assert kinds(world) == ["ended", "teardown_failed"]
    world.run(30 * MINUTE)

    assert kinds(world) == ["ended", "teardown_failed", "resolved", "torn_down", "closed"]


@pytest.mark.parametrize("in_a_fleet", [False, True])
def test_tags_that_leave_a_terminated_instance_raise_no_alarm(world, in_a_fleet):
    intent = world.open()
    tags = world.tags(intent)
    fleet = [world.ec2().fleet(tags, child_tags=tags)] if in_a_fleet else []
    nodes = world.ec2().alive() or world.instances(intent)
    world.faults.tags_leave_after = 0

    down(world, intent)
    world.run(10 * MINUTE)

    assert kinds(world) == ["ended", "torn_down", "closed"]
    assert sorted(world.events("torn_down")[0]["resources"]) == ids(nodes + fleet)


def test_empty_reads_do_not_make_a_known_member_gone(world):
    intent, nodes = world.launch()
    world.run(MINUTE)
    world.faults.empty_reads = True

    down(world, intent)
    world.run(30 * MINUTE)

    assert world.intent(intent).state == "teardown_failed"
    with pytest.raises(Refused, match="blocked"):
        world.open()
    assert alive(world, nodes) == nodes


def test_pages_are_read_until_the_token_is_gone(world):
    intent = world.open()
    nodes = world.instances(intent, 12)
    world.faults.page_size, world.faults.empty_pages = 5, 0.5

    down(world, intent)

    assert alive(world, nodes) == []


@pytest.mark.parametrize("operation", ["describe_tags", "describe_instances"])
def test_failed_read_opens_no_gate_and_closes_nothing(world, operation):
    intent = world.open()
    world.instances(intent)
    world.aws.fail(operation, times=None)

    down(world, intent)
    coast(world, 2 * HOUR)

    assert (world.intent(intent).state, world.intent(intent).gate) == ("teardown_failed", "shut")
    assert not world.sweep()["complete"]


def test_closing_waits_for_grace_and_for_two_listings_a_recheck_apart():
    for settings, closes_after in [({}, 5), ({"recheck": "8m"}, 8)]:
        world = World(**settings)
        intent = world.open()
        down(world, intent)

        world.run((closes_after - 1) * MINUTE)
        assert world.intent(intent).state == "tearing_down"
        world.run(2 * MINUTE)
        assert world.intent(intent).state == "closed"


def test_stuck_cluster_holds_up_none_that_shared_its_batch(world):
    world.deploy(breaker=100)
    clusters = [world.launch(f"job-{n}", count=4)[1] for n in range(10)]
    for node in clusters[3]:
        node.protected = True

    world.run(7 * MINUTE + 1)

    assert world.ec2().alive() == clusters[3]


def test_25_clusters_share_one_terminate_call(world):
    for number in range(25):
        world.launch(f"job-{number}", count=4, ttl="1m")

    world.run(8 * MINUTE)

    assert world.ec2().alive() == []
    assert len(world.aws.calls_to("terminate_instances")) == 1


def test_cluster_beyond_ec2s_burst_goes_without_throttling_or_a_failure(world):
    world.aws.validate = False
    intent = world.open()
    world.ec2().instances(1300, world.tags(intent))
    world.faults.token_buckets = True

    down(world, intent)
    world.run(MINUTE)

    assert world.ec2().alive() == []
    assert [call.error for call in world.aws.calls_to("terminate_instances")] == [None] * 3
    assert "attempt_failed" not in [entry.event for entry in world.intent(intent).history]


def test_alert_outlasts_an_sns_outage_and_keeps_its_id(world):
    world.launch()
    world.aws.fail("publish", times=None, where=lambda call: "alerts" in call.params["TopicArn"])
    world.run(4 * MINUTE)
    (event,) = world.events("suspect")
    assert world.alerts() == []

    world.aws.before.clear()
    world.run(MINUTE)

    assert world.events("suspect") == [event]
    assert [event["id"] in alert.message for alert in world.alerts()] == [True]


def test_publishers_that_overlap_send_an_alert_once(world):
    world.launch()
    world.aws.on("publish", lambda _: world.sweep())

    world.run(3 * MINUTE)

    assert len(world.alerts("suspect")) == len(world.events("suspect")) == 1


def test_topic_that_refuses_keeps_nothing_from_the_others(world):
    world.aws.fail("publish", times=None, where=lambda call: "events" in call.params["TopicArn"])
    intent, nodes = world.launch()
    nodes[0].protected = True

    down(world, intent)
    world.run(5 * MINUTE)
    assert len(world.alerts("teardown_failed")) == 1
    world.aws.before.clear()
    world.run(MINUTE)

    assert kinds(world) == ["ended", "teardown_failed"]
    assert len(world.alerts("teardown_failed")) == 1
