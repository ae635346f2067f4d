"""A full record, an oversize write, throttling or a long chain never leaves a teardown stuck."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from leaksweep.domain.members import update
from leaksweep.domain.record.intent import Member
from leaksweep.service.status import queries
from leaksweep.service.teardown.attempt import MAX_HOPS
from tests.fakes import aws_error
from tests.fakes.world import OPERATOR, World
from tests.protocol.scenes import HOUR, MINUTE, alive, down, hold, operate

LIMIT = 40


@pytest.fixture
def small_records(monkeypatch):
    monkeypatch.setattr(update, "MAX_MEMBERS", LIMIT)


@pytest.mark.usefixtures("small_records")
def test_leftovers_that_fill_the_record_crowd_out_no_instance(world):
    intent, nodes = world.launch(ttl="8h")
    for _ in range(LIMIT + 10):
        world.ec2().create("volume", world.tags(intent))
    down(world, intent)
    world.run(2 * MINUTE)

    nodes += world.instances(intent, LIMIT)
    world.run(20 * MINUTE)

    assert alive(world, nodes) == []
    assert world.intent(intent).state == "closed"
    assert world.open() != intent


@pytest.mark.usefixtures("small_records")
@pytest.mark.parametrize("still_running", [False, True])
def test_instances_that_lost_the_tag_crowd_out_no_member(world, still_running):
    intent = world.open(forever=True)
    world.up(intent)
    former = world.instances(intent, LIMIT)
    world.run(2 * MINUTE)
    for node in former:
        world.ec2().untag(node, "leaksweep-intent")
    world.run(2 * MINUTE)
    for node in [] if still_running else former:
        world.ec2().terminate(node)
    (member,) = world.instances(intent)
    world.run(2 * MINUTE)

    down(world, intent)
    world.run(10 * MINUTE)

    assert alive(world, [member, *former]) == (former if still_running else [])
    running = [m for m in world.record(intent).members.values() if m.state == "running"]
    assert len(running) == len(world.ec2().alive())


def test_record_too_large_for_a_transaction_is_packed(world):
    intent, parent = world.open(), "asg/us-east-1/" + "g" * 255
    many = {
        f"i-{number:017x}": Member(id=f"i-{number:017x}", parent=parent, tagged=True)
        for number in range(update.MAX_MEMBERS)
    }

    world.services.store.intents.change(intent, lambda record: record.members.update(many))

    assert world.record(intent).members == many
    assert "deflated" in world.aws.table.item(intent, "members#000")["body"]["S"]
    found = queries.find_any(world.services, OPERATOR, f"i-{7:017x}", None)
    assert [record.intent.id for record in found.records] == [intent]


def test_replacement_in_an_abandoned_group_stays_abandoned(world):
    intent = world.open(ttl="8h")
    tags = world.tags(intent)
    group = world.ec2().group(tags, size=2, child_tags=tags, undeletable="AccessDenied")
    down(world, intent)
    world.run(10 * MINUTE)
    operate(world, "abandon", intent)

    world.ec2().terminate(group.children[0])
    world.run(HOUR)

    assert world.intent(intent).state == "closed"
    assert (len(world.events("teardown_failed")), world.events("late_arrival")) == (1, [])
    group.undeletable = None
    operate(world, "retry", intent)
    world.run(10 * MINUTE)
    assert world.ec2().alive(None) == []


@pytest.mark.parametrize("code", ["ThrottlingError", "ProvisionedThroughputExceeded"])
def test_throttled_transaction_is_tried_again_after_a_pause(world, code):
    def throttle(call):
        reasons = [{"Code": code}] * len(call.params["TransactItems"])
        raise aws_error("TransactionCanceledException", CancellationReasons=reasons)

    intent, _ = world.launch()
    world.aws.on("transact_write_items", throttle, times=10)
    began = world.clock.now()

    assert hold(world, intent).intent.hold
    assert world.clock.now() > began


@pytest.mark.parametrize("is_up", [False, True])
def test_hold_gets_through_a_flood_of_renewals(world, is_up):
    intent = world.open()
    (world.up if is_up else world.renew)(intent, world.instances(intent, 3))
    renewing = []

    def renew_in_between(_):
        if not renewing:
            renewing.append(True)
            world.clock.advance(0.05)
            world.renew(intent)
            renewing.clear()

    world.aws.on(None, renew_in_between, times=None, service="dynamodb")

    assert hold(world, intent).intent.hold


def test_200_renewals_at_once_all_succeed_with_one_write_between_them(world):
    intent, _ = world.launch()
    world.clock.advance(10.1)
    world.aws.calls.clear()
    all_have_read = threading.Barrier(200, timeout=60)
    world.aws.on("get_item", lambda _: world.clock.advance(0.001), times=None)
    world.aws.on("update_item", lambda _: all_have_read.wait(), times=200)
    promised = world.clock.now() + 2 * MINUTE

    with ThreadPoolExecutor(200) as pool:
        answers = list(pool.map(world.renew, [intent] * 200))

    assert min(answer.intent.lifetime.expires_at for answer in answers) >= promised
    assert len([call for call in world.aws.calls_to("update_item") if not call.error]) == 1


def test_chain_of_workers_stops_before_lambda_cuts_it():
    world = World(attempts=10, backoff="1s")
    intent = world.open()
    (node,) = world.instances(intent, protected=True)
    world.down(intent)
    world.aws.sqs.waiting.clear()
    world.services.queues.teardown(OPERATOR.account, [intent], hops=MAX_HOPS - 1)

    world.drain()
    assert [json.loads(m.body)["hops"] for m in world.aws.sqs.waiting] == [MAX_HOPS]
    world.clock.advance(10)
    world.drain()

    assert world.aws.sqs.waiting == []
    node.protected = False
    world.run(2 * MINUTE)
    assert not node.alive
