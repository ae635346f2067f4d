"""The previous release keeps no rows and no index of members, and neither may then mislead."""

import pytest

from leaksweep.service.status import overview
from tests.fakes.world import LAUNCHER, World
from tests.protocol.scenes import MINUTE
from tests.support.lookups import assert_rows_are_true, explained


@pytest.fixture(autouse=True)
def every_list_is_long(monkeypatch):
    monkeypatch.setattr(overview, "FEW", 0)


def test_upgraded_stack_indexes_the_old_records_by_itself(previous):
    old = previous.World()
    made = dict(old.launch(name, forever=True) for name in ("live", "closed"))
    old.down(list(made)[1])
    old.run(20 * MINUTE)

    world = World(old.aws)
    for minutes, scanned in ((1, True), (4, False)):
        world.run(minutes * MINUTE)
        assert [explained(world, node) for (node,) in made.values()] == [
            ([intent], scanned) for intent in made
        ]
        assert bool(assert_rows_are_true(world)) == scanned


@pytest.mark.parametrize("sweeps", [True, False])
def test_what_was_changed_during_a_rollback_is_shown_and_found(previous, sweeps):
    world = World()
    changed, _ = world.launch("changed", forever=True)
    world.run(MINUTE)
    assert assert_rows_are_true(world) == set()

    old = previous.World(world.aws)
    old.tokens = world.tokens
    previous.launch.hold(old.services, LAUNCHER, changed)
    (added,) = old.instances(changed)
    old.renew(changed, [added])
    if sweeps:
        old.clock.advance(MINUTE)
        old.run(MINUTE)
        assert explained(world, added) == ([changed], True)

    assert assert_rows_are_true(world) == {changed}
    world.run(MINUTE, [changed])
    assert assert_rows_are_true(world) == {changed}
    world.run(11 * MINUTE)
    assert assert_rows_are_true(world) == set()
    assert explained(world, added) == ([changed], False)
