"""A stop, or what follows it, must not surprise somebody who has only just come back."""

import pytest

from tests.fakes.world import World
from tests.protocol.machines import NOTICE, enrolled, launch, parked, states, view
from tests.protocol.scenes import DAY, HOUR, MINUTE, kinds, operate


@pytest.mark.parametrize("started", [-5 * MINUTE, 2 * MINUTE, 16 * HOUR])
@pytest.mark.parametrize("how", ["enrolled", "launched"])
def test_machine_that_is_started_around_its_deadline_gets_its_ttl_again(how, started):
    world = World(enrol="tag")
    if how == "enrolled":
        intent, node = enrolled(world, "1h")
    else:
        intent, (node,) = launch(world, ttl="1h", on_expiry="stop")
    world.run(10 * MINUTE)
    world.ec2().stop(node)
    world.run(MINUTE)
    world.clock.advance(world.intent(intent).lifetime.expires_at + started - world.clock.now())
    world.ec2().start(node)

    world.run(HOUR)
    assert node.state == "running"
    world.run(NOTICE)
    assert states(world, [node]) == {"stopped"}


def test_restart_in_good_time_changes_nothing(world):
    _, (node,) = launch(world, ttl="1h", on_expiry="stop")
    world.run(30 * MINUTE)
    world.ec2().stop(node)
    world.ec2().start(node)
    world.run(30 * MINUTE + NOTICE)
    assert states(world, [node]) == {"stopped"}


@pytest.mark.parametrize("running", [0, 12])
def test_stopped_machines_neither_trip_the_breaker_nor_wait_for_it(world, running):
    boxes = [launch(world, f"box-{n}", ttl="20m", on_expiry="stop") for n in range(12 + running)]
    for _, (node,) in boxes[:12]:
        world.ec2().stop(node)
    world.run(40 * MINUTE)
    assert [view(world, intent)["parked"] for intent, _ in boxes] == [True] * 12 + [False] * running
    assert ("breaker_tripped" in kinds(world)) == bool(running)


@pytest.mark.parametrize(
    ("trouble", "notices", "waits"),
    [("outage", 2, DAY), ("pause", 2, DAY), ("outage after the first notice", 1, HOUR)],
)
def test_parked_cluster_gets_its_notices_before_it_ends(world, trouble, notices, waits):
    intent, nodes = parked(world, keep_stopped="3d")
    world.deploy(period="5m")
    if trouble == "outage after the first notice":
        world.clock.advance(2 * DAY - HOUR)
        world.run(2 * HOUR)
    if trouble == "pause":
        operate(world, "pause")
    world.clock.advance(8 * DAY)
    if trouble == "pause":
        world.run(HOUR)
        operate(world, "resume")
    before = len(world.events("expiring"))

    world.run(waits)
    assert states(world, nodes) == {"stopped"}
    assert len(world.events("expiring")) - before == notices
    assert view(world, intent)["false_alarms"] == 0
    world.run(HOUR)
    assert states(world, nodes) == {"terminated"}
