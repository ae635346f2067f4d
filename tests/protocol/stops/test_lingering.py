"""What bills on in a stopped or a spared cluster has reminders and a row, until it has gone."""

from pytest import approx

from tests.fakes.services import make
from tests.protocol.machines import ask, expiring, parked, reason, run_until, states
from tests.protocol.report.test_report import DATABASE, G5, NAT, cluster, only, priced
from tests.protocol.scenes import DAY, HOUR, KEEP, MINUTE, ids, kinds
from tests.support.reports import report


def days(world, number):
    for _ in range(number):
        world.clock.advance(DAY)
        world.run(2 * MINUTE)


def resolved(world):
    return [event["resolves"] for event in world.events("resolved")]


def parked_with(world, *makers):
    intent, nodes = expiring(world, keep_stopped="forever")
    made = [each(world.ec2(), world.tags(intent)) for each in makers]
    run_until(world, lambda: states(world, nodes) == {"stopped"})
    return intent, made


def volume(region, tags):
    return region.create("volume", tags)


def test_host_of_a_parked_cluster_has_a_row_and_a_daily_reminder_until_it_is_deleted():
    world = priced(kinds="all")
    _, (*made, _) = parked_with(world, make.host, make.nat_gateway, volume)
    days(world, 3)
    assert [sorted(each["resources"]) for each in world.events("still_billing")] == [ids(made)] * 4
    row = only(report(world)["still_billing"])
    assert (sorted(row["resources"]), row["usd_per_hour"]) == (ids(made), approx(5.069 + NAT))

    for each in made:
        world.ec2().remove(each)
    days(world, 2)
    assert (len(world.events("still_billing")), resolved(world)) == (4, ["still_billing"])
    assert report(world)["still_billing"] == []


def test_what_only_the_tagging_api_lists_is_named_as_such():
    world = priced()
    _, (listed,) = parked_with(
        world, lambda region, tags: region.create_by_arn("other", "redshift:cluster:{name}", tags)
    )
    days(world, 1)
    assert (
        f"{listed.id} (listed, and perhaps deleted)" in world.events("still_billing")[0]["reason"]
    )
    assert only(report(world)["still_billing"])["resources"] == [listed.id]


def test_parked_cluster_with_only_its_disks_needs_nobody():
    world = priced()
    parked_with(world, volume)
    days(world, 8)
    assert (world.events("still_billing"), report(world)["still_billing"]) == ([], [])


def test_address_of_a_parked_cluster_has_a_reminder_only_each_week():
    world = priced()
    parked_with(world, lambda region, tags: region.create("elastic-ip", tags))
    days(world, 8)
    assert len(world.events("still_billing")) == 2


def test_database_and_kept_node_of_a_cluster_that_was_stopped_for_idleness_have_a_row():
    world = priced()
    intent, (kept, node) = cluster(world, "train", 2, "m5.large", forever=True, idle="1h")
    world.ec2().tag(kept, KEEP)
    database = make.reported(world.ec2(), "rds-instance", world.tags(intent))
    world.run(3 * HOUR)
    assert states(world, [node]) == {"stopped"}
    row = only(report(world)["still_billing"])
    assert sorted(row["resources"]) == ids([kept, database])
    assert row["usd_per_hour"] == approx(DATABASE + 0.096)
    assert database.id in reason(world, "still_billing")


def test_reminders_end_when_the_parked_cluster_is_wanted_again_or_taken_down():
    world = priced(kinds="all")
    intent, _ = parked_with(world, make.nat_gateway)
    ask(world, intent, "hold")
    assert report(world)["still_billing"] == []
    days(world, 2)
    assert (len(world.events("still_billing")), resolved(world)) == (1, ["still_billing"])

    ask(world, intent, "release")
    run_until(world, lambda: len(world.events("still_billing")) == 2)
    ask(world, intent, "down")
    world.run(20 * MINUTE)
    assert (world.intent(intent).state, world.intent(intent).incidents) == ("closed", {})


def test_reminder_of_a_hold_names_what_bills_besides_the_instances():
    world = priced(kinds="all")
    intent, (host,) = parked_with(world, make.host)
    ask(world, intent, "hold")
    days(world, 7)
    assert f"Also billing: {host.id} ($5.07 an hour)" in reason(world, "still_held")


def test_spared_machine_is_named_with_its_price_for_as_long_as_it_runs():
    world = priced()
    intent, (node, _) = parked(world, count=2)
    run_until(world, lambda: not world.intent(intent).live, work=False)
    world.ec2().start(node)
    world.run(HOUR)
    world.clock.advance(100 * DAY)  # Past the stack's retention, and any report's period.
    world.run(2 * MINUTE)

    row, (_, reminder) = only(report(world, "1d")["still_billing"]), world.events("spared")
    assert (row["resources"], row["usd_per_hour"]) == ([node.id], G5)
    assert row["command"].startswith(f"leaksweep adopt train --instance {node.id},i-")
    assert (reminder["command"], reminder["usd_per_hour"]) == (row["command"], G5)

    world.ec2().stop(node)
    world.run(3 * MINUTE)
    assert (resolved(world), report(world, "1d")["still_billing"]) == (["spared"], [])


def test_spared_machine_that_is_stopped_and_started_is_named_again():
    world = priced()
    intent, (node,) = parked(world)
    run_until(world, lambda: not world.intent(intent).live, work=False)
    for act in (world.ec2().start, world.ec2().stop, world.ec2().start):
        act(node)
        world.run(30 * MINUTE)
    assert kinds(world).count("spared") == 2
    assert only(report(world)["still_billing"])["resources"] == [node.id]
