"""`explain` finds a resource without a scan, and never misses one because of that."""

import pytest

from leaksweep.domain.record.control import INDEX_EVERY
from leaksweep.service.status import indexing, queries
from leaksweep.store import pages
from tests.fakes.world import LAUNCHER, World, caller
from tests.protocol.scenes import DAY, HOUR, MINUTE, alive, down, operate
from tests.support.lookups import explained, next_turn

NOBODY = "i-0123456789abcdef0"


@pytest.fixture
def world():
    world = World()
    next_turn(world)
    return world


def keys(world, prefix):
    return [item for item in world.aws.table.items() if item["pk"]["S"].startswith(prefix)]


def is_backfill(scan):
    return bool(scan.params.get("ConsistentRead"))


def forget_index(world):
    """Return the table's items as a release with no index would have left them."""
    derived = ("member#", "unindexed")
    return [item for item in world.aws.table.items() if not item["pk"]["S"].startswith(derived)]


def test_member_is_found_at_once_and_after_the_worker_has_indexed_it(world):
    intent, (node,) = world.launch(forever=True)
    assert explained(world, node) == ([intent], False)

    next_turn(world)

    assert keys(world, "unindexed") == []
    assert explained(world, node) == ([intent], False)
    assert explained(world, NOBODY) == ([], False)


def test_read_units_do_not_grow_with_the_table(world):
    def units():
        next_turn(world)
        before = world.aws.table.read_units
        explained(world, node)
        return world.aws.table.read_units - before

    _, (node,) = world.launch(forever=True)
    alone = units()
    for number in range(30):
        world.launch(f"other-{number}", 4, forever=True)
    assert units() == alone <= 10


def test_resource_in_two_records_is_found_in_both_but_only_in_ones_own_account(world, monkeypatch):
    monkeypatch.setattr(queries, "PAGE", 1)
    first, (node,) = world.launch("first", forever=True)
    next_turn(world)
    second = world.open("second", forever=True)
    world.up(second, [node])

    assert explained(world, node, LAUNCHER) == (sorted([first, second]), False)
    assert explained(world, node, caller("210987654321")) == ([], False)


def test_entries_expire_with_their_record_and_a_late_arrival_renews_them(world):
    intent, (node,) = world.launch(forever=True)
    down(world, intent)
    world.run(20 * MINUTE)
    expiry = world.aws.table.item(intent, "intent")["expires"]
    assert {item["expires"]["N"] for item in keys(world, "member#")} == {expiry["N"]}

    (late,) = world.instances(intent)
    world.run(30 * MINUTE)
    later = world.aws.table.item(intent, "intent")["expires"]
    assert later != expiry
    assert {item["expires"]["N"] for item in keys(world, "member#")} == {later["N"]}
    assert explained(world, node) == explained(world, late) == ([intent], False)

    world.clock.advance(91 * DAY)
    world.aws.table.expire()
    assert keys(world, ("member#", "rows#", "unindexed")) == []


def test_member_that_leaves_its_record_leaves_the_index(world):
    intent = world.open(forever=True)
    world.up(intent, [NOBODY])
    indexing.run(world.services, world.clock.now() + MINUTE)
    assert len(keys(world, "member#")) == 1

    world.services.store.intents.change(intent, lambda record: record.members.clear())
    assert explained(world, NOBODY) == ([], False)
    indexing.run(world.services, world.clock.now() + MINUTE)

    assert keys(world, "member#") == []


def test_member_that_moves_to_a_page_that_the_backfill_has_passed_is_found(world, monkeypatch):
    monkeypatch.setattr(pages, "PAGE", 1)
    intent, (first, second) = world.launch(count=2, forever=True)
    world.aws.table.restore(forget_index(world))
    world.faults.items_per_page = 1

    def move(_):
        world.services.store.intents.change(intent, lambda record: record.members.pop(first.id))

    def resumes_after_first_page(call):
        return call.params.get("ExclusiveStartKey", {}).get("sk") == {"S": "members#000"}

    world.aws.on("scan", move, where=resumes_after_first_page)
    indexing.run(world.services, world.clock.now() + MINUTE)

    assert list(world.record(intent).members) == [second.id]
    assert explained(world, second) == ([intent], False)


def test_restored_table_is_scanned_until_it_is_indexed_anew(world):
    intent, (node,) = world.launch(forever=True)
    next_turn(world)
    world.aws.table.restore(forget_index(world))
    assert explained(world, node) == ([intent], True)

    next_turn(world)
    operate(world, "resume")

    assert explained(world, node) == ([intent], False)


def test_backfill_goes_on_over_several_messages_and_is_not_trusted_before_its_end(world):
    made = dict(world.launch(f"c{number}", forever=True) for number in range(3))
    world.aws.table.restore(forget_index(world))
    world.faults.items_per_page = 2
    world.aws.on("scan", lambda call: world.clock.advance(25 * is_backfill(call)), times=None)
    world.clock.advance(INDEX_EVERY)
    world.sweep()

    runs = 0
    while message := world.aws.sqs.take():
        for intent, (node,) in made.items():
            assert explained(world, node)[0] == [intent]
        world.deliver(message)
        runs += "index" in message.body

    assert runs > 1
    assert [explained(world, node) for (node,) in made.values()] == [([i], False) for i in made]


@pytest.mark.parametrize("calls_before", range(4))
def test_worker_that_fails_at_any_write_loses_no_member(world, calls_before):
    intent, nodes = world.launch(count=60, forever=True)
    world.faults.short_batches = 0.3
    world.aws.fail("batch_write_item", "InternalServerError", skip=calls_before)

    assert indexing.run(world.services, world.clock.now() + MINUTE) == 1
    assert all(explained(world, node) == ([intent], False) for node in nodes)
    assert indexing.run(world.services, world.clock.now() + MINUTE) == 0

    assert keys(world, "unindexed") == []
    assert all(explained(world, node) == ([intent], False) for node in nodes)


def test_slow_worker_is_not_overtaken_by_another(world):
    intent = world.open(forever=True)
    world.up(intent, [NOBODY])
    change, member = world.services.store.intents.change, world.record(intent).members[NOBODY]
    change(intent, lambda record: record.members.clear())

    def return_and_index(_):
        change(intent, lambda record: record.members.update({NOBODY: member}))
        indexing.run(world.services, world.clock.now() + MINUTE)

    world.aws.on("batch_write_item", return_and_index)
    indexing.run(world.services, world.clock.now() + MINUTE)

    assert explained(world, NOBODY) == ([intent], False)


def test_teardown_needs_no_indexing(world):
    world.aws.fail("batch_write_item", "AccessDeniedException", times=None)
    intent, nodes = world.launch()
    world.run(HOUR)

    assert (alive(world, nodes), world.intent(intent).state) == ([], "closed")
    assert explained(world, nodes[0]) == ([intent], False)
