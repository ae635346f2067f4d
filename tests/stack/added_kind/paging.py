"""test_adding_a_kind.py runs these with the documented kind's row changed to `pages=True`."""

import pytest

from tests.protocol.scenes import HOUR, MINUTE, kinds
from tests.stack.added_kind.kafka import ended_with_kafka


def test_slow_healthy_delete_uses_up_no_attempt():
    world, intent, _ = ended_with_kafka(creating=20 * MINUTE)
    world.faults.shutdown = 3 * MINUTE

    world.run(40 * MINUTE)

    assert kinds(world) == ["ended", "torn_down", "closed"]
    assert "attempt_failed" not in [entry.event for entry in world.intent(intent).history]


def test_denied_delete_is_escalated_and_retried_with_the_gate_open():
    world, intent, cluster = ended_with_kafka()
    mend = world.aws.fail("delete_cluster", "AccessDeniedException", times=None)

    world.run(20 * MINUTE)
    assert [event["resources"] for event in world.events("teardown_failed")] == [[cluster.id]]
    assert (world.intent(intent).gate, world.events("resolved")) == ("open", [])

    mend()
    world.run(20 * MINUTE)
    assert world.aws.kafka.alive() == []
    assert kinds(world)[-2:] == ["resolved", "closed"]


@pytest.mark.parametrize(
    ("creating", "reason"),
    [(9 * HOUR, "has not gone after 30m: it is still being created"), (0, "deleting for over 30m")],
)
def test_stuck_delete_is_escalated_once_its_kinds_time_is_over(creating, reason):
    world, _, _ = ended_with_kafka(creating=creating)
    world.aws.kafka.delete_takes = 9 * HOUR

    world.run(29 * MINUTE)
    assert world.alerts() == []
    world.run(6 * MINUTE)

    (escalation,) = world.events("teardown_failed")
    assert reason in escalation["reason"]


def test_member_that_cannot_be_read_is_escalated_with_the_error():
    world, intent, cluster = ended_with_kafka(creating=9 * HOUR)
    world.run(MINUTE)
    world.aws.fail("list_clusters_v2", "AccessDeniedException", times=None)

    world.run(10 * MINUTE)

    assert f"{cluster.id} could not be read: Acc" in world.events("teardown_failed")[0]["reason"]
    assert world.intent(intent).gate == "open"
