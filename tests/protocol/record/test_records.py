"""Stored items: corrupt ones, newer ones, retention and the bounded history."""

import json

import pytest

from leaksweep.domain.basics.errors import BadInput, BadRecord, NotFound
from leaksweep.domain.record.intent import MAX_HISTORY
from leaksweep.service.status import queries
from leaksweep.store.models import FORMAT
from tests.fakes.world import LAUNCHER
from tests.protocol.scenes import DAY, HOUR, MINUTE, alive, down, extend
from tests.support.lookups import listed


def with_body(item, **changes):
    return {**item, "body": {"S": json.dumps(json.loads(item["body"]["S"]) | changes)}}


DAMAGE = {
    "newer format": lambda item: {**item, "v": {"N": str(FORMAT + 1)}},
    "no format": lambda item: {name: value for name, value in item.items() if name != "v"},
    "format of the wrong type": lambda item: {**item, "v": {"S": "one"}},
    "truncated": lambda item: {**item, "body": {"S": item["body"]["S"][:50]}},
    "not an object": lambda item: {**item, "body": {"S": "[]"}},
    "unknown state": lambda item: with_body(item, state="exploded"),
    "time as text": lambda item: with_body(item, opened_at="soon"),
    "time out of range": lambda item: with_body(item, opened_at=1e300),
    "unknown field": lambda item: with_body(item, colour="red"),
    "today's body as format 2": lambda item: {**item, "v": {"N": "2"}},
    "ended with no end": lambda item: with_body(item, state="tearing_down"),
    "another's id": lambda item: with_body(item, id="main-" + "a" * 20),
    "lost members": lambda item: {**item, "pages": {"N": "2"}},
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_bad_record_is_reported_and_skipped_and_its_instances_are_left_alone(world, damage):
    (bad, spared), (_, leaked) = world.launch("bad"), world.launch("good")
    good_item = world.aws.table.item(bad, "intent")
    world.aws.table.put(DAMAGE[damage](good_item))
    world.services.queues.teardown(LAUNCHER.account, [bad])

    world.run(20 * MINUTE)

    assert alive(world, spared + leaked) == spared
    assert [event["resources"] for event in world.events("bad_record")] == [[bad]]
    assert world.events("stray") == []
    assert not world.sweep()["complete"]
    with pytest.raises(BadRecord):
        world.open("bad")
    assert len(listed(world, LAUNCHER).bad_records) == 1

    world.aws.table.put(good_item)
    world.run(MINUTE)
    assert world.events("resolved")[-1]["resolves"] == "bad_record"


def test_corrupt_record_of_a_quiet_intent_is_found_too(world):
    intent, _ = world.launch(forever=True)
    world.run(10 * MINUTE)
    world.aws.table.put(DAMAGE["truncated"](world.aws.table.item(intent, "intent")))

    world.run(MINUTE)

    assert len(world.events("bad_record")) == 1


def test_ttl_takes_only_what_is_closed_and_past_retention(world):
    (closed, _), (stuck, nodes) = world.launch("closed"), world.launch("stuck")
    live, _ = world.launch("live", forever=True)
    nodes[0].protected = True
    world.run(HOUR)

    def remaining():
        world.aws.table.expire()
        return {item["pk"]["S"] for item in world.aws.table.items()}

    world.clock.advance(89 * DAY)
    world.sweep()
    world.drain()  # Its snapshots go, and with them the reason to keep its record.
    assert remaining() >= {closed, stuck, live}
    world.clock.advance(2 * DAY)
    assert remaining() >= {stuck, live}
    assert not remaining() & {closed, f"name#{LAUNCHER.account}#closed"}
    assert world.open("closed") != closed


def test_late_arrival_takes_the_ttl_off_again(world):
    intent, _ = world.launch(keep_disks="off")
    world.run(20 * MINUTE)
    assert "expires" in world.aws.table.item(intent, "members#000")

    world.instances(intent, protected=True)
    world.run(MINUTE)

    assert not any("expires" in i for i in world.aws.table.items() if i["pk"]["S"] == intent)


def test_history_is_bounded_and_keeps_how_it_began_and_ended(world):
    intent, nodes = world.launch(ttl="1h")
    for _ in range(2 * MAX_HISTORY):
        extend(world, intent, "1m")
    down(world, intent)
    for _ in range(MAX_HISTORY):
        world.instances(intent)
        world.run(MINUTE)
    world.run(10 * MINUTE)

    events = [entry.event for entry in world.intent(intent).history]

    assert len(events) == MAX_HISTORY
    assert (events[:2], events[-1], "ended" in events) == (["opened", "up"], "closed", True)
    found = queries.find_any(world.services, LAUNCHER, nodes[0].id, None)
    assert [record.intent.id for record in found.records] == [intent]
    with pytest.raises(NotFound):
        queries.find(world.services, LAUNCHER, "never-opened")


@pytest.mark.parametrize("cursor", ["nonsense", "intent " + "x" * 3000])
def test_cursor_that_we_did_not_give_is_bad_input(world, cursor):
    with pytest.raises(BadInput, match="cursor"):
        listed(world, LAUNCHER, closed=True, cursor=cursor)
