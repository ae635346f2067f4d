"""With `digest=weekly`, people get the report's summary once a week."""

import itertools
from contextlib import suppress
from datetime import UTC, datetime

from leaksweep.service.report import digest, reporting
from tests.fakes import Aws, Clock, Crash
from tests.fakes.world import World
from tests.protocol.scenes import DAY, HOUR, MINUTE, extend
from tests.support.reports import report

WEDNESDAY = datetime(2027, 1, 13, 12, tzinfo=UTC).timestamp()
MONDAY = datetime(2027, 1, 18, tzinfo=UTC).timestamp()


def weekly(at=WEDNESDAY):
    """Return a stack that has swept for a month, and has only now been given the digest."""
    world = World(Aws(Clock(at - 30 * DAY)), digest="off")
    world.sweep()
    world.drain()
    world.clock.advance(30 * DAY)
    world.deploy(digest="Weekly ")
    return world


def go_to(world, time):
    world.clock.advance(time - world.clock.now())
    world.sweep()
    world.drain()


def test_new_stack_sends_its_first_digest_on_monday_even_if_it_has_caught_nothing():
    world = World(Aws(Clock(WEDNESDAY)), digest="weekly")
    world.run(HOUR)
    go_to(world, MONDAY - MINUTE)
    assert world.events() == []
    go_to(world, MONDAY + 1)
    (sent,) = world.alerts("digest")
    assert "no leak since 2027-01-13 12:00 UTC" in sent.message
    assert "incomplete" not in sent.message


def test_stack_that_turned_it_off_gets_no_digest():
    world = World(Aws(Clock(WEDNESDAY)), digest="off")
    for day in range(9):
        go_to(world, WEDNESDAY + day * DAY)
    assert world.events("digest") == []


def test_digest_comes_when_it_is_switched_on_and_then_each_monday_with_what_is_new():
    world = weekly()
    world.launch("train", 2, contact="vision")
    world.run(HOUR)
    go_to(world, MONDAY - MINUTE)
    assert len(world.alerts("digest")) == 1

    go_to(world, MONDAY + 1)
    _, second = world.alerts("digest")
    assert second.subject == "[leaksweep] the stack caught 1 leak: your weekly digest"
    assert "\n".join(report(world, f"{MONDAY + 1 - WEDNESDAY:.0f}s")["summary"]) in second.message
    assert "By owner:\n  vision: 1 leak, $0.016\n" in second.message

    for day in range(1, 8):
        go_to(world, MONDAY + day * DAY + 1)
    *_, third = sent = world.alerts("digest")
    assert len(sent) == 3
    assert "no leak since 2027-01-18 00:00 UTC" in third.message


def test_false_alarm_is_in_the_digest_of_the_week_in_which_it_shows():
    world = weekly(MONDAY - 3 * DAY)
    world.deploy(mode="report")
    go_to(world, MONDAY - 3 * DAY + 1)
    go_to(world, MONDAY - HOUR)
    intent, _ = world.launch(ttl="10m")
    world.run(2 * HOUR)
    extend(world, intent, "30d")
    go_to(world, MONDAY + 7 * DAY + 1)
    *_, before, after = (each.message for each in world.alerts("digest"))
    assert "None of them was wanted again" in before
    assert "Enforcing would have been wrong about 1 of them" in after


def test_digest_that_is_switched_on_late_on_sunday_is_not_sent_again_that_night():
    world = weekly(MONDAY - HOUR)
    world.run(3 * HOUR)
    assert len(world.alerts("digest")) == 1


def test_sweeps_and_workers_that_overlap_send_one_digest():
    world = weekly()
    world.sweep()
    world.sweep()
    first, second = (each for each in iter(world.aws.sqs.take, None) if "digest" in each.body)

    def overtake(call):
        world.clock.advance(1)
        world.deliver(second)

    world.aws.on("query", overtake)
    world.deliver(first)
    world.run(10 * MINUTE)
    assert (len(world.alerts("digest")), len(world.events("digest"))) == (1, 1)


def test_worker_that_dies_at_any_call_loses_no_digest_and_makes_no_second():
    for calls in itertools.count():
        world, crashed = weekly(), True
        world.sweep()
        disarm = world.aws.crash(skip=calls, after=True)
        with suppress(Crash):
            digest.write(world.services, world.clock.now() + 60)
            crashed = False
        disarm()
        world.run(3 * MINUTE)
        assert len(world.alerts("digest")) == 1
        if not crashed:
            break
    assert calls > 3


def test_digest_that_runs_out_of_time_says_that_it_is_incomplete(monkeypatch):
    world = World(Aws(Clock(WEDNESDAY)))
    world.launch("a")
    world.launch("b")
    world.run(20 * MINUTE)
    go_to(world, MONDAY)
    world.deploy(digest="weekly")
    monkeypatch.setattr(reporting, "_SIZES", (1,))
    digest.write(world.services, deadline=world.clock.now())
    world.run(MINUTE)
    (sent,) = world.alerts("digest")
    assert "This is incomplete" in sent.message
    assert "no time to read every record" in sent.message
