"""Commit 1d790c1 keeps no rows and no index of members, and neither may then mislead."""

import pytest

from leaksweep.service.status import overview
from tests.fakes.world import World
from tests.protocol.scenes import MINUTE
from tests.support.lookups import assert_rows_are_true, explained


@pytest.fixture(autouse=True)
def every_list_is_long(monkeypatch):
    monkeypatch.setattr(overview, "FEW", 0)


def test_upgraded_stack_indexes_the_old_records_by_itself(first):
    old = first.World()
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
