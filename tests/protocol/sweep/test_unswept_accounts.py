"""An account that has intents and no sweeps is announced, and never passes for clean (P10)."""

import pytest

from leaksweep.service.doctor import checks as doctor_checks
from leaksweep.service.lifecycle.adopt import adopt
from leaksweep.service.lifecycle.launch import Request
from tests.fakes.world import OPERATOR, World, caller
from tests.protocol.scenes import DAY, HOUR, MINUTE, operate
from tests.support.lookups import listed

MEMBER = "222222222222"


@pytest.fixture
def world():
    return World(accounts=MEMBER)


def launched(world, name="train"):
    return world.launch(name, forever=True, by=caller(MEMBER))[0]


def adopted(world):
    node, request = world.ec2(account=MEMBER).instance(), Request("old", "t" * 32, forever=True)
    return adopt(world.services, OPERATOR, request, [node.id], MEMBER)[0].intent.id


def stop_the_sweep_queue(world):
    deliver = world.deliver
    world.deliver = lambda message: None if message.queue == "sweep" else deliver(message)


def mend_the_sweep_queue(world):
    del world.deliver


def remove_the_account(world):
    world.deploy(accounts="")


def put_the_account_back(world):
    world.deploy(accounts=MEMBER)


def story(world):
    told = (e for e in world.events() if "account_unswept" in (e["kind"], e["resolves"]))
    return [event["kind"] for event in told]


def failed_checks(world):
    checks = doctor_checks.checks(world.services)
    return [c for c in checks if not c.ok and c.check == f"sweeps of {MEMBER}"]


@pytest.mark.parametrize(
    ("harm", "mend"),
    [(stop_the_sweep_queue, mend_the_sweep_queue), (remove_the_account, put_the_account_back)],
)
def test_unswept_intents_raise_one_alert_and_show_until_sweeps_are_back(world, harm, mend):
    live, ended = launched(world), launched(world, "ended")
    world.run(5 * MINUTE)
    harm(world)
    world.down(ended, by=OPERATOR)
    world.aws.sqs.waiting.clear()

    world.run(HOUR)

    (event,) = world.events("account_unswept")
    assert (event["account"], event["resources"]) == (MEMBER, sorted([live, ended]))
    assert len(world.alerts("account_unswept")) == 1
    for report in (world.sweep(), world.sweep_on_request()):
        assert not report["complete"]
        assert [each["account"] for each in report["unswept"]] == [MEMBER]
    for account in (None, MEMBER):
        page = listed(world, OPERATOR, account=account)
        assert live in [record.intent.id for record in page.records]
    assert [live in check.detail for check in failed_checks(world)] == [True]

    mend(world)
    world.run(2 * MINUTE)

    assert story(world) == ["account_unswept", "resolved"]
    assert world.sweep()["complete"]
    assert failed_checks(world) == []


def test_account_that_was_never_swept_is_announced_even_after_it_is_removed(world):
    stop_the_sweep_queue(world)
    intent = launched(world)
    world.run(MINUTE)

    remove_the_account(world)
    world.run(MINUTE)

    assert story(world) == ["account_unswept"]
    assert [r.intent.id for r in listed(world, OPERATOR).records] == [intent]


@pytest.mark.parametrize("open_one", [launched, adopted])
def test_account_that_came_and_went_between_two_sweeps_is_announced(world, open_one):
    remove_the_account(world)
    world.run(MINUTE)
    put_the_account_back(world)
    intent = open_one(world)
    remove_the_account(world)

    assert [r.intent.id for r in listed(world, OPERATOR).records] == [intent]
    world.run(HOUR + MINUTE)
    assert story(world) == ["account_unswept"]
    assert not world.sweep_on_request()["complete"]


@pytest.mark.parametrize("remedy", [World.sweep_on_request, put_the_account_back])
def test_nothing_but_a_sweep_from_the_queue_resolves_it(world, remedy):
    launched(world)
    world.run(MINUTE)
    stop_the_sweep_queue(world)
    if remedy is put_the_account_back:
        remove_the_account(world)
    world.run(20 * MINUTE)

    remedy(world)
    world.run(20 * MINUTE)

    assert story(world) == ["account_unswept"]


def test_index_that_cannot_be_read_resolves_nothing(world):
    launched(world)
    world.run(MINUTE)
    remove_the_account(world)
    world.run(MINUTE)
    world.aws.fail("query", times=None, where=lambda call: MEMBER in str(call.params))

    report = world.sweep()

    assert (report["complete"], report["faults"], story(world)) == (False, 1, ["account_unswept"])


@pytest.mark.parametrize("sweep", [World.sweep, World.sweep_on_request])
def test_sweep_that_cannot_look_for_unswept_accounts_is_not_complete(world, sweep):
    launched(world)
    world.run(MINUTE)
    remove_the_account(world)
    world.aws.fail("query", times=None, where=lambda call: MEMBER in str(call.params))

    report = sweep(world)

    assert (report["complete"], report["faults"], story(world)) == (False, 1, [])


def test_removed_account_is_resolved_once_its_last_intent_is_abandoned(world):
    intent = launched(world)
    world.run(MINUTE)
    remove_the_account(world)
    world.down(intent, by=OPERATOR)
    world.run(10 * MINUTE)
    assert story(world) == ["account_unswept"]

    operate(world, "abandon", intent)
    world.run(MINUTE)

    assert story(world) == ["account_unswept", "resolved"]
    assert world.sweep()["complete"]


@pytest.mark.parametrize("harm", [stop_the_sweep_queue, remove_the_account])
def test_account_without_intents_raises_nothing(world, harm):
    world.run(MINUTE)
    harm(world)
    world.run(30 * MINUTE)
    assert (world.events(), world.sweep()["complete"]) == ([], True)


def test_new_account_and_the_sweepers_own_downtime_raise_nothing(world):
    launched(world)
    world.run(10 * MINUTE)
    world.clock.advance(DAY)
    world.sweep()
    world.run(10 * MINUTE)
    assert story(world) == []


def test_launcher_still_lists_only_its_own_account(world):
    launched(world)
    world.run(MINUTE)
    remove_the_account(world)

    for account in (None, MEMBER):
        assert listed(world, caller(), account=account).records == []
