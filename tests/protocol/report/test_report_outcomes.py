"""A report says that leaksweep acted, or was wrong, only where that is so."""

import pytest
from pytest import approx

from leaksweep.cloud.kinds import sagemaker
from leaksweep.domain.report import tracking
from leaksweep.service.report import reporting
from tests.fakes.aws import HUB
from tests.fakes.services import make
from tests.protocol.machines import TTL, call, enrolled, parked, run_until, states
from tests.protocol.report.test_report import G5, NAT, P4D, cluster, hours_until_asked, only, priced
from tests.protocol.scenes import HOUR, KEEP, MINUTE, alive, coast, hold, operate
from tests.support.reports import named, report


def test_fault_in_the_bookkeeping_holds_up_no_teardown(monkeypatch, caplog):
    world = priced()
    intent, nodes = cluster(world, "train")
    run_until(world, lambda: not world.intent(intent).live, work=False)
    monkeypatch.setattr(tracking, "follow", lambda *_: 1 / 0)
    world.run(10 * MINUTE)
    assert (alive(world, nodes), world.intent(intent).state) == ([], "closed")
    leak = only(report(world)["leaks"])
    assert (leak["outcome"], leak["usd"]) == ("unknown", None)
    assert [each for each in caplog.records if each.module == "journal"]
    caplog.clear()


def test_endpoint_that_is_scaled_to_zero_costs_nothing(monkeypatch):
    monkeypatch.setattr(sagemaker, "_units", lambda *_: {"sagemaker-endpoint:ml.x": 0})
    world = priced(kinds="all")
    intent, _ = cluster(world, "train", 2)
    make.sagemaker(world.ec2(), "endpoint", world.tags(intent))
    make.reported(world.ec2(), "rds-instance", world.tags(intent))
    world.run(HOUR)
    leak = only(report(world)["leaks"])
    assert (leak["outcome"], leak["usd_per_hour"]) == ("torn_down", 2 * G5)


@pytest.mark.parametrize("reported", [True, False])
def test_cluster_in_an_unreadable_region_has_an_unknown_cost_until_it_is_seen(reported):
    world = priced()
    deadline, world.ec2().denied = world.clock.now() + 120, True
    _, nodes = cluster(world, "train", 8, "p4d.24xlarge", up=reported)
    world.run(HOUR)
    found = report(world)
    leak = only(found["leaks"])
    assert (leak["what"], leak["usd_per_hour"], leak["usd"]) == ("unknown", None, None)
    assert only(found["still_billing"])["usd_per_hour"] is None

    world.ec2().denied = False
    world.run(30 * MINUTE)
    hours = hours_until_asked(world, "terminate_instances", nodes[0], deadline)
    assert only(report(world)["leaks"])["usd"] == approx(8 * P4D * hours, rel=0.001)


def test_stop_that_a_pause_calls_off_counts_no_hour_twice():
    world = priced()
    deadline = world.clock.now() + 10 * MINUTE
    _, nodes = cluster(world, "train", ttl="10m", on_expiry="stop")
    world.faults.stop_denied = True
    world.run(HOUR)
    operate(world, "pause")
    world.run(10 * MINUTE)
    operate(world, "resume")
    world.faults.clear()
    world.run(30 * MINUTE)
    found, hours = report(world), hours_until_asked(world, "stop_instances", nodes[0], deadline)
    assert only(found["leaks"])["usd"] == approx(G5 * hours, rel=0.002)
    assert found["totals"]["wanted_again"] == 0


def test_cluster_that_is_restarted_after_its_ending_was_wanted_again():
    world = priced()
    intent, nodes = parked(world, count=2)
    run_until(world, lambda: not world.intent(intent).live, work=False)
    world.ec2().start(nodes[0])
    world.run(HOUR)
    found = report(world)
    assert (only(found["leaks"])["outcome"], found["projection"]) == ("wanted_again", None)


def test_cluster_whose_nodes_are_all_kept_was_spared():
    world = priced()
    _, (node,) = cluster(world, "train")
    world.ec2().tag(node, KEEP)
    world.run(30 * MINUTE)
    leak = only(report(world)["leaks"])
    assert (leak["outcome"], leak["usd"]) == ("spared", 0)


def test_enrolled_machine_that_its_owner_had_stopped_is_no_leak():
    world = priced(enrol="tag")
    intent, machine = enrolled(world)
    world.ec2().stop(machine)
    run_until(world, lambda: world.intent(intent).parked)
    assert report(world)["leaks"] == []


def adopt(world, machine):
    body = {"name": machine.id, "token": "t" * 32, "ttl": "8h", "instances": [machine.id]}
    call(world, "operator/adopt", body)


@pytest.mark.parametrize(
    "act, outcome",
    [
        (lambda world, machine: world.ec2().stop(machine), "taken_down"),
        (lambda world, machine: world.ec2().terminate(machine), "taken_down"),
        (lambda world, machine: world.ec2().untag(machine, TTL), "wanted_again"),
        (lambda world, machine: world.ec2().tag(machine, {TTL: "8h"}), "wanted_again"),
        (adopt, "wanted_again"),
        (lambda world, _: world.deploy(enrol="off"), "called_off"),
    ],
)
def test_trial_was_wrong_only_if_somebody_still_wanted_the_machine(act, outcome):
    world = priced(enrol="tag", mode="report")
    _, machine = enrolled(world)
    world.run(20 * MINUTE)
    act(world, machine)
    world.run(3 * MINUTE)
    assert only(report(world)["trial"])["outcome"] == outcome


def test_cluster_that_its_owner_terminated_in_a_trial_bills_nothing_and_is_not_projected():
    world = priced(mode="report")
    _, (node,) = cluster(world, "train", ttl="10m")
    world.run(40 * MINUTE)
    world.ec2().terminate(node)
    world.run(20 * MINUTE)
    assert report(world)["trial_totals"]["unclaimed_usd_per_hour"] == 0
    world.deploy(mode="enforce")
    world.run(20 * MINUTE)
    found = report(world)
    leak = only(found["leaks"])
    assert (leak["usd_per_hour"], leak["usd"]) == (0, approx(G5 / 2, abs=G5 / 50))
    assert found["projection"] is None
    assert "1 of them had nothing running by then." in found["summary"]


def test_parked_cluster_that_falls_due_in_a_pause_is_in_the_trial():
    world = priced()
    _, nodes = parked(world)
    operate(world, "pause")
    world.run(40 * MINUTE)
    found = report(world)
    assert (only(found["trial"])["cause"], states(world, nodes)) == ("left_stopped", {"stopped"})
    assert only(found["leaks"])["outcome"] == "stopped"


def test_report_says_that_a_kept_cluster_was_spared_and_not_that_nothing_ran():
    world = priced()
    _, (node,) = cluster(world, "train")
    world.ec2().tag(node, KEEP)
    world.run(30 * MINUTE)
    found = report(world)
    assert only(found["leaks"])["what"] == "spared"
    assert "1 of them was spared, and left running." in found["summary"]
    assert "nothing running" not in " ".join(found["summary"])


def test_row_of_a_failed_stop_names_and_prices_what_could_not_be_stopped():
    world = priced(kinds="all")
    intent, _ = cluster(world, "train", ttl="10m", on_expiry="stop")
    endpoint = make.sagemaker(world.ec2(), "endpoint", world.tags(intent))
    world.run(HOUR)
    row = only(report(world)["still_billing"])
    assert (row["resources"], row["usd_per_hour"]) == ([endpoint.id], approx(2.816))


def test_row_of_a_cluster_that_waits_for_approval_counts_more_than_its_instances():
    world = priced(kinds="all", breaker="1")
    intent, *_ = (cluster(world, name)[0] for name in "abc")
    make.nat_gateway(world.ec2(), world.tags(intent))
    world.run(HOUR + 5 * MINUTE)
    assert named(report(world)["still_billing"])["a"]["usd_per_hour"] == approx(G5 + NAT)


@pytest.mark.parametrize("rescue", ["work", "hold"])
def test_stop_that_was_called_off_before_anything_stopped_is_not_counted(rescue):
    world = priced()
    intent, nodes = cluster(world, "train", type="m5.large", forever=True, idle="1h")
    run_until(world, lambda: world.intent(intent).stop, within=3 * HOUR, work=False)
    if rescue == "work":
        world.aws.metrics().work(nodes[0], start=world.clock.now() - 200, cpu=90)
    else:
        hold(world, intent)
    world.run(10 * MINUTE)
    assert (states(world, nodes), report(world)["leaks"]) == ({"running"}, [])


def test_report_reads_the_index_in_proportion_to_its_size(monkeypatch):
    monkeypatch.setattr(reporting, "_SIZES", (10,))
    monkeypatch.setattr(reporting, "_FIRST_CHUNK", 11, raising=False)
    world = priced(enrol="tag", mode="report", breaker="500")
    world.ec2().instances(100, {TTL: "1m"})
    world.ec2().instances(100, {TTL: "forever"})
    world.run(10 * MINUTE)
    world.aws.calls.clear()
    assert len(report(world)["trial"]) == 100
    queries = (call for call in world.aws.calls_to("query") if call.params.get("IndexName"))
    assert sum(len(call.reply["Items"]) for call in queries) <= 3 * 200


def test_cluster_that_its_job_parks_is_no_leak():
    world = priced()
    intent, nodes = cluster(world, "train", on_expiry="stop")
    world.run(MINUTE)
    world.exit(intent)
    world.run(HOUR)
    found = report(world)
    assert (states(world, nodes), found["leaks"], found["still_billing"]) == ({"stopped"}, [], [])
    assert "its job has ended" in call(world, f"intents/{intent}")["reason"]


def test_job_that_parks_its_cluster_after_a_trial_has_taken_it_down():
    world = priced(mode="report")
    intent, _ = cluster(world, "train", on_expiry="stop")
    world.run(20 * MINUTE)
    world.deploy(mode="enforce")
    world.run(MINUTE)
    world.exit(intent)
    world.run(20 * MINUTE)
    found = report(world)
    assert (only(found["trial"])["outcome"], found["leaks"]) == ("taken_down", [])


def test_job_that_could_not_park_its_cluster_in_a_trial_is_not_said_to_have_fallen_silent():
    world = priced(mode="report")
    intent, _ = cluster(world, "train", on_expiry="stop")
    world.exit(intent)
    world.run(20 * MINUTE)
    row = only(report(world)["trial"])
    assert (row["cause"], row["would"]) == ("job_ended", "stop")


def test_report_names_the_regions_that_are_denied_and_is_still_complete():
    world = priced()
    world.run(MINUTE)
    world.services.store.accounts.change(lambda state, _: state.denied.append("eu-west-3"), HUB)
    found = report(world)
    assert found["complete"]
    assert "cannot look in eu-west-3" in " ".join(found["summary"])


def test_start_after_an_idle_machines_ttl_does_not_make_its_stop_a_mistake():
    world = priced(enrol="tag")
    node = world.ec2().instance({TTL: "3h", "leaksweep-idle": "20m"}, type="m5.large")
    run_until(world, lambda: world.events("stopped"), within=2 * HOUR)
    coast(world, 3 * HOUR)

    world.ec2().start(node)
    world.run(5 * MINUTE)

    assert world.events("unparked")
    leak = only(report(world)["leaks"])
    assert (leak["cause"], leak["outcome"]) == ("idle", "stopped")
