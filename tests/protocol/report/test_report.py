"""A report names each leak with its cause and its cost, and never takes the unknown for zero."""

import json

import pytest
from pytest import approx

from leaksweep.domain.basics.errors import BadInput
from leaksweep.domain.basics.text import timestamp
from leaksweep.service.lifecycle import launch
from leaksweep.service.report import reporting
from tests.fakes.services import make
from tests.fakes.world import LAUNCHER, OPERATOR, World, caller
from tests.protocol.machines import NOTICE, run_until, states
from tests.protocol.scenes import DAY, HOUR, KEEP, MINUTE, down, extend, operate
from tests.support.reports import named, pages, report

SECOND = "222222222222"
P4D, G5, M5, NAT, DATABASE = 32.77, 1.006, 0.096, 0.045, 0.178
A_FEW_SECONDS = 3 / HOUR  # A worker sees a delete a second after it has asked for it.


def priced(**settings):
    world = World(**settings)
    world.aws.pricing.hourly |= {"p4d.24xlarge": P4D, "g5.xlarge": G5}
    return world


@pytest.fixture
def world():
    return priced(kinds="all")


def cluster(world, name, count=1, type="g5.xlarge", up=True, by=LAUNCHER, **request):
    intent = world.open(name, by=by, **request)
    nodes = world.instances(intent, count, account=by.account, type=type)
    if up:
        world.up(intent, nodes, by=by)
    return intent, nodes


def hours_until_asked(world, operation, resource, deadline):
    """By the fake AWS's own log, and not by any record of leaksweep's."""
    calls = (c for c in world.aws.calls if c.operation == operation and c.error is None)
    return (max(c.time for c in calls if resource.id in json.dumps(c.params)) - deadline) / HOUR


def only(rows):
    (row,) = rows
    return row


def test_totals_agree_with_a_bill_that_is_worked_out_from_what_aws_was_asked(world):
    start = world.clock.now()
    died, big = cluster(world, "died", 8, "p4d.24xlarge", up=False, contact="vision")
    gateway = make.nat_gateway(world.ec2(), world.tags(died))
    _, silent = cluster(world, "silent", 3, contact="vision", launcher="terraform")
    _, expired = cluster(world, "expired", 2, "m5.large", ttl="30m", contact="speech")
    _, parked = cluster(world, "parked", ttl="10m", on_expiry="stop")
    tidy, _ = cluster(world, "tidy", 4, "p4d.24xlarge", ttl="8h")
    failed, nodes = cluster(world, "failed", 4, "p4d.24xlarge", up=False)
    cluster(world, "wanted", 4, "p4d.24xlarge", ttl="8h")
    world.fail(failed, nodes)
    down(world, tidy)
    world.run(HOUR)

    def ran(nodes, lifetime, operation="terminate_instances"):
        return hours_until_asked(world, operation, nodes[0], start + lifetime)

    bill = {
        "died": 8 * P4D * ran(big, 120) + NAT * ran([gateway], 120, "delete_nat_gateway"),
        "silent": 3 * G5 * ran(silent, 120),
        "expired": 2 * M5 * ran(expired, 30 * MINUTE),
        "parked": G5 * ran(parked, 10 * MINUTE, "stop_instances"),
    }
    rates = {"died": 8 * P4D + NAT, "silent": 3 * G5, "expired": 2 * M5, "parked": G5}

    def cost(*names):
        slack = sum(map(rates.get, names)) * A_FEW_SECONDS + 1e-4
        return approx(sum(map(bill.get, names)), abs=slack)

    found = report(world)
    leaks = named(found["leaks"])
    assert list(leaks) == ["died", "silent", "parked", "expired"]
    assert {name: row["usd_per_hour"] for name, row in leaks.items()} == approx(rates)
    assert {name: row["usd"] for name, row in leaks.items()} == {n: cost(n) for n in bill}
    assert [(row["cause"], row["outcome"]) for row in leaks.values()] == [
        ("launcher_died", "torn_down"),
        ("heartbeats_stopped", "torn_down"),
        ("ttl_ran_out", "stopped"),
        ("ttl_ran_out", "torn_down"),
    ]
    assert leaks["died"]["what"] == "8 x p4d.24xlarge, 1 x nat-gateway"
    assert leaks["expired"]["deadline"] == timestamp(start + 30 * MINUTE)
    assert found["totals"] == {
        "clusters": 4,
        "usd_per_hour": approx(sum(rates.values())),
        "usd": cost(*bill),
        "unpriced": 0,
        "wanted_again": 0,
    }

    def by(what):
        return {row["label"]: row["usd"] for row in found[f"by_{what}"]}

    assert by("owner") == {
        "vision": cost("died", "silent"),
        "speech": cost("expired"),
        "launcher": cost("parked"),
    }
    assert by("cause")["ttl ran out"] == cost("expired", "parked")
    assert by("launcher") == {
        "terraform": cost("silent"),
        "unknown": cost("died", "expired", "parked"),
    }
    assert sum(by("day").values()) == cost(*bill)
    assert found["projection"]["usd_per_day"] == approx(24 * sum(rates.values()), abs=0.01)
    assert "no saving" in found["projection"]["assumption"]
    assert (found["complete"], found["still_billing"], found["trial"]) == (True, [], [])


def test_unknown_price_is_named_and_counted_and_never_added_as_zero(world):
    cluster(world, "odd", 2, "x9.huge", keep_disks="off")
    world.run(15 * MINUTE)
    alone = report(world)
    assert "billing an unknown amount" in alone["summary"][0]
    assert ("$" in " ".join(alone["summary"]), alone["projection"]) == (False, None)

    cluster(world, "plain")
    world.run(15 * MINUTE)
    found = report(world)
    odd, plain = found["leaks"]
    assert (odd["usd_per_hour"], odd["usd"], odd["unpriced"]) == (None, None, ["2 x x9.huge"])
    assert (found["totals"]["usd"], found["totals"]["unpriced"]) == (plain["usd"], 1)
    assert only(found["by_owner"])["unpriced"] == 1
    assert "$1.01 an hour, not counting 1 cluster of unknown price" in found["summary"][0]


def test_report_asks_for_the_prices_that_it_lacks(world):
    cluster(world, "odd", 2, "x9.huge")
    world.run(15 * MINUTE)
    world.aws.pricing.hourly["x9.huge"] = 5
    world.clock.advance(2 * HOUR)
    assert only(report(world)["leaks"])["usd_per_hour"] is None
    world.drain()
    assert only(report(world)["leaks"])["usd_per_hour"] == 10


def test_nodes_that_were_stopped_or_had_gone_cost_nothing(world):
    _, nodes = cluster(world, "train", 5, ttl="20m")
    world.run(5 * MINUTE)
    world.ec2().terminate(nodes[0])
    world.ec2().stop(nodes[1])
    world.ec2().tag(nodes[2], KEEP)
    world.run(40 * MINUTE)
    found = report(world)
    leak = only(found["leaks"])
    assert leak["usd"] == approx(2 * G5 * 5 / 60, abs=2 * G5 / 60)
    assert (leak["what"], found["still_billing"]) == ("2 x g5.xlarge", [])


def test_group_and_node_group_cost_only_what_their_nodes_do(world):
    intent = world.open()
    region, tags = world.ec2(), world.tags(intent)
    region.group(tags, size=2)
    make.node_group(region, make.eks_cluster(region, tags), tags, nodes=3)
    world.run(HOUR)
    leak = only(report(world)["leaks"])
    assert (leak["what"], leak["outcome"]) == ("5 x m5.large, 1 x eks-cluster", "torn_down")
    assert leak["usd_per_hour"] == approx(5 * M5 + 0.1)


def test_stuck_teardown_needs_a_person_and_its_cost_grows_until_it_is_gone(world):
    start = world.clock.now()
    intent, nodes = cluster(world, "train", 2, keep_disks="off")
    world.faults.terminate_denied = True
    world.run(HOUR + 2 * MINUTE)
    found = report(world)
    leak, stuck = only(found["leaks"]), only(found["still_billing"])
    assert (leak["outcome"], leak["gone_at"]) == ("tearing_down", None)
    assert leak["usd"] == approx(2 * G5 * (world.clock.now() - start - 120) / HOUR, abs=1e-3)
    assert (stuck["usd_per_hour"], sorted(stuck["resources"])) == (2 * G5, [n.id for n in nodes])
    assert stuck["command"] == f"leaksweep explain {intent}"
    assert report(world, "10m")["still_billing"] == [stuck]  # However long ago it was caught.
    assert report(world, "10m")["leaks"] == []

    world.faults.clear()
    world.run(HOUR)
    found, hours = report(world), hours_until_asked(world, "terminate_instances", nodes[0], start)
    assert only(found["leaks"])["usd"] == approx(2 * G5 * (hours - 2 / 60), abs=0.01)
    assert found["still_billing"] == []


def test_abandoned_teardown_is_not_shown_as_gone(world):
    intent, _ = cluster(world, "train", keep_disks="off")
    world.faults.terminate_denied = True
    world.run(20 * MINUTE)
    operate(world, "abandon", intent)
    found = report(world)
    leak = only(found["leaks"])
    assert (leak["outcome"], leak["gone_at"], found["projection"]) == ("abandoned", None, None)
    assert (leak["usd"], only(found["still_billing"])["usd_per_hour"]) == (None, G5)

    world.faults.clear()
    operate(world, "retry", intent)
    world.run(20 * MINUTE)
    leak = only(report(world)["leaks"])
    assert (leak["outcome"], leak["usd_per_hour"], leak["usd"]) == ("torn_down", G5, None)


def test_what_a_callers_down_leaves_is_no_leak_but_still_bills(world):
    intent, _ = cluster(world, "preview", ttl="8h")
    region, tags = world.ec2(), world.tags(intent)
    make.reported(region, "rds-instance", tags)
    make.reported(region, "ecs-service", tags)
    down(world, intent)
    world.run(HOUR)
    found = report(world)
    unknown, database = found["still_billing"]
    assert (found["leaks"], unknown["usd_per_hour"]) == ([], None)
    assert database["usd_per_hour"] == DATABASE
    assert found["still_billing_totals"] == {"clusters": 1, "usd_per_hour": DATABASE, "unpriced": 1}


def test_strays_need_a_person(world):
    world.instances("main-0000000000000000", 2)
    world.run(2 * MINUTE)
    stray = only(report(world)["still_billing"])
    assert (stray["intent"], stray["what"], stray["usd_per_hour"]) == (None, "2 instances", None)


def test_late_arrival_after_a_callers_down_is_a_leak_from_when_it_showed(world):
    intent, _ = cluster(world, "train", 4, "p4d.24xlarge", ttl="8h")
    down(world, intent)
    world.run(20 * MINUTE)
    assert report(world)["leaks"] == []
    world.instances(intent, type="g5.xlarge")
    world.run(20 * MINUTE)
    leak = only(report(world)["leaks"])
    assert (leak["cause"], leak["what"]) == ("late_arrival", "1 x g5.xlarge")
    assert (leak["outcome"], leak["deadline"]) == ("torn_down", leak["caught_at"])


def test_cluster_that_is_caught_twice_is_one_leak(world):
    intent, _ = cluster(world, "train", ttl="10m", on_expiry="stop", keep_stopped="20m")
    run_until(world, lambda: world.intent(intent).parked)
    first = only(report(world)["leaks"])
    world.run(HOUR)
    leak = only(report(world)["leaks"])
    assert (leak["times"], leak["cause"], leak["outcome"]) == (2, "ttl_ran_out", "torn_down")
    assert leak["usd"] == first["usd"] > 0
    assert only(report(world, "50m")["leaks"])["cause"] == "left_stopped"


def test_idle_machine_that_is_started_again_was_wanted_again(world):
    _, nodes = cluster(world, "desk", forever=True, idle="20m")
    run_until(world, lambda: states(world, nodes) == {"stopped"})
    world.run(10 * MINUTE)
    before = only(report(world)["leaks"])
    world.ec2().start(nodes[0])
    world.run(3 * MINUTE)
    found = report(world)
    after = only(found["leaks"])
    assert (before["cause"], before["outcome"]) == ("idle", "stopped")
    assert (after["outcome"], found["totals"]["wanted_again"]) == ("wanted_again", 1)
    assert (after["usd"], after["gone_at"]) == (before["usd"], before["gone_at"])


def test_time_under_a_hold_is_no_part_of_a_leak(world):
    intent, _ = cluster(world, "train", ttl="5m")
    launch.hold(world.services, LAUNCHER, intent, "1h")
    world.run(HOUR + 2 * NOTICE)
    assert only(report(world)["leaks"])["usd"] < G5 * NOTICE / HOUR


def test_enrolment_that_is_released_is_no_leak():
    world = priced(enrol="tag")
    machine = world.ec2().instance({"leaksweep-ttl": "8h"})
    world.run(3 * MINUTE)
    world.ec2().untag(machine, "leaksweep-ttl")
    world.run(10 * MINUTE)
    assert world.events("closed")
    assert (report(world)["leaks"], report(world)["still_billing"]) == ([], [])


def test_launcher_that_did_not_name_itself_is_known_by_its_tags(world):
    _, (node,) = cluster(world, "train")
    world.ec2().tag(node, {"ray-cluster-name": "train"})
    world.run(15 * MINUTE)
    assert only(report(world)["leaks"])["launcher"] == "Ray"


def test_trial_shows_what_would_have_gone_and_what_was_renewed():
    world = priced(mode="report")
    start = world.clock.now()
    _, forgotten = cluster(world, "forgotten", 2, ttl="10m")
    renewed, _ = cluster(world, "renewed", 1, "p4d.24xlarge", ttl="10m")
    tidied, _ = cluster(world, "tidied", ttl="10m", on_expiry="stop")
    in_time, _ = cluster(world, "in-time", ttl="10m")
    world.run(12 * MINUTE)
    extend(world, in_time, "8h")
    world.run(28 * MINUTE)
    extend(world, renewed, "8h")
    world.down(tidied)
    world.run(30 * MINUTE)

    found = report(world)
    trial = named(found["trial"])
    assert {name: (row["outcome"], row["would"], row["usd"]) for name, row in trial.items()} == {
        "renewed": ("wanted_again", "terminate", approx(P4D / 2, abs=0.02)),
        "forgotten": ("unclaimed", "terminate", approx(2 * G5, abs=0.01)),
        "tidied": ("taken_down", "stop", approx(G5 / 2, abs=0.01)),
    }
    totals = found["trial_totals"]
    assert (totals["wanted_again"], totals["wanted_again_usd_per_hour"]) == (1, P4D)
    assert (totals["unclaimed"], totals["unclaimed_usd_per_hour"]) == (1, 2 * G5)
    assert found["leaks"] == []
    assert only(found["still_billing"])["command"] == f"leaksweep approve {tidied}"
    assert list(named(report(world, "10m")["trial"])) == ["forgotten"]

    world.ec2().terminate(forgotten[1])
    halved = world.clock.now()
    world.run(HOUR)
    world.deploy(mode="enforce")
    world.run(20 * MINUTE)
    found = report(world)
    hours = hours_until_asked(world, "terminate_instances", forgotten[0], start + 10 * MINUTE)
    both = (halved - start - 10 * MINUTE) / HOUR
    assert named(found["trial"])["forgotten"]["outcome"] == "enforced"
    assert only(found["leaks"])["usd"] == approx(G5 * (hours + both), abs=G5 / 60 + 0.01)


def test_launcher_sees_only_its_own_accounts_leaks():
    world = priced(accounts=SECOND)
    cluster(world, "ours")
    theirs, _ = cluster(world, "theirs", by=caller(SECOND))
    world.instances("main-0000000000000000", account=SECOND)
    world.run(15 * MINUTE)
    assert sorted(named(report(world)["leaks"])) == ["ours", "theirs"]
    assert list(named(report(world, by=LAUNCHER)["leaks"])) == ["ours"]
    assert SECOND not in json.dumps(pages(world, by=LAUNCHER))
    assert only(report(world, by=caller(SECOND))["leaks"])["intent"] == theirs


def test_report_says_how_far_back_the_records_reach():
    world = priced(retention="10d")
    start = world.clock.now()
    world.run(MINUTE)
    world.clock.advance(2 * DAY)
    world.sweep()
    young = report(world)
    assert (young["records_from"], len(young["by_day"])) == (timestamp(start), 3)
    world.clock.advance(20 * DAY)
    assert report(world)["records_from"] == timestamp(world.clock.now() - 10 * DAY)


def test_journal_is_forgotten_after_the_retention(world):
    cluster(world, "train")
    world.run(HOUR)
    world.clock.advance(89 * DAY)
    world.aws.table.expire()
    assert report(world, "100d")["totals"]["clusters"] == 1
    world.clock.advance(2 * DAY)
    assert report(world, "100d")["leaks"] == []
    world.aws.table.expire()
    assert [item for item in world.aws.table.items() if item["pk"]["S"] == "journal"] == []


def test_report_is_not_clean_where_the_stack_cannot_look(world):
    assert "never swept" in only(report(world)["unreadable"])
    world.ec2().denied = True
    world.sweep()
    found = report(world)
    assert not found["complete"] and "us-east-1" in found["unreadable"][0]
    assert "No cluster is stuck" not in " ".join(found["summary"])

    world.ec2().denied = False
    world.run(HOUR + MINUTE)
    assert report(world)["complete"]
    world.clock.advance(HOUR)
    assert "has not swept since" in only(report(world)["unreadable"])


def test_corrupt_entry_is_named_and_hides_no_other(world):
    cluster(world, "a")
    cluster(world, "b")
    world.run(20 * MINUTE)
    entry = next(i for i in world.aws.table.items() if i["pk"]["S"] == "journal")
    world.aws.table.put(entry | {"body": {"S": "{"}})
    found = report(world)
    assert len(found["leaks"]) == 1
    assert entry["sk"]["S"] in only(found["unreadable"])


def test_pages_of_any_size_give_the_same_report(world, monkeypatch):
    for number in range(7):
        cluster(world, f"c{number}", ttl="1m" if number < 3 else "20m")
    world.run(15 * MINUTE)
    world.faults.terminate_denied = True
    world.run(20 * MINUTE)
    whole = report(world)
    monkeypatch.setattr(reporting, "_SIZES", (2,))
    assert len(pages(world)) == 8
    assert report(world) == whole
    assert [len(whole[part]) for part in ("leaks", "still_billing", "kept_disks")] == [7, 4, 7]


def test_week_reads_nothing_more_for_older_or_healthy_clusters(world):
    def read_units():
        cluster(world, "fresh")
        world.run(20 * MINUTE)
        before = world.aws.table.read_units
        assert len(report(world, "7d")["leaks"]) == 1
        return world.aws.table.read_units - before

    alone = read_units()
    for number in range(40):
        cluster(world, f"old-{number}", ttl="1m")
    world.run(20 * MINUTE)
    world.clock.advance(8 * DAY)
    for number in range(5):
        cluster(world, f"healthy-{number}", ttl="8h")
    assert read_units() <= alone


def test_writes_that_are_doubled_or_collide_are_not_counted_twice(world):
    deadline = world.clock.now() + 120
    _, nodes = cluster(world, "train", 3)
    world.faults.resent_writes, world.faults.conflicts = 0.5, 0.2
    world.faults.doubled_messages = 1
    world.run(HOUR)
    leak = only(report(world)["leaks"])
    hours = hours_until_asked(world, "terminate_instances", nodes[0], deadline)
    assert (leak["times"], leak["usd"]) == (1, approx(3 * G5 * hours, abs=3 * G5 * A_FEW_SECONDS))


@pytest.mark.parametrize(
    "since, cursor",
    [("7", None), ("soon", None), ("7d", ""), ("7d", "1 nowhere x"), ("7d", "1 table x")],
)
def test_bad_period_or_cursor_is_refused(world, since, cursor):
    with pytest.raises(BadInput):
        reporting.page(world.services, OPERATOR, since, cursor)
