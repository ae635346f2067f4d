"""What a sweep costs, counted in calls, and that it reaches everything in the end."""

from leaksweep.service.sweep import account
from tests.protocol.scenes import HOUR, MINUTE, down


def calls_of_one_sweep(world):
    world.clock.advance(MINUTE)
    world.aws.calls.clear()
    world.sweep()
    return [(call.service, call.operation) for call in world.aws.calls]


def test_steady_sweep_describes_nothing_and_writes_nothing_per_cluster(world):
    def launch(numbers):
        for number in numbers:
            world.launch(f"job-{number}", count=4, forever=True)
        world.run(10 * MINUTE)

    launch(range(10))
    few = calls_of_one_sweep(world)
    launch(range(10, 40))

    assert calls_of_one_sweep(world) == few
    on_ec2 = [operation for service, operation in few if service == "ec2"]
    assert on_ec2 == ["describe_tags", "describe_instance_status"]


def test_closed_intents_add_no_reads(world):
    world.launch(forever=True)
    world.run(10 * MINUTE)
    before = [call for call in calls_of_one_sweep(world) if call[0] == "dynamodb"]
    for number in range(20):
        down(world, world.launch(f"job-{number}")[0])
    world.run(10 * MINUTE)

    assert [call for call in calls_of_one_sweep(world) if call[0] == "dynamodb"] == before


def test_heartbeat_of_a_large_cluster_costs_what_a_small_ones_does(world):
    def units(count):
        # The contact keeps the record away from 1 KB, where a few digits would cost a unit.
        intent, _ = world.launch(f"of-{count:04}", count=count, contact="c" * 200)
        world.run(1)
        table = world.aws.table
        table.read_units = table.write_units = 0
        world.renew(intent)
        return table.read_units, table.write_units

    assert units(1) == units(1000)


def test_sweeps_that_run_out_of_time_starve_nothing(world, monkeypatch):
    monkeypatch.setattr(account, "_BATCH", 2)
    world.deploy(mode="report", period="2m", breaker=100)
    intents = [world.launch(f"job-{number}")[0] for number in range(12)]
    world.clock.advance(3 * MINUTE)
    world.aws.on("batch_get_item", lambda _: world.clock.advance(12), times=None)

    assert not world.sweep()["finished"]
    world.run(12 * MINUTE)

    world.aws.before.clear()
    assert all(world.intent(intent).suspicion for intent in intents)


def test_lagging_index_neither_hides_a_leak_nor_ends_a_renewed_cluster(world):
    world.faults.index_lag = HOUR
    _, (leak,) = world.launch("leak")
    wanted, (node,) = world.launch("wanted")

    world.run(80 * MINUTE, renewing=[wanted])

    assert (leak.alive, node.alive) == (False, True)
    assert world.events("stray") == world.events(intent=wanted) == []


def test_intent_opened_during_the_listing_is_no_stray(world):
    world.aws.on("describe_tags", lambda _: world.launch())
    world.sweep()
    assert world.events() == []


def test_empty_table_raises_a_bounded_number_of_alerts(world):
    for number in range(60):
        world.ec2().instance({"leaksweep-intent": f"main-{number:020}"})

    world.run(5 * MINUTE)

    events = world.events("stray")
    assert len(events) == 21
    assert sum(event["resource_count"] for event in events) == 60


def test_prices_reach_alerts_and_a_sweep_never_asks_for_one(world):
    world.launch(count=10)

    world.sweep()
    assert world.aws.calls_to("get_products") == []
    world.run(10 * MINUTE)

    lookups = [c for c in world.aws.calls_to("get_products") if "NextToken" not in c.params]
    assert len(lookups) == 2  # The instance type, and snapshots.
    assert "$0.96 an hour (on-demand list price)" in world.alerts("torn_down")[0].message


def test_price_that_cannot_be_had_is_unknown_and_fails_nothing(world):
    world.aws.fail("get_products", times=None)
    _, (node,) = world.launch()

    world.run(10 * MINUTE)

    assert not node.alive
    assert world.events("torn_down")[0]["usd_per_hour"] is None
    assert "Cost:      unknown" in world.alerts("torn_down")[0].message
