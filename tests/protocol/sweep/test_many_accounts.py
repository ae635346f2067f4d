"""Member accounts share invocations of the sweeper, and none holds up the others (P8)."""

import io
import json
import threading
from collections import Counter
from types import SimpleNamespace

import pytest

from leaksweep.cloud import queues
from leaksweep.cloud.parallel import in_threads, in_turn
from leaksweep.handlers import sweeper, wiring
from leaksweep.local.environment import DEFAULT_REGIONS
from leaksweep.service.sweep import run as sweep
from tests.fakes import HUB, Aws, aws_error
from tests.fakes.world import SWEEP_TIMEOUT, World, caller
from tests.protocol.scenes import HOUR, MINUTE

MEMBERS = [str(200_000_000_000 + n) for n in range(60)]
MOST = [str(200_000_000_000 + n) for n in range(200)]
FIRST, SECOND, THIRD = MEMBERS[:3]


@pytest.fixture
def world():
    return World(accounts=",".join(MEMBERS))


def queue_sweeps(world):
    """Run the scheduled sweep, and return the messages that it queued for the others."""
    world.sweep()
    messages = list(iter(world.aws.sqs.take, None))
    return [queues.read(each.body, queues.Sweep) for each in messages if each.queue == "sweep"]


def deliver(world, message):
    report = sweep.queued(world.services, message, world.clock.now() + MINUTE)
    return [each["account"] for each in report["accounts"]]


def swept_at(world, account):
    return world.services.store.accounts.get(account).swept_at


def test_every_account_is_swept_once_in_a_period_by_twenty_invocations(world):
    messages = queue_sweeps(world)

    assert len(messages) == 20
    assert sorted(account for each in messages for account in deliver(world, each)) == MEMBERS


def test_leak_in_a_shared_invocation_is_torn_down_and_its_neighbour_is_not(world):
    _, (leaked,) = world.launch(by=caller(SECOND))
    _, (wanted,) = world.launch(by=caller(THIRD), forever=True)

    world.run(10 * MINUTE)

    world.ec2(account=SECOND).now()
    assert (leaked.alive, wanted.alive) == (False, True)


def test_account_that_hangs_holds_up_none_that_shares_its_invocation(monkeypatch):
    world = World(accounts=",".join(MEMBERS), parallel=in_threads)
    run, others_done, waited = sweep.AccountSweep.run, threading.Semaphore(0), []

    def hang_in_the_first(work, all_kinds):
        if work.account == FIRST:
            waited.extend(others_done.acquire(timeout=20) for _ in range(2))
            raise TimeoutError
        report = run(work, all_kinds)
        others_done.release()
        return report

    monkeypatch.setattr(sweep.AccountSweep, "run", hang_in_the_first)
    deliver(world, queues.Sweep([FIRST, SECOND, THIRD], world.clock.now()))

    assert waited == [True, True]
    assert [bool(swept_at(world, each)) for each in (FIRST, SECOND, THIRD)] == [False, True, True]


def test_backlog_is_answered_by_one_sweep_of_each_account(world):
    backlog = []
    for _ in range(3):
        backlog += queue_sweeps(world)
        world.clock.advance(MINUTE)

    assert sorted(account for each in backlog for account in deliver(world, each)) == MEMBERS


def test_sweep_that_is_dated_in_the_future_answers_no_request(world):
    ahead = world.clock.now() + HOUR
    world.services.store.accounts.change(lambda state, _: setattr(state, "swept_at", ahead), FIRST)

    assert deliver(world, queues.Sweep([FIRST], world.clock.now())) == [FIRST]


def test_no_account_starves_when_only_half_can_be_swept_in_a_period(world):
    world.run(MINUTE)
    turns = Counter()
    for _ in range(4):
        world.clock.advance(MINUTE)
        for message in queue_sweeps(world)[:10]:
            turns.update(deliver(world, message))

    assert turns == dict.fromkeys(MEMBERS, 2)


def test_account_that_crashes_its_invocation_ends_up_alone(world):
    for _ in range(7):
        for message in queue_sweeps(world):
            if FIRST not in message.accounts:
                deliver(world, message)
        world.clock.advance(MINUTE)

    assert {swept_at(world, each) for each in MEMBERS[1:]} == {world.clock.now() - MINUTE}


def test_sweep_stores_how_large_and_how_slow_its_account_was(world):
    world.launch(count=3, by=caller(FIRST))
    world.aws.on("describe_instance_status", lambda _: world.clock.advance(25))

    deliver(world, queues.Sweep([FIRST], world.clock.now()))

    state = world.services.store.accounts.get(FIRST)
    assert (state.instances, state.seconds) == (3, 25)


def test_account_whose_turn_it_is_has_every_kind_listed_early(world):
    world.run(MINUTE)
    before = {each: world.services.store.accounts.get(each).services_at for each in MEMBERS}

    world.run(3 * MINUTE)

    states = world.services.store.accounts.all()
    assert sum(states[each].services_at > before[each] for each in MEMBERS) == 3


def test_accounts_are_queued_even_if_their_states_cannot_be_read(world):
    world.aws.fail("query", times=None, where=lambda call: "'account'" in str(call.params))

    assert sorted(a for each in queue_sweeps(world) for a in each.accounts) == MEMBERS


def test_price_that_is_known_is_read_once_an_hour_for_all_the_accounts():
    world = World(accounts=f"{FIRST},{SECOND}")
    for account in (FIRST, SECOND):
        world.launch(by=caller(account), forever=True)
    world.run(5 * MINUTE)
    world.aws.calls.clear()

    world.run(HOUR)

    assert sum("'price'" in str(call.params) for call in world.aws.calls_to("get_item")) == 1


def test_account_that_is_slow_to_fail_counts_as_slow_and_keeps_its_size(world):
    member = "222222222222"
    world.deploy(accounts=member)
    world.launch(count=3, by=caller(member), forever=True)
    world.run(120)
    world.aws.on("get_caller_identity", lambda _: world.clock.advance(45), account=member)
    world.aws.fail("get_caller_identity", account=member)
    world.sweep()
    world.drain()
    state = world.services.store.accounts.get(member)
    assert (state.seconds, state.instances) == (45, 3)


# `leaksweep sweep`


def test_sweep_on_request_stays_within_lambdas_threads():
    """Each job is taken to overlap with all those that may run beside it."""
    at_once, most = 1, 0

    def counted(jobs, threads, timeout):
        nonlocal at_once, most
        outer, at_once = at_once, at_once * max(1, min(threads, len(jobs)))
        most = max(most, at_once)
        results, at_once = in_turn(jobs, threads, timeout), outer
        return results

    aws = Aws(validate=False, regions=DEFAULT_REGIONS[-6:])
    report = World(aws, counted, regions="all", accounts=",".join(MOST)).sweep_on_request()

    assert (report["complete"], len(report["accounts"])) == (True, 201)
    assert most <= 512


def sweep_through_lambda(world, refuse=None):
    """Return the operator's report, and the accounts that each invocation swept."""
    invocations, one_at_a_time = [], threading.Lock()
    context = SimpleNamespace(get_remaining_time_in_millis=lambda: SWEEP_TIMEOUT * 1000)

    def invoke(FunctionName, Payload):
        if refuse and refuse in Payload:
            raise aws_error("TooManyRequestsException")
        with one_at_a_time:
            report = sweeper.handle(world.services, json.loads(Payload), context)
        invocations.append([each["account"] for each in report["accounts"]])
        return {"Payload": io.StringIO(json.dumps(report))}

    operator = wiring.build(world.env, clients=lambda *_: SimpleNamespace(invoke=invoke))
    return operator.sweep_now(), invocations


def test_sweep_on_request_gives_200_accounts_the_time_of_many_invocations():
    world = World(Aws(validate=False), accounts=",".join(MOST))
    world.instances(f"main-{'a' * 20}", account=MOST[-1])

    report, invocations = sweep_through_lambda(world)

    assert max(map(len, invocations)) == 10
    assert [each["account"] for each in report["accounts"]] == [HUB, *MOST]
    assert (report["complete"], [each["account"] for each in report["strays"]]) == (True, MOST[-1:])


def test_accounts_whose_invocation_fails_are_named_and_the_sweep_is_incomplete(world):
    report, _ = sweep_through_lambda(world, refuse=MEMBERS[10])

    assert [each["account"] for each in report["unreadable"]] == MEMBERS[9:19]
    assert (report["complete"], report["finished"], len(report["accounts"])) == (False, False, 51)
