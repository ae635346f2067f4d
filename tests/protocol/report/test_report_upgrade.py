"""A report covers what a release without the journal recorded, before an upgrade or after one."""

from dataclasses import replace

import pytest
from pytest import approx

from leaksweep.domain.basics.text import timestamp
from leaksweep.domain.sweep import switches
from leaksweep.store.store import Store
from tests.fakes import Aws, Clock
from tests.fakes.world import World
from tests.protocol.scenes import DAY, HOUR, MINUTE, extend, hold
from tests.protocol.store.test_format_1 import frozen
from tests.support.reports import named, report

M5 = 0.096


@pytest.fixture
def earlier(monkeypatch):
    """Return a function that lets time pass under a release that knows nothing of the journal."""

    def run(world, seconds, first=lambda: None):
        def probe(control, *arguments):
            known = control.first_sweep, control.journal_from, control.journal_at
            real(control, *arguments)
            control.first_sweep, control.journal_from, control.journal_at = known

        real, store = switches.record_probe, world.services.store
        plain = Store("leaksweep", world.aws.clients("dynamodb"), world.clock.sleep, "first")
        with monkeypatch.context() as patch:
            patch.setattr(switches, "record_probe", probe)
            world.services = replace(world.services, store=plain)
            first()
            world.run(seconds)
        world.services = replace(world.services, store=store)

    return run


def scans(world, since):
    world.aws.calls.clear()
    report(world, since)
    return any(call.operation == "scan" for call in world.aws.calls)


@pytest.mark.parametrize("swept", [False, True])
def test_format_1_table_shows_its_leaks_and_what_still_bills(swept):
    table = frozen("table")
    world = World(Aws(Clock(table["time"])))
    for item in table["items"]:
        world.aws.table.put(item)
    if swept:
        world.ec2().denied = True  # The fixture has no instances, and they must not seem gone.
        world.sweep()

    found = report(world)
    leaks = named(found["leaks"])
    assert {name: (row["cause"], row["outcome"]) for name, row in leaks.items()} == {
        "stuck": ("heartbeats_stopped", "tearing_down"),
        "closed": ("heartbeats_stopped", "torn_down"),
    }
    assert leaks["stuck"]["usd"] == approx(2 * M5 * 19 / 60, abs=0.001)
    assert {"abandoned", "stuck", "unapproved"} <= {row["name"] for row in found["still_billing"]}
    assert found["records_from"] == timestamp(table["time"] - 1260.2)


def test_earlier_leak_has_the_cost_that_the_journal_would_give_it(earlier):
    old, new = World(), World()
    for world in (old, new):
        world.launch("gone", 3, ttl="10m")
        world.launch("parked", 2, ttl="10m", on_expiry="stop")
    earlier(old, HOUR)
    new.run(HOUR)
    assert len(report(new)["leaks"]) == 2
    assert report(old)["leaks"] == report(new)["leaks"]


def test_earlier_leak_whose_nodes_came_and_went_has_an_unknown_cost(world, earlier):
    _, nodes = world.launch("train", 3, ttl="10m")
    earlier(world, 2 * MINUTE)
    world.ec2().terminate(nodes[0])
    earlier(world, HOUR)
    found = report(world)
    (leak,) = found["leaks"]
    assert (leak["usd_per_hour"], leak["usd"], found["totals"]["unpriced"]) == (None, None, 1)


def test_table_is_read_whole_only_while_the_period_reaches_before_the_upgrade(world, earlier):
    world.launch("before")
    earlier(world, HOUR)
    world.launch("after")
    world.run(HOUR)
    assert [(row["name"], row["times"]) for row in report(world, "7d")["leaks"]] == [
        ("after", 1),
        ("before", 1),
    ]
    assert scans(world, "7d")
    world.clock.advance(7 * DAY)
    world.sweep()
    assert not scans(world, "7d")


def test_leaks_of_a_rollback_are_found_after_the_next_upgrade(world, earlier):
    world.launch("cut-short")
    world.faults.terminate_denied = True
    world.run(20 * MINUTE)
    world.faults.clear()
    world.launch("meanwhile")
    earlier(world, HOUR)
    world.run(HOUR)
    leaks = named(report(world)["leaks"])
    assert leaks["meanwhile"]["outcome"] == "torn_down"
    # Its meter was left running, and must not be taken to run still.
    assert (leaks["cut-short"]["outcome"], leaks["cut-short"]["usd"]) == ("unknown", None)


def test_trial_that_began_before_the_upgrade_goes_on(earlier):
    world = World(mode="report")
    renewed_before, _ = world.launch("renewed-before", ttl="10m")
    renewed_after, _ = world.launch("renewed-after", ttl="10m")
    world.launch("forgotten", ttl="10m")
    earlier(world, 40 * MINUTE)
    earlier(world, MINUTE, lambda: extend(world, renewed_before, "8h"))
    world.run(29 * MINUTE)
    extend(world, renewed_after, "8h")
    trial = named(report(world)["trial"])
    assert {name: (row["outcome"], row["times"], row["usd"]) for name, row in trial.items()} == {
        "renewed-before": ("wanted_again", 1, approx(M5 / 2, abs=0.002)),
        "renewed-after": ("wanted_again", 1, approx(M5, abs=0.002)),
        "forgotten": ("unclaimed", 1, approx(M5, abs=0.002)),
    }


def test_catch_that_is_both_recalled_and_in_the_journal_counts_once(earlier):
    world = World(mode="report")
    earlier(world, 2 * MINUTE)
    world.run(HOUR)
    intent, _ = world.launch("desk", forever=True, idle="20m")
    world.run(2 * HOUR)
    hold(world, intent)
    assert scans(world, "30d")
    assert report(world, "30d")["trial"] == report(world, "150m")["trial"] != []
