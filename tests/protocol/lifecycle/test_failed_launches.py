"""The vanishing launch and the failed failover."""

import pytest

from leaksweep.domain.basics.errors import Refused
from tests.protocol.scenes import HOUR, MINUTE, alive, down, ids, kinds, operate


@pytest.mark.parametrize("lag", [0, 5, 60, 30 * MINUTE])
def test_vanishing_launch_leaks_nothing(world, lag):
    intent = world.open()
    nodes = world.instances(intent, 2, lag=lag)

    world.run(6 * MINUTE)
    assert alive(world, nodes) == nodes
    world.run(max(3 * MINUTE, lag - 4 * MINUTE))

    assert alive(world, nodes) == []
    assert [sorted(e["resources"]) for e in world.events("torn_down")] == [ids(nodes)]
    world.run(10 * MINUTE)
    assert world.intent(intent).state == "closed"


def test_instances_that_appear_after_closing_are_torn_down_and_the_name_is_untouched(world):
    first = world.open()
    late = world.instances(first, 2, lag=30 * MINUTE)
    world.run(20 * MINUTE)
    assert world.intent(first).state == "closed"
    second, wanted = world.launch(forever=True)

    world.run(12 * MINUTE)

    assert alive(world, late + wanted) == wanted
    assert "late_arrival" in kinds(world, first)
    assert world.services.store.intents.named("123456789012", "train") == second


def test_failed_failover_makes_three_attempts_escalates_once_and_resolves(world):
    intent = world.open()
    nodes = world.instances(intent)
    world.faults.terminate_denied = True

    world.fail(intent, nodes)
    world.run(MINUTE)

    times = [call.time for call in world.aws.calls_to("terminate_instances")]
    assert [round(time - times[0]) for time in times] == [0, 5, 15]
    assert (world.intent(intent).state, world.intent(intent).gate) == ("teardown_failed", "shut")
    with pytest.raises(Refused, match=f"blocked by {nodes[0].id}.*UnauthorizedOperation"):
        world.open()
    world.run(20 * MINUTE)
    assert len(world.aws.calls_to("terminate_instances")) > 3
    (alert,) = world.alerts("teardown_failed")
    for fact in (nodes[0].id, "us-east-1", "UnauthorizedOperation", f"leaksweep retry {intent}"):
        assert fact in alert.message

    world.faults.clear()
    world.run(7 * MINUTE)

    assert alive(world, nodes) == []
    assert [event["resolves"] for event in world.events("resolved")] == ["teardown_failed"]
    assert world.open() != intent


def test_escalation_is_repeated_daily(world):
    world.deploy(period="30m", retry="1h")
    intent, _ = world.launch()
    world.faults.terminate_denied = True
    down(world, intent)

    world.run(49 * HOUR)

    assert len(world.alerts("teardown_failed")) == 3


def test_late_vm_of_a_failed_attempt_goes_while_its_successor_lives(world):
    failed = world.open()
    late = world.instances(failed, lag=90)
    world.fail(failed)
    world.drain()
    assert world.intent(failed).gate == "open"
    _, successor = world.launch(forever=True)

    world.run(4 * MINUTE)

    assert alive(world, late + successor) == successor


def test_gate_looks_again_after_a_second_when_nothing_shows(world):
    intent = world.open()
    nodes = world.instances(intent, lag=0.5)

    world.fail(intent)
    world.drain()

    assert alive(world, nodes) == []
    assert world.intent(intent).gate == "open"


def test_reported_instance_that_ec2_does_not_show_holds_the_gate(world):
    intent = world.open()
    nodes = world.instances(intent, lag=20 * MINUTE)

    world.fail(intent, nodes)
    world.run(15 * MINUTE)

    assert (world.intent(intent).state, world.intent(intent).gate) == ("teardown_failed", "shut")
    with pytest.raises(Refused, match="blocked"):
        world.open()
    world.run(11 * MINUTE)
    assert alive(world, nodes) == []


def test_instance_reported_after_the_gate_opened_shuts_it_again(world):
    intent = world.open()
    nodes = world.instances(intent, lag=HOUR)
    down(world, intent)
    assert world.intent(intent).gate == "open"

    assert world.fail(intent, nodes).intent.gate == "waiting"


def test_id_that_never_shows_is_gone_after_the_late_window(world):
    intent = world.open()
    world.fail(intent, ["i-0123456789abcdef0"])

    world.run(55 * MINUTE)
    assert world.intent(intent).state == "teardown_failed"
    world.run(15 * MINUTE)

    assert world.intent(intent).state == "closed"


def test_terminating_by_hand_frees_the_name(world):
    intent, nodes = world.launch()
    world.faults.terminate_denied = True
    down(world, intent)
    world.run(MINUTE)

    world.ec2().terminate(nodes[0])
    world.run(MINUTE)

    assert world.intent(intent).gate == "open"
    assert len(world.events("resolved")) == 1


def test_abandoning_frees_the_name_and_is_recorded_as_unverified(world):
    intent, nodes = world.launch()
    nodes[0].protected = True
    down(world, intent)
    world.run(MINUTE)

    operate(world, "abandon", intent)
    nodes[0].protected = False
    world.run(10 * MINUTE)

    assert (world.intent(intent).state, world.intent(intent).ended.unverified) == ("closed", True)
    assert world.open() != intent
    assert alive(world, nodes) == nodes
    assert world.events("abandoned")[0]["resources"] == ids(nodes)
    assert world.events("stray")[0]["resources"] == ids(nodes)
    assert "bear the intent's tag" in world.events("stray")[0]["reason"]


def test_abandoned_instance_that_was_only_reported_is_not_said_to_bear_the_tag(world):
    intent, node = world.open(), world.ec2().instance()
    (tagged,) = world.instances(intent, 1)
    tagged.protected = True
    world.up(intent, [node.id, tagged.id])
    down(world, intent)
    world.run(MINUTE)
    operate(world, "abandon", intent)
    world.run(10 * MINUTE)

    (stray,) = world.events("stray")
    assert node.id in stray["resources"] and "bear" not in stray["reason"]
