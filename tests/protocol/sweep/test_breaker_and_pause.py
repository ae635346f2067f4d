"""The guards against our own faults: probe (P6), breaker, report mode, pause and restore."""

import pytest

from leaksweep.domain.basics.errors import Refused, Unavailable
from leaksweep.service.basics import controls
from leaksweep.service.lifecycle import launch
from tests.fakes.world import LAUNCHER, World, caller
from tests.protocol.scenes import HOUR, MINUTE, alive, deletes, down, hold, on_the_brink, operate


def survives_a_fresh_grace(world, nodes):
    world.run(4 * MINUTE)
    assert alive(world, nodes) == nodes
    world.run(3 * MINUTE)
    return alive(world, nodes) == []


def test_no_time_counts_while_the_api_is_down(world):
    _, nodes = world.launch()
    world.api_down = True

    world.run(70 * MINUTE)

    assert alive(world, nodes) == nodes
    assert len(world.alerts("probe_failed")) == len(world.alerts("stuck_suspect")) == 1
    world.api_down = False
    assert survives_a_fresh_grace(world, nodes)


def test_one_failed_probe_starts_grace_anew(world):
    _, nodes = on_the_brink(world)
    world.api_down = True
    world.sweep()
    world.api_down = False

    assert survives_a_fresh_grace(world, nodes)


def test_the_sweepers_own_downtime_does_not_count_as_grace(world):
    _, nodes = on_the_brink(world)
    world.clock.advance(HOUR)

    assert survives_a_fresh_grace(world, nodes)


def api_is_down(world):
    world.api_down = True
    world.run(10 * MINUTE)
    world.api_down = False


def api_is_down_briefly(world):
    world.api_down = True
    world.run(MINUTE)
    world.api_down = False


def whole_stack_is_down(world):
    """As after a deploy that rolled back to a release that cannot read the table."""
    world.clock.advance(10 * MINUTE)


def whole_stack_is_down_briefly(world):
    world.clock.advance(3 * MINUTE)


def only_its_record_is_unreadable(world):
    for _ in range(10):
        world.clock.advance(MINUTE)
        controls.after_probe(world.services)


def unreported_launch(world, **request):
    world.run(5 * MINUTE)
    intent = world.open(**request)
    return intent, world.instances(intent, 2)


@pytest.mark.parametrize("lifetime", [{"ttl": "8h"}, {"forever": True}])
@pytest.mark.parametrize(
    "outage",
    [
        api_is_down,
        api_is_down_briefly,
        whole_stack_is_down,
        whole_stack_is_down_briefly,
        only_its_record_is_unreadable,
    ],
)
def test_launch_whose_up_may_be_lost_waits_for_approval(world, outage, lifetime):
    intent, nodes = unreported_launch(world, **lifetime)

    outage(world)
    world.run(15 * MINUTE)

    assert alive(world, nodes) == nodes
    assert "the launch may have worked" in world.events("suspect")[0]["reason"]
    assert world.events("breaker_tripped")[0]["resources"] == [intent]
    operate(world, "approve", intent)
    world.run(7 * MINUTE)
    assert alive(world, nodes) == []


def test_late_up_ends_the_wait_for_approval(world):
    intent, nodes = unreported_launch(world, ttl="8h")
    api_is_down(world)
    world.sweep()

    world.up(intent, nodes)
    world.sweep()

    assert not world.intent(intent).latched
    assert any("Every latched intent" in each["reason"] for each in world.events("resolved"))


def test_outage_after_a_silence_that_was_heard_needs_no_approval(world):
    _, nodes = unreported_launch(world, ttl="8h")
    world.run(4 * MINUTE)

    api_is_down(world)

    assert survives_a_fresh_grace(world, nodes)


def test_stall_of_a_fast_local_stack_is_no_outage():
    world = World(period="1s", lease="4s", grace="3s")
    world.run(3)
    nodes = world.instances(world.open(ttl="8h"))

    world.clock.advance(10)
    world.run(15)

    assert alive(world, nodes) == []


def test_release_of_a_dead_launch_needs_no_approval(world):
    intent, nodes = unreported_launch(world, ttl="8h")
    hold(world, intent)
    world.run(10 * MINUTE)

    launch.release(world.services, LAUNCHER, intent)

    assert survives_a_fresh_grace(world, nodes)


def test_one_missed_sweep_does_not_start_grace_anew(world):
    _, nodes = on_the_brink(world)
    world.clock.advance(MINUTE)

    world.run(1)

    assert alive(world, nodes) == []


def silent_fleet(world, silent, healthy=0, **options):
    launched = [world.launch(f"job-{n}", **options) for n in range(silent + healthy)]
    return [intent for intent, _ in launched], [node for _, nodes in launched for node in nodes]


def test_breaker_latches_a_mass_silence_until_it_is_approved(world):
    intents, nodes = silent_fleet(world, 11)

    world.run(30 * MINUTE)
    assert alive(world, nodes) == nodes
    assert [sorted(e["resources"]) for e in world.events("breaker_tripped")] == [sorted(intents)]

    # The count falls below the threshold, and the rest stay latched.
    operate(world, "approve", intents[0])
    world.run(10 * MINUTE, renewing=intents[1:3])
    assert alive(world, nodes) == nodes[1:]

    for intent in intents[3:]:
        operate(world, "approve", intent)
    world.run(2 * MINUTE, renewing=intents[1:3])
    assert alive(world, nodes) == nodes[1:3]
    assert [e["resolves"] for e in world.events("resolved")].count("breaker_tripped") == 1


@pytest.mark.parametrize(("silent", "healthy"), [(2, 0), (3, 9)])
def test_breaker_needs_both_the_count_and_the_quarter(silent, healthy):
    world = World(breaker=2)
    intents, nodes = silent_fleet(world, silent, healthy)

    world.run(9 * MINUTE, renewing=intents[silent:])

    assert alive(world, nodes) == nodes[silent:]


def test_expired_ttls_are_not_silence():
    world = World(breaker=1)
    _, nodes = silent_fleet(world, 3, ttl="1m")
    world.run(9 * MINUTE)
    assert alive(world, nodes) == []


def test_breaker_counts_across_accounts():
    accounts = ["222222222222", "333333333333"]
    world = World(breaker=3, accounts=",".join(accounts))
    for account in accounts:
        silent_fleet(world, 2, by=caller(account))

    world.run(20 * MINUTE)

    assert deletes(world) == []


def test_report_mode_ends_nothing_and_counts_false_alarms():
    world = World(mode="report")
    intent, nodes = world.launch()

    world.run(HOUR + 10 * MINUTE)

    assert world.intent(intent).state == "up"
    assert [event["kind"] for event in world.events()] == ["suspect", "would_tear_down"]
    assert world.renew(intent).intent.false_alarms == 1
    assert alive(world, nodes) == nodes


def test_enforcing_after_report_mode_starts_grace_anew_and_warns_again():
    world = World(mode="report")
    _, nodes = world.launch()
    world.run(30 * MINUTE)

    world.deploy(mode="enforce")

    assert survives_a_fresh_grace(world, nodes)
    assert len(world.events("suspect")) == 2


def test_intent_that_a_caller_ended_in_report_mode_needs_approval():
    world = World(mode="report")
    intent, nodes = world.launch()
    down(world, intent)
    assert (world.intent(intent).gate, world.intent(intent).ended.attempts.failures) == ("shut", 0)
    with pytest.raises(Refused, match="once enforcing"):
        operate(world, "approve", intent)

    world.deploy(mode="enforce")
    world.run(30 * MINUTE)
    assert deletes(world) == []
    assert len(world.alerts("awaiting_approval")) == 1

    operate(world, "approve", intent)
    world.drain()
    assert alive(world, nodes) == []


def test_gate_opens_in_report_mode_when_nothing_runs():
    world = World(mode="report")
    intent = world.open()
    world.fail(intent)
    world.drain()
    assert world.intent(intent).gate == "open"


def test_pause_ends_nothing_and_resume_starts_grace_anew(world):
    _, nodes = on_the_brink(world)
    operate(world, "pause")
    world.run(30 * MINUTE)
    assert alive(world, nodes) == nodes

    operate(world, "resume")

    assert survives_a_fresh_grace(world, nodes)


@pytest.mark.parametrize("before", ["describe_tags", "transact_write_items"])
def test_pause_that_lands_during_a_sweep_stops_it_ending_anything(world, before):
    intent, _ = on_the_brink(world)
    world.aws.on(before, lambda _: operate(world, "pause"))

    world.sweep()

    assert world.intent(intent).state == "up"


def test_pause_that_lands_during_an_attempt_stops_it_and_counts_no_failure(world):
    intent, nodes = world.launch()
    world.aws.on("describe_instances", lambda _: operate(world, "pause"))

    down(world, intent)
    world.run(10 * MINUTE)
    assert (deletes(world), world.intent(intent).ended.attempts.failures) == ([], 0)

    operate(world, "resume")
    world.run(MINUTE)
    assert alive(world, nodes) == []


def test_restored_table_pauses_the_stack_until_an_operator_resumes(world):
    intent, nodes = world.launch(ttl="10m")
    world.run(MINUTE)
    world.aws.table.restore()

    world.run(HOUR)

    assert world.intent(intent).state == "up"
    assert len(world.alerts("table_restored")) == 1
    operate(world, "resume")
    world.run(MINUTE)
    operate(world, "approve", intent)
    assert survives_a_fresh_grace(world, nodes)


def test_worker_notices_a_restored_table_before_any_sweep_does(world):
    intent, _ = world.launch()
    world.sweep()
    world.down(intent)
    world.aws.table.restore()

    world.drain()

    assert deletes(world) == []


def test_unreadable_table_deletes_nothing(world):
    intent, _ = world.launch()
    world.down(intent)
    world.aws.fail(None, service="dynamodb", times=None)

    for work in (world.sweep, world.drain):
        with pytest.raises(Unavailable):
            work()

    assert deletes(world) == []


def test_leaks_that_pile_up_in_a_trial_do_not_trip_the_breaker():
    world = World(mode="report", breaker=2)
    for number in range(5):
        world.launch(f"job-{number}")
        world.run(10 * MINUTE)

    assert world.events("breaker_tripped") == []
    assert len(world.events("would_tear_down")) == 5


def test_teardown_that_a_pause_holds_up_is_reported(world):
    intent, _ = world.launch()
    world.down(intent)
    operate(world, "pause")

    world.run(10 * MINUTE)
    assert len(world.alerts("teardown_suspended")) == 1
    operate(world, "resume")
    world.run(MINUTE)

    assert [event["resolves"] for event in world.events("resolved")] == ["teardown_suspended"]


def test_sweep_that_stalled_through_a_restore_and_a_resume_does_not_pause_again(world):
    world.sweep()

    world.aws.table.on_switch = lambda: None  # The stalled sweep would keep its stamp.

    def restore_and_resume(_):
        world.aws.table.restore()
        operate(world, "resume")

    world.aws.on("describe_table", restore_and_resume, after=True)

    assert not world.sweep()["paused"]
