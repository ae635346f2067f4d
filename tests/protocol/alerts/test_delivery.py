"""People's topics are paced and merged, and no alert is lost on the way (P7, P8)."""

import json
import random
import sys
from contextlib import suppress

import pytest

from leaksweep.domain.basics.errors import Unavailable
from leaksweep.domain.record.alert import Draft, outbox_key
from leaksweep.service.alerts import publisher
from tests.fakes import Aws, Crash, aws_error
from tests.fakes.world import ALERTS_TOPIC, EVENTS_TOPIC, WORKER_TIMEOUT, World
from tests.protocol.scenes import MINUTE, extend, operate
from tests.simulation.scheduler import Scheduler
from tests.support.burst import (
    CHAT_TOPIC,
    PEOPLES_TOPICS,
    Burst,
    alerts_in,
    busiest_second,
    store_alerts,
)

ACCOUNT = "123456789012"


def stored(world, kind="kept", number=0, contact="", resolves="", **fields):
    """Store an alert about the cluster with this number."""
    about = {"intent": f"main-{number:020}", "name": f"job-{number}", "account": ACCOUNT}
    draft = Draft(kind, f"It is about job-{number}.", **fields)
    (alert,) = store_alerts(world, draft, contact=contact, resolves=resolves, **about)
    world.clock.advance(0.001)
    return alert


def flush(world, seconds=50):
    """Publish as a worker does."""
    return publisher.flush(world.services, world.clock.now() + seconds)


def sent_to(world, topic):
    return [each for each in world.aws.sns.published if each.topic == topic]


def kinds_sent(world):
    return [each.attributes["kind"] for each in world.alerts()]


def to(topic):
    return lambda call: call.params["TopicArn"] == topic


def is_empty(world):
    return not list(world.services.store.outbox.unsent())


def start_cool_down(world, kind):
    for number in range(100, 103):
        stored(world, kind, number)
    flush(world)
    world.aws.sns.published.clear()


# The pace


def test_clusters_of_many_contacts_with_one_deadline_get_three_messages_a_second():
    world = World(chat_topic=CHAT_TOPIC)
    for number in range(25):
        world.launch(f"job-{number}", ttl="1m", contact=f"team-{number}")

    world.run(10 * MINUTE)

    for topic in PEOPLES_TOPICS:
        assert busiest_second(sent_to(world, topic)) == 3
    assert len(world.alerts("suspect")) == len(world.alerts("torn_down")) == 25


def test_test_alerts_keep_to_the_pace_too(world):
    for number in range(3):
        stored(world, number=number, contact=f"team-{number}")
    flush(world)

    for _ in range(7):
        operate(world, "send_test_alert")

    assert len(world.alerts("test")) == 7
    assert busiest_second(world.alerts()) == 3


def test_message_that_stalls_past_its_publishers_turn_still_counts(world):
    for number in range(4):
        stored(world, number=number, contact=f"team-{number}")

    def stall_while_another_takes_over(_):
        world.clock.advance(40)
        flush(world, seconds=0.5)

    world.aws.on("publish", stall_while_another_takes_over, where=to(ALERTS_TOPIC))
    flush(world)
    world.run(MINUTE)

    assert busiest_second(world.alerts()) == 3
    assert len({each.attributes["contact"] for each in world.alerts()}) == 4


@pytest.mark.parametrize("seed", range(12))
def test_publishers_that_overlap_stall_and_die_keep_the_pace_and_lose_nothing(seed):
    clock, rng, raised, dies_at = Scheduler(), random.Random(seed), [], {}
    world = World(Aws(clock, seed=seed, validate=False), chat_topic=CHAT_TOPIC)
    for number in range(60):
        kind = rng.choice(["kept", "suspect", "teardown_failed"])
        raised.append(stored(world, kind, number, contact=f"team-{rng.randrange(30)}"))

    def travel(_):
        luck = rng.random()
        clock.sleep(rng.uniform(0, 50) if luck < 0.02 else luck / 50)
        if luck > 0.99 or clock.now() > dies_at[clock.current]:
            raise Crash

    def function(work):
        dies_at[clock.current] = clock.now() + WORKER_TIMEOUT
        with suppress(Crash, Unavailable):
            work()

    world.faults.lost_replies = world.faults.resent_writes = world.faults.conflicts = 0.03
    world.aws.before.append(travel)
    world.aws.after.append(travel)
    for _ in range(60):
        work = rng.choice([lambda: flush(world), lambda: operate(world, "send_test_alert")])
        clock.spawn("function", function, work, after=rng.uniform(0, 100))
    clock.run(10 * MINUTE)
    world.aws.before.clear()
    world.aws.after.clear()
    world.faults.clear()
    flush(world)

    assert is_empty(world)
    assert {alert.id for alert in raised} <= {event["id"] for event in world.events()}
    for topic in PEOPLES_TOPICS:
        assert busiest_second(sent_to(world, topic)) <= 3
        text = " ".join(each.message for each in sent_to(world, topic))
        assert [alert for alert in raised if alert.id not in text] == []


def test_publisher_that_dies_holds_up_the_next_for_half_a_minute(world):
    stored(world, "teardown_failed")
    world.aws.crash("publish")
    with pytest.raises(Crash):
        flush(world)

    world.clock.advance(30)
    flush(world)

    assert kinds_sent(world) == ["teardown_failed"]


def test_sweep_waits_for_a_publisher_that_is_about_to_run_out_of_time():
    world = World(Aws(Scheduler(), validate=False))
    world.launch(ttl="1m")
    world.clock.advance(3 * MINUTE)
    stored(world)
    world.aws.on("publish", lambda _: world.clock.sleep(3))

    world.clock.spawn("worker", flush, world, 2)
    world.clock.spawn("sweep", world.sweep, after=1)
    world.clock.run(10)

    assert kinds_sent(world) == ["kept", "suspect"]


def test_alert_that_is_left_to_the_publisher_goes_even_if_it_was_stamped_earlier(world):
    stored(world)

    def another_function_raises_one(_):
        store_alerts(world, Draft("probe_failed", "It took long to store."), earlier=5)
        flush(world)

    world.aws.on("publish", another_function_raises_one)
    flush(world)

    assert kinds_sent(world) == ["kept", "probe_failed"]


def work_for_the_last_messages(backlog, arrivals):
    """Count the product's function calls for ten messages, once all events have gone."""
    world, work, marks = World(Aws(validate=False)), 0, []
    for number in range(backlog):
        stored(world, number=number, contact=f"user-{number}")
    world.clock.advance(5 * MINUTE)

    def count(frame, event, _):
        nonlocal work
        work += event == "call" and frame.f_globals.get("__name__", "").startswith("leaksweep.")

    def mark(_):
        marks.append(work)
        if arrivals:
            stored(world, number=backlog + len(marks), contact=f"new-{len(marks)}")

    world.aws.on("publish", mark, times=None, where=to(ALERTS_TOPIC))
    sys.setprofile(count)
    try:
        flush(world, seconds=10)
    finally:
        sys.setprofile(None)
    return marks[24] - marks[14]


@pytest.mark.parametrize("arrivals", [False, True])
def test_work_for_a_message_does_not_grow_with_the_backlog(arrivals):
    small, large = (work_for_the_last_messages(size, arrivals) for size in (50, 500))

    assert large < 1.2 * small


# The order


def test_critical_alerts_go_first_and_then_the_warnings_that_teardowns_wait_for(world):
    for number, kind in enumerate(["kept", "expiring", "suspect", "teardown_failed"]):
        stored(world, kind, number)

    flush(world)

    assert kinds_sent(world) == ["teardown_failed", "suspect", "expiring", "kept"]


def test_critical_alert_that_is_raised_meanwhile_goes_next(world):
    for number in range(9):
        stored(world, "suspect", number, contact=f"team-{number}")
    world.aws.on("publish", lambda _: stored(world, "teardown_failed"), where=to(ALERTS_TOPIC))

    flush(world)

    assert kinds_sent(world) == ["suspect", "teardown_failed", *["suspect"] * 8]


def test_incident_that_returns_does_not_overtake_its_resolved(world):
    start_cool_down(world, "resolved")
    stored(world, "teardown_failed")
    stored(world, "resolved", resolves="teardown_failed")
    stored(world, "teardown_failed")

    flush(world)

    assert kinds_sent(world) == ["teardown_failed", "resolved", "teardown_failed"]


@pytest.mark.parametrize("topic", [ALERTS_TOPIC, EVENTS_TOPIC])
def test_resolved_waits_for_an_incident_that_was_refused(world, topic):
    stored(world, "stray")
    stored(world, "resolved", resolves="stray")
    stored(world, "kept", number=1)
    world.aws.fail("publish", where=to(topic))

    assert (flush(world), flush(world)) == (1, 0)

    order = [each.attributes["kind"] for each in sent_to(world, topic)]
    assert order == ["kept", "stray", "resolved"]


def test_resolved_waits_for_an_incident_that_is_cooling_down(world):
    start_cool_down(world, "stray")
    stored(world, "stray")
    stored(world, "resolved", resolves="stray")

    flush(world)
    assert kinds_sent(world) == []
    world.sweep()

    assert kinds_sent(world) == ["stray", "resolved"]


# Merging, and the cool-down


@pytest.mark.parametrize("topic", PEOPLES_TOPICS)
def test_thirty_clusters_share_a_message_that_names_each_with_its_deadline_and_command(topic):
    world = World(chat_topic=CHAT_TOPIC)
    names = [f"a-rather-long-name-for-a-training-cluster-{number:02}" for number in range(30)]
    intents = [world.launch(name, ttl="3m", contact="ml")[0] for name in names]

    world.run(4 * MINUTE)

    (message,) = (each for each in sent_to(world, topic) if each.attributes["kind"] == "suspect")
    assert (alerts_in(message), message.attributes["contact"]) == (30, "ml")
    for name, intent in zip(names, intents, strict=True):
        entry = message.message.partition(f"{name} (1 x m5.large")[2].partition("a-rather")[0]
        assert "2027-01-15 08:08:00 UTC" in entry
        assert f"leaksweep extend {intent} 2h" in entry


def test_regions_that_an_scp_denies_share_a_message():
    regions = [f"{area}-west-{n}" for area in ("us", "eu", "ap", "ca") for n in range(1, 5)]
    world = World(regions=",".join(regions), aws=Aws(regions=regions))
    for region in regions:
        world.ec2(region).denied = True

    world.sweep()

    (message,) = world.alerts()
    assert [region for region in regions if region not in message.message] == []
    assert len(world.events("region_unreadable")) == len(regions)


def test_alerts_that_a_filter_policy_tells_apart_are_not_merged(world):
    for number, about in enumerate([{}, {"owner": "a"}, {"contact": "a"}, {"account": ACCOUNT}]):
        store_alerts(world, Draft("kept", f"It is number {number}."), **about)
    store_alerts(world, Draft("left_behind", "It is of another kind."))

    flush(world)

    assert list(map(alerts_in, world.alerts())) == [1] * 5


def test_lone_alerts_go_at_once_and_a_run_of_them_waits_for_the_cool_down(world):
    for number in range(20):
        stored(world, "torn_down", number)
        flush(world)
        world.clock.advance(2)
    assert list(map(alerts_in, world.alerts())) == [1, 1, 1]
    assert len(world.events()) == 20

    world.clock.advance(20)
    flush(world)

    assert list(map(alerts_in, world.alerts())) == [1, 1, 1, 17]


def test_critical_alert_waits_for_no_cool_down(world):
    start_cool_down(world, "teardown_failed")
    stored(world, "teardown_failed")
    flush(world)
    assert kinds_sent(world) == ["teardown_failed"]


def test_sweep_sends_its_warnings_through_a_cool_down(world):
    start_cool_down(world, "suspect")
    key = outbox_key(stored(world, "suspect"), 0)
    flush(world)
    assert not world.services.store.outbox.reached_people(key)

    world.sweep()

    assert kinds_sent(world) == ["suspect"]
    assert world.services.store.outbox.reached_people(key)


def test_warning_has_reached_people_only_once_the_alerts_topic_has_it():
    world = World(chat_topic=CHAT_TOPIC)
    reached, key = world.services.store.outbox.reached_people, outbox_key(stored(world), 0)
    mend = world.aws.fail("publish", times=None, where=to(ALERTS_TOPIC))
    world.aws.fail("publish", times=None, where=to(EVENTS_TOPIC))
    flush(world)
    assert (len(sent_to(world, CHAT_TOPIC)), reached(key)) == (1, False)

    mend()
    flush(world)

    assert (len(sent_to(world, CHAT_TOPIC)), reached(key), is_empty(world)) == (1, True, False)


def test_burst_is_merged_and_paced_and_every_teardown_follows_its_warning():
    burst = Burst(150)

    sent = [burst.messages(topic) for topic in PEOPLES_TOPICS]
    assert burst.terminated_at.keys() == burst.names.keys()
    assert max(map(busiest_second, sent)) == 3
    assert sum(map(len, sent)) < 50
    assert [(ahead, seconds < 2) for ahead, seconds in burst.critical_waits()] == [(0, True)] * 2
    assert (burst.events_amiss(), burst.unnamed(), burst.kept_waiting()) == (0, 0, 0)
    grace, period = burst.world.settings.grace, burst.world.settings.period
    assert grace <= burst.shortest_notice() <= burst.longest_life() < grace + 1.5 * period


# Events, and topics that fail


def backlog(world, count):
    for number in range(count):
        stored(world, "ended", number, routine=True)


def test_backlog_of_events_costs_few_table_calls():
    world = World(Aws(validate=False))
    backlog(world, 600)
    world.aws.calls.clear()

    flush(world)

    assert len(world.aws.calls_to(service="dynamodb")) < 30
    assert (len(world.events()), is_empty(world)) == (600, True)


def test_people_do_not_wait_behind_a_backlog_of_events():
    world = World(Aws(validate=False))
    backlog(world, 300)
    for number in range(5):
        stored(world, "suspect", number, contact=f"team-{number}")
    world.aws.on("publish", lambda _: world.clock.advance(0.1), times=None)

    flush(world, seconds=3)

    assert kinds_sent(world) == ["suspect"] * 5
    assert 0 < len(world.events()) < 300


@pytest.mark.parametrize("seconds", [0, 16], ids=["refuses", "hangs"])
@pytest.mark.parametrize("broken", [*PEOPLES_TOPICS, EVENTS_TOPIC])
def test_topic_that_fails_holds_up_no_other(broken, seconds):
    world = World(chat_topic=CHAT_TOPIC)
    for number in range(30):
        stored(world, number=number, contact=f"team-{number}")

    def fail(_):
        world.clock.advance(seconds)
        raise aws_error("InternalError")

    mend = world.aws.on("publish", fail, times=None, where=to(broken))
    topics = [*PEOPLES_TOPICS, EVENTS_TOPIC]

    assert flush(world) > 0
    assert [len(sent_to(world, t)) for t in topics] == [30 * (t != broken) for t in topics]
    mend()
    assert flush(world) == 0
    assert [len(sent_to(world, topic)) for topic in topics] == [30] * 3


def test_alert_that_another_publisher_cleared_does_not_undo_the_record_of_the_rest(world):
    cleared, *_ = (stored(world, number=number) for number in range(3))
    world.aws.fail("publish", times=None, where=to(EVENTS_TOPIC))
    key = {"pk": {"S": "outbox"}, "sk": {"S": outbox_key(cleared, 0)}}
    world.aws.on("publish", lambda _: world.aws.table.delete_item(TableName="t", Key=key))

    flush(world)

    left = world.services.store.outbox.unsent()
    assert [each.alert.sent_to for each in left] == [["alerts"]] * 2


def test_alert_that_the_first_release_had_claimed_and_partly_sent_is_finished(world):
    body = {"id": "a" * 24, "kind": "kept", "severity": "info", "time": 1.0, "reason": "Old."}
    item = {"pk": {"S": "outbox"}, "sk": {"S": "1#000#a"}, "v": {"N": "1"}}
    body = json.dumps({**body, "sent_to": ["events"]})
    world.aws.table.put({**item, "body": {"S": body}, "claimed_until": {"N": "31"}})

    world.sweep()

    assert (kinds_sent(world), world.events(), is_empty(world)) == (["kept"], [], True)


def test_steady_sweep_makes_12_table_calls_and_lists_subscribers_every_five_minutes(world):
    intent, _ = world.launch(ttl="3m")
    world.aws.sns.subscribed(ALERTS_TOPIC, "ops@example.com")
    world.run(4 * MINUTE)
    extend(world, intent, "8h")
    world.run(3 * MINUTE)
    world.aws.calls.clear()

    for _ in range(10):
        world.clock.advance(MINUTE)
        world.sweep()

    assert len(world.aws.calls_to(service="sqs")) == 1  # It asks the worker to index.
    assert len(world.aws.calls_to(service="dynamodb")) == 10 * 12
    assert len(world.aws.calls_to(service="sns")) == 2
