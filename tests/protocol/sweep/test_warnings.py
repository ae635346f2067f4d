"""Owners are told what will happen and when, and no teardown comes before its warning."""

import pytest

from leaksweep.domain.basics.text import utc
from leaksweep.service.lifecycle import launch
from tests.fakes.world import ALERTS_TOPIC, LAUNCHER
from tests.protocol.scenes import HOUR, MINUTE, alive, deletes, hold, operate

SWITCHES = {
    "pause": (lambda w: operate(w, "pause"), lambda w: operate(w, "resume")),
    "report mode": (lambda w: w.deploy(mode="report"), lambda w: w.deploy(mode="enforce")),
}


@pytest.mark.parametrize("switch", SWITCHES)
@pytest.mark.parametrize("off_after", [MINUTE, 3 * MINUTE])
def test_switching_back_on_gives_a_fresh_warning_and_a_full_grace(world, switch, off_after):
    world.launch()
    off, on = SWITCHES[switch]
    world.run(off_after)
    off(world)
    world.run(3 * MINUTE)

    on(world)
    switched_on = world.clock.now()
    world.run(10 * MINUTE)

    warning, (delete, *_) = world.alerts("suspect")[-1], deletes(world)
    assert "Unless it is renewed" in warning.message
    assert warning.time > switched_on
    assert round((delete.time - warning.time) / MINUTE) == 5


def test_grace_starts_only_once_the_warning_has_reached_people(world):
    _, nodes = world.launch()
    mend = world.aws.fail("publish", times=None, where=lambda c: ALERTS_TOPIC in c.params.values())
    world.run(30 * MINUTE)
    assert alive(world, nodes) == nodes

    mend()
    world.run(10 * MINUTE)

    (warning,), (delete, *_) = world.alerts("suspect"), deletes(world)
    assert round((delete.time - warning.time) / MINUTE) == 5


def test_warning_says_when_what_is_lost_and_how_to_prevent_it(world):
    intent, _ = world.launch(ttl="20m", delete=["volumes"])

    world.run(30 * MINUTE)

    ended_at = world.intent(intent).ended.at
    for kind in ("expiring", "suspect"):
        (event,) = world.events(kind)
        assert f"it ends at about {utc(ended_at)}" in event["reason"]
        assert "will be terminated, and its tagged volumes will be deleted" in event["reason"]
        assert f"`leaksweep restore {intent}` can use for 7d. Memory and local" in event["reason"]
        assert event["command"] == f"leaksweep extend {intent} 2h"


def test_hold_and_release_are_events_that_say_who(world):
    intent, (node,) = world.launch(ttl="8h")

    hold(world, intent)
    hold(world, intent)
    launch.release(world.services, LAUNCHER, intent)
    world.run(MINUTE)

    (held,), (released,) = world.events("held"), world.events("released")
    assert LAUNCHER.arn in held["reason"]
    assert LAUNCHER.arn in released["reason"]
    assert (held["resources"], len(world.alerts("held"))) == ([node.id], 1)


def test_relaunch_that_hangs_past_the_ttl_is_not_ended_and_its_owner_is_told(world):
    intent, nodes = world.launch(ttl="20m")
    world.open(reuse=True, token="relaunch")

    for _ in range(HOUR // MINUTE):
        world.renew(intent, token="relaunch")
        world.run(MINUTE)

    assert alive(world, nodes) == nodes
    assert len(world.alerts("overrun")) == 1
    world.run(10 * MINUTE)
    assert alive(world, nodes) == []
    assert [event["resolves"] for event in world.events("resolved")] == ["overrun"]
