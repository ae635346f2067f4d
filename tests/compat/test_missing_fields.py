"""Commit 1d790c1 stored no terms, no verdict on strays, no watches and no stamp (P9)."""

import pytest

from tests.fakes.world import World
from tests.protocol.record.test_terms import (
    attach,
    heartbeat,
    strays_on_both_sides,
)
from tests.protocol.scenes import DAY, HOUR, MINUTE, alive, down, operate
from tests.protocol.sweep.test_coverage import closed


def upgraded(old, **settings):
    world = World(old.aws, **settings)
    world.tokens = old.tokens
    return world


def test_stray_in_a_group_of_an_older_record_survives_retry(first):
    stray = (old := first.World()).ec2().instance()
    old.run(HOUR)
    intent = old.open(ttl="8h")
    old.ec2().tag(stray, old.tags(intent))
    old.up(intent)
    old.run(MINUTE)
    group = old.ec2().group(old.tags(intent), child_tags=old.tags(intent))
    attach(old, group, stray, {})
    down(old, intent)
    old.run(10 * MINUTE)
    world = upgraded(old, skew="1d")

    operate(world, "retry", intent)
    world.run(10 * MINUTE)

    assert alive(world, [stray, group]) == [stray, group]


def test_stray_of_an_older_record_survives_wider_windows(first):
    intent, strays = strays_on_both_sides(old := first.World())
    world = upgraded(old, skew="10m", late_window="6h", period="10m")

    for stray in strays:
        world.ec2().untag(stray, "leaksweep-intent")
    world.run(HOUR)
    for stray in strays:
        world.ec2().tag(stray, world.tags(intent))
    world.run(DAY + HOUR)

    assert alive(world, strays) == strays


@pytest.mark.parametrize("is_up", [True, False])
def test_older_record_keeps_the_lease_that_its_renewals_show(first, is_up):
    old = first.World(lease="40m")
    intent = old.launch()[0] if is_up else old.open()
    heartbeat(old, intent, 10 * MINUTE, times=3)
    old.clock.advance(10 * MINUTE)
    world = upgraded(old, lease="2m", kinds="all")

    world.renew(intent)

    assert world.intent(intent).lease(world.settings) == 40 * MINUTE
    assert world.intent(intent).terms.kinds == ["ec2"]


def test_late_window_that_the_first_release_stored_is_kept(first):
    intent = closed(old := first.World(), delete=["volumes"])
    closed(world := upgraded(old), "another")

    volume = world.ec2().create("volume", world.tags(intent))
    world.run(2 * MINUTE)

    assert not volume.alive


@pytest.mark.parametrize(("unused_for", "paused"), [(MINUTE, False), (5 * MINUTE, True)])
def test_table_without_a_stamp_is_trusted_only_if_it_was_in_use(first, unused_for, paused):
    (old := first.World()).run(MINUTE)
    world = upgraded(old)

    world.clock.advance(unused_for)

    assert [world.sweep()["paused"] for _ in range(2)] == [paused, paused]
