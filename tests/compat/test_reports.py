"""A report covers what commit 1d790c1 recorded, though that kept no journal."""

from pytest import approx

from tests.fakes.world import LAUNCHER, World
from tests.protocol.scenes import DAY, HOUR, MINUTE, extend, hold
from tests.support.reports import named, report

M5 = 0.096


def scans(world, since):
    world.aws.calls.clear()
    report(world, since)
    return any(call.operation == "scan" for call in world.aws.calls)


def test_earlier_leak_has_the_cost_that_the_journal_would_give_it(first):
    old, new = first.World(), World()
    for world in (old, new):
        world.launch("gone", 3, ttl="10m")
        world.run(HOUR)
    (upgraded := World(old.aws)).run(MINUTE)
    ((recalled,), (journalled,)) = report(upgraded)["leaks"], report(new)["leaks"]
    for field in ("name", "cause", "outcome", "usd_per_hour"):
        assert recalled[field] == journalled[field]
    assert recalled["usd"] == approx(journalled["usd"], abs=0.0001)


def test_earlier_leak_whose_nodes_came_and_went_has_an_unknown_cost(first):
    old = first.World()
    _, nodes = old.launch("train", 3, ttl="10m")
    old.run(2 * MINUTE)
    old.ec2().terminate(nodes[0])
    old.run(HOUR)
    found = report(World(old.aws))
    (leak,) = found["leaks"]
    assert (leak["usd_per_hour"], leak["usd"], found["totals"]["unpriced"]) == (None, None, 1)


def test_table_is_read_whole_only_while_the_period_reaches_before_the_upgrade(first):
    old = first.World()
    old.launch("before")
    old.run(HOUR)
    world = World(old.aws)
    world.launch("after")
    world.run(HOUR)
    leaks = named(report(world, "7d")["leaks"])
    assert {name: row["times"] for name, row in leaks.items()} == {"after": 1, "before": 1}
    assert scans(world, "7d")
    world.clock.advance(7 * DAY)
    world.sweep()
    assert not scans(world, "7d")


def test_trial_that_began_before_the_upgrade_goes_on(first):
    old = first.World(mode="report")
    renewed_before, _ = old.launch("renewed-before", ttl="10m")
    renewed_after, _ = old.launch("renewed-after", ttl="10m")
    old.launch("forgotten", ttl="10m")
    old.run(40 * MINUTE)
    first.launch.extend(old.services, LAUNCHER, renewed_before, "8h", old.new_token())
    old.run(MINUTE)
    world = World(old.aws, mode="report")
    world.run(29 * MINUTE)
    extend(world, renewed_after, "8h")
    trial = named(report(world)["trial"])
    assert {name: (row["outcome"], row["times"], row["usd"]) for name, row in trial.items()} == {
        "renewed-before": ("wanted_again", 1, approx(M5 / 2, abs=0.002)),
        "renewed-after": ("wanted_again", 1, approx(M5, abs=0.002)),
        "forgotten": ("unclaimed", 1, approx(M5, abs=0.002)),
    }


def test_leak_that_is_both_recalled_and_in_the_journal_counts_once(first):
    (old := first.World(mode="report")).run(2 * MINUTE)
    world = World(old.aws, mode="report")
    world.run(HOUR)
    intent, _ = world.launch("desk", forever=True, idle="20m")
    world.run(2 * HOUR)
    hold(world, intent)
    assert scans(world, "30d")
    assert report(world, "30d")["trial"] == report(world, "150m")["trial"] != []
