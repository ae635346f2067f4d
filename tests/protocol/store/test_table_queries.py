"""What is under one key is read whole and in order, however DynamoDB pages it."""

import pytest

from leaksweep.store.batch import Batch
from leaksweep.store.models import Item
from leaksweep.store.reading import query

KEYS = list("abcdefg")


@pytest.fixture
def read(world):
    table = world.services.store.table
    batch = Batch(table)
    for key in KEYS:
        batch.put(("letters", key))
    batch.flush()
    return lambda *within, **how: [it.sk for it in query(table.Item, "letters", *within, **how)]


@pytest.mark.parametrize("per_page", [1, 2, 7, None])
def test_range_limit_and_direction_hold_across_pages(world, read, per_page):
    world.faults.items_per_page = per_page

    assert read() == read(limit=100) == KEYS
    assert read(limit=5) == KEYS[:5]
    assert read(backwards=True) == KEYS[::-1]
    assert read(Item.sk > "b", limit=3) == ["c", "d", "e"]


def test_read_is_consistent_unless_it_may_lag(world, read):
    world.faults.read_lag = 60

    assert read() == KEYS
    assert read(may_lag=True) == []
