"""Faults that the simulation found, each reduced to one scene."""

from tests.integration.protocol.scenes import MINUTE, down
from tests.integration.protocol.test_terms import group_with_an_older_instance


def resolved(world):
    return [event["resolves"] for event in world.events("resolved")]


def test_stray_that_is_kept_with_its_group_is_not_resolved_until_it_has_gone(world):
    intent, _, old = group_with_an_older_instance(world)
    world.run(2 * MINUTE)
    assert world.events("stray")[0]["resources"] == [old.id]

    down(world, intent)
    world.run(20 * MINUTE)
    assert resolved(world) == []

    world.ec2().terminate(old)
    world.run(5 * MINUTE)
    assert resolved(world) == ["stray"]
