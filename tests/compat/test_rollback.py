"""Today's code writes a table, and the previous release takes over."""

import pytest

from leaksweep.service.lifecycle import adopt, launch
from tests.fakes.world import OPERATOR, World
from tests.protocol.scenes import HOUR, MINUTE, alive, deletes, hold, operate


@pytest.fixture
def world():
    world = World()
    world.sweep()
    return world


def roll_back(world, previous):
    old = previous.World(world.aws)
    old.tokens = world.tokens
    return old


def items_of(world, intent):
    return [item for item in world.aws.table.items() if item["pk"]["S"] == intent]


def test_format_2_record_is_reported_and_its_cluster_left_alone(world, previous):
    intent, nodes = world.launch("patient", 2, lease="30m")
    _, leaked = world.launch("leaked")
    world.run(MINUTE)
    assert world.aws.table.item(intent, "intent")["v"] == {"N": "2"}
    stored = items_of(world, intent)

    old = roll_back(world, previous)
    old.run(2 * HOUR)

    assert any(intent in event["reason"] for event in old.events("bad_record"))
    assert (alive(world, nodes), alive(world, leaked)) == (nodes, [])
    assert items_of(world, intent) == stored


def test_cluster_that_is_only_to_be_stopped_is_never_terminated(world, previous):
    world.deploy(enrol="tag")
    parked, (stopped,) = world.launch("parked", ttl="1m", on_expiry="stop", keep_stopped="10m")
    world.run(10 * MINUTE)
    assert (world.intent(parked).parked, stopped.state) == (True, "stopped")
    expiring, nodes = world.launch("expiring", ttl="5m", on_expiry="stop")
    nodes += world.ec2().instances(1, {"leaksweep-ttl": "5m"})
    world.run(MINUTE)
    (enrolled,) = (event["intent"] for event in world.events("enrolled"))
    stored = {intent: items_of(world, intent) for intent in (parked, expiring, enrolled)}
    assert {world.aws.table.item(intent, "intent")["v"]["N"] for intent in stored} == {"2"}
    earlier = deletes(world)

    old = roll_back(world, previous)
    old.run(40 * MINUTE)

    reported = " ".join(event["reason"] for event in old.events("bad_record"))
    assert [intent for intent in stored if intent not in reported] == []
    assert deletes(world) == earlier
    assert {intent: items_of(world, intent) for intent in stored} == stored

    World(world.aws, enrol="tag").run(15 * MINUTE)
    assert [each.state for each in (stopped, *nodes)] == ["terminated", "stopped", "stopped"]


def test_adopted_group_is_left_alone_until_the_next_upgrade(world, previous):
    group = world.ec2().group(size=2, born=world.clock.now() - HOUR)
    request = launch.Request("old", world.new_token(), ttl="5m")
    record, _ = adopt.adopt(
        world.services, OPERATOR, request, [group.children[0].id], with_group=True
    )
    for each in (group, *group.children):
        world.ec2().tag(each, world.tags(record.intent.id))

    old = roll_back(world, previous)
    old.run(30 * MINUTE)
    assert any(record.intent.id in event["reason"] for event in old.events("bad_record"))
    assert deletes(world) == []

    World(world.aws).run(20 * MINUTE)
    assert world.ec2().alive(None) == []


def test_format_1_records_are_read_and_handled(world, previous):
    beating, wanted = world.launch("beating")
    held, nodes = world.launch("held")
    hold(world, held)
    wanted += nodes + world.launch("forever", forever=True)[1]
    escalated, (protected,) = world.launch("escalated")
    protected.protected = True
    world.down(escalated)
    world.run(10 * MINUTE, [beating])
    suspect, unwanted = world.launch("suspect")
    ttl, nodes = world.launch("ttl", ttl="30m")
    ending, more = world.launch("ending", forever=True)
    world.run(4 * MINUTE, [beating])
    world.down(ending)
    assert world.intent(suspect).suspect_since and world.events("teardown_failed", escalated)
    assert {item["v"]["N"] for item in world.aws.table.items()} == {"1"}

    old = roll_back(world, previous)
    page = previous.queries.page(old.services, OPERATOR, closed=True)
    assert (len(page.cases), page.bad_records) == (7, [])
    protected.protected = False
    old.run(HOUR, [beating])

    assert alive(world, [*wanted, *unwanted, *nodes, *more, protected]) == wanted
    assert {old.intent(each).state for each in (escalated, suspect, ttl, ending)} == {"closed"}
    assert old.events("bad_record") == old.events("table_restored") == []


def test_pause_and_an_accounts_open_incident_are_remembered(world, previous):
    stray = world.ec2().instances(1, {"leaksweep-intent": "main-" + "a" * 20})
    world.run(10 * MINUTE)
    _, nodes = world.launch("leaked")
    operate(world, "pause")
    assert len(world.events("stray")) == 1

    old = roll_back(world, previous)
    old.run(30 * MINUTE)
    assert alive(world, nodes) == nodes
    previous.operations.resume(old.services, OPERATOR)
    old.run(30 * MINUTE)

    assert alive(world, nodes + stray) == stray
    assert (len(old.events("stray")), old.events("bad_record")) == (1, [])


def test_upgrading_again_finds_the_format_2_intent_as_it_was(world, previous):
    intent, nodes = world.launch("patient", lease="1h")
    roll_back(world, previous).run(20 * MINUTE)

    again = World(world.aws)
    again.run(35 * MINUTE)
    assert alive(world, nodes) == nodes
    again.run(30 * MINUTE)
    assert (alive(world, nodes), again.intent(intent).state) == ([], "closed")
