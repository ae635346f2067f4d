"""`leaksweep drill` passes only on a stack that works, and leaves no instance or snapshot."""

import os
import re
import signal

import pytest

from leaksweep.service.lifecycle import launch, operations
from tests.fakes.world import ALERTS_TOPIC, OPERATOR
from tests.support.drill import SUBNET, ground, subnet

STEPS = ["seen", "warned", "ended", "stopped", "saved", "terminated", "confirmed", "alerted"]
WITHOUT_SNAPSHOT = [step for step in STEPS if step not in ("stopped", "saved")]


@pytest.fixture
def drill(monkeypatch, capsys, tmp_path):
    with ground(monkeypatch, capsys, tmp_path, grace="1m") as made:
        yield made


def results(done):
    return {check["check"]: check["ok"] for check in done.json["checks"]}


def check(done, name):
    return next(each for each in done.json["checks"] if each["check"] == name)


def assert_clean(drill):
    assert drill.instances and not any(each.alive for each in drill.instances)
    assert not any(each.alive for each in drill.snapshots)
    assert not drill.intent.live


def assert_failed_at(drill, step, steps=STEPS):
    """Run the drill, and return the failed check."""
    done = drill(code=1)
    at = steps.index(step)
    expected = [True] * at + [False] + [None] * (len(steps) - at - 1)
    assert [results(done)[name] for name in steps] == expected, done.out
    assert (done.json["failed"], results(done)["removed"]) == (step, True)
    failed = check(done, step)
    assert f"the step {step} failed" in done.err and failed["fix"] in done.err
    assert_clean(drill)
    return failed


def test_drill_passes_on_a_stack_that_works_and_leaves_the_work_to_it(drill):
    _, wanted = drill.world.launch("wanted", forever=True)
    faults = drill.world.faults
    faults.lag = faults.shutdown = faults.stopping = 45
    faults.snapshot_takes = 20 * 60

    done = drill()

    assert results(done) == dict.fromkeys(["launched", *STEPS, "removed"], True)
    assert (done.json["ok"], done.json["instance"]) == (True, drill.instances[0].id)
    assert drill.intent.ended.by == "sweeper"
    assert {"suspect", "torn_down"} <= {alert.attributes["kind"] for alert in drill.world.alerts()}
    [snapshot] = drill.snapshots
    assert snapshot.id in check(done, "saved")["detail"] and not snapshot.of_running
    assert check(done, "stopped")["detail"] == "EC2 showed the instance as stopped"
    assert_clean(drill)
    assert wanted[0].alive


def test_drill_leaves_no_alert_or_record_of_kept_disks_behind(drill):
    drill()
    drill.world.run(120)
    told = len(drill.world.alerts())
    drill.world.run(2 * 3600)
    assert drill.world.alerts()[told:] == []
    assert drill.cli(f"status {drill.intent.id} --json").json["kept_disks"] is None


def test_drill_of_a_stack_that_keeps_no_disks_checks_the_plain_teardown(drill):
    drill.world.deploy(keep_disks="off")
    drill.aws.fail("describe_snapshots", "UnauthorizedOperation", times=None, where=drill.by_drill)

    done = drill()

    assert results(done) == dict.fromkeys(["launched", *WITHOUT_SNAPSHOT, "removed"], True)
    assert "KeepDisks is off" in done.err
    assert drill.snapshots == drill.aws.calls_to("stop_instances") == []


@pytest.mark.parametrize(
    ("call", "step", "action"),
    [
        ("describe_instance_attribute", "stopped", "ec2:DescribeInstanceAttribute"),
        ("stop_instances", "stopped", "ec2:StopInstances"),
        ("create_snapshots", "saved", "ec2:CreateSnapshots"),
    ],
)
def test_drill_names_the_right_that_the_worker_lacks_to_keep_a_disk(drill, call, step, action):
    drill.world.deploy(backoff="30s")
    drill.aws.fail(call, "UnauthorizedOperation", times=None, where=drill.by_stack)
    assert action in assert_failed_at(drill, step)["fix"]
    drill.world.run(600)
    assert drill.world.alerts("teardown_failed") == []


@pytest.mark.parametrize(
    ("fault", "value", "said"),
    [("snapshot_fails", 1, "error"), ("snapshot_takes", 86400, "pending")],
)
def test_drill_fails_at_saved_and_deletes_a_snapshot_that_never_completes(
    drill, fault, value, said
):
    setattr(drill.world.faults, fault, value)
    assert f"in the state {said}" in assert_failed_at(drill, "saved")["detail"]
    assert drill.snapshots


def test_drill_fails_on_a_stack_that_terminates_without_a_snapshot(drill, monkeypatch):
    monkeypatch.setattr("leaksweep.domain.record.keeping.way", lambda *_: "never")
    assert "did not stop it" in assert_failed_at(drill, "stopped")["detail"]


@pytest.mark.parametrize("lag", [0, 40])
def test_drill_that_is_interrupted_deletes_its_snapshot_even_if_that_shows_late(drill, lag):
    drill.world.faults.lag, drill.world.faults.snapshot_takes = lag, 600
    drill.once(lambda: drill.snapshots, lambda: os.kill(os.getpid(), signal.SIGINT))

    assert results(drill(code=130))["removed"]

    assert drill.snapshots
    assert_clean(drill)


def test_drill_deletes_no_other_snapshot(drill):
    ec2 = drill.aws.ec2()
    others = [{}, {"leaksweep-source": ec2.instance().id}]
    wanted = [ec2.snapshot(ec2.create("volume"), tags) for tags in others]
    drill()
    assert all(each.alive for each in wanted)


def test_drill_that_cannot_delete_its_snapshot_says_how_and_the_stack_does_it_later(drill):
    drill.aws.fail("delete_snapshot", "UnauthorizedOperation", times=None, where=drill.by_drill)

    done = drill(code=1)

    fix, [snapshot] = check(done, "removed")["fix"], drill.snapshots
    assert done.json["failed"] == "removed" and snapshot.alive
    assert f"leaksweep-source,Values={done.json['instance']} " in fix and "delete-snapshot" in fix
    drill.sleep(65 * 60)
    assert not snapshot.alive


def test_drill_that_may_not_list_snapshots_says_so_at_once_and_does_not_call_it_clean(drill):
    drill.aws.fail("describe_snapshots", "UnauthorizedOperation", times=None, where=drill.by_drill)
    drill.world.faults.snapshot_takes, began = 600, drill.now()

    done = drill(code=1)

    assert (results(done)["saved"], results(done)["removed"]) == (None, False)
    assert drill.now() - began < 600


def test_drill_passes_without_any_right_to_terminate_or_sweep_of_its_own(drill):
    drill.aws.fail("terminate_instances", "UnauthorizedOperation", times=None, where=drill.by_drill)
    drill.aws.fail("describe_tags", "UnauthorizedOperation", times=None, where=drill.by_drill)
    assert "The drill passed." in drill("--yes").out


def test_drill_waits_as_long_as_the_stacks_settings_need_and_the_instance_outlasts_it(drill):
    drill.world.deploy(period="10m", grace="40m")
    drill.world.sweep()
    began = drill.now()

    drill()

    script = drill.aws.calls_to("run_instances")[0].params["UserData"]
    assert 40 * 60 < drill.now() - began < 60 * int(re.search(r"shutdown -h \+(\d+)", script)[1])


def test_drill_waits_for_a_worker_that_needs_a_second_attempt(drill):
    drill.aws.fail("terminate_instances", "InternalError", where=drill.by_stack)
    assert drill().json["ok"]


def test_drill_with_the_schedule_off_fails_at_seen(drill):
    drill.scheduled = False
    failed = assert_failed_at(drill, "seen")
    assert "schedule" in failed["detail"] and "EventBridge" in failed["fix"]


def test_drill_whose_schedule_stops_half_way_blames_the_schedule(drill):
    drill.once(drill.is_suspect, lambda: setattr(drill, "scheduled", False))
    assert "EventBridge" in assert_failed_at(drill, "ended")["fix"]


def test_drill_in_a_region_that_the_stack_cannot_read_fails_at_seen(drill):
    drill.aws.fail(None, "UnauthorizedOperation", times=None, service="ec2", where=drill.by_stack)
    assert "doctor" in assert_failed_at(drill, "seen")["fix"]


def test_drill_does_not_take_a_raised_warning_for_a_published_one(drill):
    drill.aws.fail("publish", times=None, where=lambda c: c.params["TopicArn"] == ALERTS_TOPIC)
    assert "suspect alert was raised" in assert_failed_at(drill, "warned")["detail"]


def test_drill_fails_at_alerted_if_the_last_alert_is_not_published(drill):
    drill.once(lambda: drill.world.alerts("suspect"), lambda: drill.aws.fail("publish", times=None))
    assert "torn_down alert was raised" in assert_failed_at(drill, "alerted")["detail"]


def test_drill_fails_at_alerted_if_nobody_is_subscribed(drill):
    drill.account.subscriptions = []
    assert "subscribers" in assert_failed_at(drill, "alerted")["detail"]


def test_drill_does_not_pass_alerted_if_the_subscribers_are_unknown(drill):
    drill.aws.fail("list_subscriptions_by_topic", "AuthorizationError", times=None)
    assert results(drill(code=4))["alerted"] is None


def test_drill_fails_at_ended_while_probes_fail(drill):
    drill.world.api_down = True
    assert "probe" in assert_failed_at(drill, "ended")["fix"]


def test_drill_with_terminating_denied_fails_at_terminated_before_anyone_is_paged(drill):
    drill.world.deploy(backoff="30s")
    drill.aws.fail("terminate_instances", "UnauthorizedOperation", times=None, where=drill.by_stack)
    assert "TeardownRole" in assert_failed_at(drill, "terminated")["fix"]
    drill.world.run(600)
    assert drill.world.alerts("teardown_failed") == []


def test_drill_fails_at_stopped_if_no_worker_runs(drill):
    drill.world.faults.lost_messages = True
    assert "queue trigger" in assert_failed_at(drill, "stopped")["fix"]


def test_drill_does_not_credit_the_stack_with_a_termination_by_somebody_else(drill):
    drill.world.deploy(keep_disks="off")
    drill.world.faults.lost_messages = True
    drill.once(lambda: not drill.intent.live, lambda: drill.aws.ec2().terminate(*drill.instances))
    assert "did not terminate" in assert_failed_at(drill, "terminated", WITHOUT_SNAPSHOT)["detail"]


def test_drill_fails_at_confirmed_if_the_instance_never_finishes_shutting_down(drill):
    drill.world.faults.shutdown = 86400
    assert "shutting-down" in assert_failed_at(drill, "confirmed")["detail"]


@pytest.mark.parametrize(
    ("meddle", "said"),
    [
        (lambda d: launch.down(d.world.services, OPERATOR, d.intent.id), "not the sweeper"),
        (lambda d: launch.hold(d.world.services, OPERATOR, d.intent.id), "hold"),
        (lambda d: operations.pause(d.world.services, OPERATOR), "paused"),
        (lambda d: d.world.deploy(mode="report"), "report mode"),
        (lambda d: d.aws.ec2().terminate(*d.instances), "already"),
    ],
    ids=["down", "hold", "pause", "report", "terminate"],
)
def test_drill_says_so_if_somebody_interferes(drill, meddle, said):
    drill.once(drill.is_suspect, lambda: meddle(drill))
    assert said in assert_failed_at(drill, "ended")["detail"]


def test_drill_in_report_mode_checks_what_it_can_and_leaves_nothing_to_approve(drill):
    drill.world.deploy(mode="report")

    done = drill(code=4)

    assert [results(done)[name] for name in STEPS] == [True, True, *[None] * 5, True]
    assert "would have ended" in check(done, "ended")["detail"]
    assert "could not check ended, stopped, saved, terminated, confirmed" in done.err
    assert_clean(drill)
    drill.world.run(600)
    assert drill.intent.state == "closed"
    assert drill.world.alerts("would_tear_down") and not drill.world.alerts("awaiting_approval")


def test_drill_in_report_mode_still_fails_if_grace_never_runs_out(drill):
    drill.world.deploy(mode="report")
    drill.world.api_down = True
    assert_failed_at(drill, "ended")


def test_drill_neither_trips_the_breaker_nor_hides_that_it_is_tripped(drill):
    drill.world.deploy(breaker=0, lease="10s")
    silent, nodes = drill.world.launch("silent")
    drill.world.run(120)

    done = drill()

    assert "1 other intent" in done.json["notes"][0]
    assert drill.world.intent(silent).latched and nodes[0].alive


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
@pytest.mark.parametrize("during", ["run_instances", "describe_instances"])
def test_drill_cleans_up_on_a_signal_and_a_second_one_does_not_stop_that(drill, name, during):
    number = getattr(signal, name)

    def escaped(*_):
        pytest.fail("the drill let the signal through")

    def send(_call):
        os.kill(os.getpid(), number)

    drill.aws.on(during, send, after=True, where=drill.by_drill)
    drill.aws.on("terminate_instances", send, where=drill.by_drill)
    before = signal.signal(number, escaped)
    try:
        done = drill(code=130)
    finally:
        assert signal.signal(number, before) is escaped

    assert (done.json["interrupted"], done.json["ok"]) == (True, False)
    assert_clean(drill)


def test_drill_removes_an_instance_whose_launch_got_no_reply_and_that_shows_late(drill):
    drill.scheduled, drill.world.faults.lag = False, 40
    drill.aws.lose_reply("run_instances")

    done = drill(code=1)

    assert (done.json["failed"], results(done)["removed"]) == ("launched", True)
    assert len(drill.instances) == 1
    assert_clean(drill)


def test_drill_does_not_call_it_clean_if_an_unanswered_launch_never_shows(drill):
    drill.scheduled, drill.world.faults.lag = False, 3000
    drill.aws.lose_reply("run_instances")

    removed = check(drill(code=1), "removed")

    assert removed["ok"] is False
    assert f"Values={drill.intent.id}" in removed["fix"] and "terminate-instances" in removed["fix"]
    assert not drill.intent.live


def test_drill_never_terminates_another_instance_that_was_given_its_tag(drill):
    drill.scheduled, wanted = False, drill.aws.ec2().instance()
    drill.once(lambda: True, lambda: drill.aws.ec2().tag(wanted, drill.world.tags(drill.intent.id)))
    drill(code=1)
    assert_clean(drill)
    assert wanted.alive


def test_drill_that_cannot_remove_its_instance_prints_the_command_that_does(drill):
    drill.world.faults.terminate_denied = True

    done = drill(code=1)

    assert (done.json["failed"], results(done)["removed"]) == ("terminated", False)
    command = (
        f"aws ec2 terminate-instances --instance-ids {drill.instances[0].id} --region us-east-1"
    )
    assert command in done.err and command in check(done, "removed")["fix"]


def test_drill_removes_its_instance_even_if_the_stack_stops_answering(drill, monkeypatch):
    monkeypatch.setattr("leaksweep.client.transport._TRIES", 1)
    monkeypatch.setattr("leaksweep.handlers.telemetry.emit", lambda *_, **__: None)  # It prints.
    drill.scheduled = False
    drill.once(lambda: True, lambda: drill.aws.fail(None, times=None, service="dynamodb"))

    done = drill(code=1)

    assert (results(done)["seen"], results(done)["removed"]) == (None, False)
    assert not drill.instances[0].alive
    assert f"leaksweep down {done.json['intent']} --yes" in done.err


def test_drill_cleans_up_after_an_error_of_its_own(drill):
    drill.once(lambda: True, lambda: 1 / 0)
    assert drill(code=1).json["error"]["code"] == "internal"
    assert_clean(drill)


def test_drills_instance_is_private_needs_imdsv2_and_terminates_itself(drill):
    drill.scheduled = False
    drill(code=1)
    [request] = (call.params for call in drill.aws.calls_to("run_instances"))
    [interface] = request["NetworkInterfaces"]
    assert (request["InstanceType"], request["ImageId"]) == ("t4g.nano", "ami-arm")
    assert (interface["SubnetId"], interface["AssociatePublicIpAddress"]) == (SUBNET, False)
    assert request["MetadataOptions"]["HttpTokens"] == "required"
    assert request["InstanceInitiatedShutdownBehavior"] == "terminate"


def test_drill_takes_a_type_that_the_zone_offers_and_the_account_may_launch(drill):
    drill.account.subnets.append(subnet("subnet-0000000b", "us-east-1b"))
    drill.account.offered["us-east-1b"] = ["t3.micro", "t3.nano", "m5.large"]
    drill.aws.fail("run_instances", "InvalidParameterCombination")

    done = drill("--yes --json --subnet subnet-0000000b")

    asked = [call.params for call in drill.aws.calls_to("run_instances")]
    assert [(each["InstanceType"], each["ImageId"]) for each in asked] == [
        ("t3.nano", "ami-x86"),
        ("t3.micro", "ami-x86"),
    ]
    assert done.json["instance_type"] == "t3.micro"


def test_drill_that_may_not_launch_says_so_and_ends_its_intent(drill):
    drill.aws.fail("run_instances", "UnauthorizedOperation", times=None)
    done = drill(code=1)
    assert (done.json["failed"], results(done)["removed"]) == ("launched", True)
    assert "ec2:RunInstances" in done.err and not drill.intent.live


def test_drill_goes_to_a_region_that_the_stack_watches(drill):
    drill.world.deploy(regions="eu-west-1")
    assert drill().json["region"] == "eu-west-1"


def assert_refused(drill, flags, code):
    done = drill(flags, code)
    assert drill.aws.calls_to("run_instances") == []
    assert drill.cli("status --all --json").json == []
    return done.err


def test_drill_without_a_terminal_says_the_cost_and_launches_nothing_unasked(drill):
    drill.aws.pricing.hourly |= {"t4g.nano": 0.0042}
    drill.account.offered["us-east-1a"] = ["t4g.nano", "t3.micro"]
    said = assert_refused(drill, "--json", 2)
    assert "at most $0.0104 an hour" in said and "--yes" in said


def test_drill_labels_a_sample_price(drill):
    drill.aws.pricing.version = "sample"
    drill.account.offered["us-east-1a"] = ["t3.micro"]
    assert "$0.0104 an hour (sample prices)" in assert_refused(drill, "--json", 2)


def test_drill_launches_nothing_on_a_paused_stack(drill):
    drill.cli("pause")
    assert "leaksweep resume" in assert_refused(drill, "--yes", 1)


def test_drill_without_a_default_vpc_names_the_subnets_to_choose_from(drill):
    drill.account.subnets = [subnet("subnet-0000000b", "us-east-1a")]
    assert "--subnet with one of subnet-0000000b" in assert_refused(drill, "--yes", 2)


@pytest.mark.parametrize(
    "flags",
    [
        "--subnet ''",
        "--subnet 'subnet-*'",
        "--subnet subnet-0000000f",
        "--region ''",
        "--region us-east-1,eu-west-1",
        "--region eu-west-1",
    ],
)
def test_drill_refuses_bad_input_before_it_launches(drill, flags):
    assert_refused(drill, f"--yes {flags}", 2)
