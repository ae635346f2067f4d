"""A table that the stack has been switched to may lack what callers were promised."""

import pytest

from leaksweep.domain.lifecycle.actions import awaits_approval
from leaksweep.domain.lifecycle.lifetimes import Choices
from leaksweep.service.lifecycle import launch
from tests.fakes.world import LAUNCHER
from tests.protocol.scenes import HOUR, MINUTE, alive, down, extend, hold, operate


def restore(world, backup=None):
    world.aws.table.restore(backup)
    world.run(2 * MINUTE)
    operate(world, "resume")


def test_going_back_to_an_earlier_table_pauses_the_stack(world):
    intent, nodes = world.launch(ttl="20m")
    world.run(MINUTE)
    own = world.aws.table.items()
    restore(world)
    hold(world, intent)

    world.aws.table.restore(own, same_id=True)
    world.run(HOUR)

    assert alive(world, nodes) == nodes
    assert world.sweep()["paused"]
    assert len(world.alerts("table_restored")) == 2


@pytest.mark.parametrize("lost", ["up", "hold", "extension"])
def test_whatever_is_overdue_in_a_restored_table_waits_for_approval(world, lost):
    intent = world.open(**{"forever": True} if lost == "up" else {"ttl": "30m"})
    nodes = world.instances(intent)
    if lost != "up":
        world.up(intent)
    world.run(MINUTE)
    backup = world.aws.table.items()
    {
        "up": world.up,
        "hold": lambda i: hold(world, i),
        "extension": lambda i: extend(world, i, "9h"),
    }[lost](intent)

    restore(world, backup)
    world.run(2 * HOUR)

    assert alive(world, nodes) == nodes
    assert awaits_approval(world.intent(intent))
    assert "restored table" in world.events("suspect")[-1]["reason"]
    assert world.events("breaker_tripped") == []
    operate(world, "approve", intent)
    world.run(2 * MINUTE)
    assert alive(world, nodes) == []


def test_teardown_from_before_a_restore_waits_for_approval(world):
    intent = world.open()
    (node,) = world.instances(intent, protected=True)
    down(world, intent)
    world.run(2 * MINUTE)
    backup = world.aws.table.items()
    operate(world, "abandon", intent)
    node.protected = False

    restore(world, backup)
    world.run(HOUR)

    assert node.alive
    assert "before a restore" in world.events("awaiting_approval")[0]["reason"]
    operate(world, "approve", intent)
    world.run(MINUTE)
    assert not node.alive


def test_request_that_sets_the_deadline_vouches_for_a_restored_record(world):
    (renewed, first), (extended, second) = world.launch("a"), world.launch("b", ttl="10m")
    world.run(MINUTE)
    restore(world)

    launch.lifetime(world.services, LAUNCHER, renewed, Choices(ttl=MINUTE), world.new_token())
    extend(world, extended, "1m")
    _, third = world.launch("c")
    world.run(HOUR)

    assert alive(world, first + second + third) == []


@pytest.mark.parametrize("then", ["renew", "up", "idle", "on_expiry", "exit", "reuse"])
def test_no_other_request_lets_a_restore_undo_a_hold(world, then):
    intent = world.open(**{} if then in ("renew", "exit") else {"ttl": "30m"})
    nodes = world.instances(intent)
    if then != "up":
        world.up(intent)
    world.run(MINUTE)
    backup = world.aws.table.items()
    hold(world, intent)
    restore(world, backup)
    world.clock.advance(1)

    def change(**wanted):
        launch.lifetime(world.services, LAUNCHER, intent, Choices(**wanted), world.new_token())

    {
        "renew": lambda: world.renew(intent),
        "up": lambda: world.up(intent),
        "idle": lambda: change(idle=8 * HOUR),
        "on_expiry": lambda: change(on_expiry="terminate"),
        "exit": lambda: world.exit(intent),
        "reuse": lambda: world.open(reuse=True, ttl="40m"),
    }[then]()
    world.run(2 * HOUR)

    assert alive(world, nodes) == nodes
    assert awaits_approval(world.intent(intent))


def test_heartbeats_do_not_let_a_restore_undo_a_stop_for_idleness(world):
    intent, (node,) = world.launch(idle="20m")
    world.run(5 * MINUTE, renewing=[intent])
    backup = world.aws.table.items()
    world.run(40 * MINUTE, renewing=[intent])
    assert node.state == "stopped"

    restore(world, backup)
    world.run(5 * MINUTE, renewing=[intent])
    world.run(HOUR)

    assert node.alive
    assert awaits_approval(world.intent(intent))


def test_hold_and_release_do_not_vouch_for_a_restored_record(world):
    intent = world.open(forever=True)
    (node,) = world.instances(intent)
    world.run(MINUTE)
    backup = world.aws.table.items()
    world.up(intent)
    restore(world, backup)
    world.run(5 * MINUTE)

    hold(world, intent)
    launch.release(world.services, LAUNCHER, intent)
    extend(world, intent, "1m")
    world.run(HOUR)

    assert node.alive
    assert f"leaksweep approve {intent}" in world.events("suspect")[-1]["reason"]


def test_expiring_promises_no_teardown_that_waits_for_approval(world):
    world.launch(ttl="30m")
    world.run(MINUTE)
    restore(world)

    world.run(20 * MINUTE)

    (event,) = world.events("expiring")
    assert "only if an operator approves" in event["reason"]
    assert event["acts_at"] is None
