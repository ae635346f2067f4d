"""The one rule for what becomes of a cluster, whoever would end it."""

import pytest

from leaksweep.domain.basics.errors import Forbidden, Refused
from leaksweep.service.lifecycle import launch
from tests.fakes.world import OPERATOR, World, caller
from tests.protocol.machines import NOTICE, ask, call, opened, reason, states, view
from tests.protocol.scenes import HOUR, MINUTE, coast, kinds

# SAVED ends it too, and keeps its disks.
STAYS, PARKED, ENDS, SAVED, REFUSED = "stays", "parked", "ends", "saved", "refused"
WHO = ("exit", "failure", "failover", "fail", "down", "sweeper")
# fmt: off
RULE = {
    #                        exit    failure failover fail    down   sweeper
    "held":                 (STAYS,  STAYS,  STAYS,  REFUSED, SAVED, STAYS),
    "held, and to stop":    (STAYS,  STAYS,  STAYS,  REFUSED, SAVED, STAYS),
    "extended":             (STAYS,  STAYS,  STAYS,  REFUSED, SAVED, STAYS),
    "given a ttl":          (STAYS,  STAYS,  STAYS,  REFUSED, SAVED, STAYS),
    "made to live forever": (STAYS,  STAYS,  STAYS,  REFUSED, SAVED, STAYS),
    "parked and restarted": (STAYS,  STAYS,  STAYS,  REFUSED, SAVED, STAYS),
    "to stop":              (PARKED, PARKED, ENDS,   ENDS,    SAVED, PARKED),
    "changed to stop":      (PARKED, PARKED, ENDS,   ENDS,    SAVED, PARKED),
    "parked":               (PARKED, PARKED, SAVED,  SAVED,   SAVED, PARKED),
    "stopped by itself":    (PARKED, PARKED, SAVED,  SAVED,   SAVED, PARKED),
    "stopped and started":  (PARKED, PARKED, SAVED,  SAVED,   SAVED, PARKED),
    "held and released":    (ENDS,   ENDS,   ENDS,   ENDS,    ENDS,  SAVED),
    "watched for idleness": (ENDS,   ENDS,   ENDS,   ENDS,    ENDS,  SAVED),
    "plain":                (ENDS,   ENDS,   ENDS,   ENDS,    ENDS,  SAVED),
}
# fmt: on
_OPENED_WITH = {
    **dict.fromkeys(
        ("held, and to stop", "parked and restarted", "to stop", "parked"), ("on_expiry", "stop")
    ),
    **dict.fromkeys(
        ("stopped by itself", "stopped and started", "watched for idleness"), ("idle", "2h")
    ),
}
_ASKED = {
    "held": [("hold", {})],
    "held, and to stop": [("hold", {"duration": "2d"})],
    "extended": [("extend", {"duration": "3h"})],
    "given a ttl": [("lifetime", {"ttl": "2d"})],
    "made to live forever": [("lifetime", {"forever": True})],
    "changed to stop": [("lifetime", {"on_expiry": "stop"})],
    "held and released": [("hold", {}), ("release", {})],
}


def running_job(world, situation="plain", **request):
    """Return a launch that has an instance, and whose job has heard of nothing since."""
    request |= [_OPENED_WITH[situation]] if situation in _OPENED_WITH else []
    intent = opened(world, **request)
    (node,) = world.instances(intent)
    for verb, body in _ASKED.get(situation, ()):
        ask(world, intent, verb, **body)
    if situation.startswith("parked"):
        world.run(NOTICE + 2 * MINUTE)
        assert node.state == "stopped"
    if situation.startswith("stopped"):
        world.ec2().stop(node)
        world.run(MINUTE)
    if situation.endswith("started"):
        world.ec2().start(node)
    world.run(MINUTE)
    return intent, node


def exit(world, intent, **report):
    return ask(world, intent, "exit", token=world.tokens[intent], **report)


def what_becomes_of_it(world, intent, node, who):
    said = None
    if who in ("exit", "failure", "failover"):
        said = exit(world, intent, failed=who != "exit", failover=who == "failover")["outcome"]
    elif who == "down":
        ask(world, intent, "down")
    elif who == "fail":
        try:
            world.fail(intent, by=OPERATOR)
        except Refused as refusal:
            assert refusal.code == "protected"
            assert world.intent(intent).live
            return REFUSED
    world.run(HOUR if who == "sweeper" else MINUTE)
    fate = {"running": STAYS, "stopped": PARKED, "terminated": ENDS}[states(world, [node]).pop()]
    assert view(world, intent)["parked"] == (fate == PARKED)
    saved = bool(view(world, intent)["kept_disks"])
    assert saved == bool(world.ec2().alive("snapshot"))
    assert (
        said in {STAYS: ("up", "stays", None), PARKED: (PARKED, None), ENDS: ("ended", None)}[fate]
    )
    coast(world, HOUR)
    assert node.alive == (fate != ENDS)
    return SAVED if saved else fate


@pytest.mark.parametrize(
    ("situation", "who", "lifetime", "fate"),
    [
        (situation, who, lifetime, fate)
        for situation, fates in RULE.items()
        for who, fate in zip(WHO, fates, strict=True)
        for lifetime in ("heartbeat", "ttl")
        if (who, lifetime) != ("exit", "ttl")  # That is a launch that worked.
    ],
)
def test_rule_for_endings(world, situation, who, lifetime, fate):
    intent, node = running_job(world, situation, **{"ttl": "8h"} if lifetime == "ttl" else {})
    assert what_becomes_of_it(world, intent, node, who) == fate


@pytest.mark.parametrize("situation", ["parked", "stopped by itself", "stopped and started"])
@pytest.mark.parametrize(("who", "fate"), [("failover", PARKED), ("fail", REFUSED)])
def test_what_was_stopped_cannot_fail_over_if_its_disks_would_not_be_kept(
    world, situation, who, fate
):
    intent, node = running_job(world, situation, keep_disks="off")
    assert what_becomes_of_it(world, intent, node, who) == fate


def test_launch_that_worked_is_up_and_is_told_until_when(world):
    intent, node = running_job(world, ttl="8h")
    answer = exit(world, intent, instances=[node.id])
    assert (answer["outcome"], answer["state"], answer["locked_by"]) == ("up", "up", None)
    assert "train stays: it is wanted until 2027-01-15 16:00" in answer["outcome_text"]


def test_cluster_that_stays_is_unlocked_and_goes_when_its_hold_is_over(world):
    intent, node = running_job(world)
    ask(world, intent, "hold", duration="1h")
    answer = exit(world, intent, failed=True)
    assert "held by" in answer["outcome_text"]
    assert answer["locked_by"] is None
    world.run(58 * MINUTE)
    assert node.alive
    world.run(2 * NOTICE)
    assert not node.alive
    assert "job has ended" in reason(world, "suspect")


@pytest.mark.parametrize("situation", ["plain", "held", "to stop"])
def test_exit_that_is_sent_twice_has_one_effect(world, situation):
    intent, _ = running_job(world, situation)
    first, history = exit(world, intent), world.intent(intent).history
    world.clock.advance(1)
    assert exit(world, intent)["outcome"] == first["outcome"]
    assert world.intent(intent).history == history


@pytest.mark.parametrize("verb", ["renew", "up"])
@pytest.mark.parametrize("request_", [{}, {"ttl": "8h"}])
def test_heartbeat_that_was_on_its_way_does_not_unpark(world, verb, request_):
    intent, node = running_job(world, "to stop", **request_)
    exit(world, intent, failed=True)
    ask(world, intent, verb, status=200 if verb == "up" and not request_ else 409)
    world.drain()
    assert states(world, [node]) == {"stopped"}


def test_exit_after_another_ending_is_too_late(world):
    intent, _ = running_job(world)
    ask(world, intent, "down", reason="out of budget")
    answer = exit(world, intent)
    assert answer["outcome"] == "too_late"
    assert "out of budget" in answer["outcome_text"]


@pytest.mark.parametrize("left", ["a terminated instance", "other compute", "in report mode"])
def test_job_with_nothing_to_stop_ends(left):
    world = World(mode="report" if left == "in report mode" else "enforce")
    intent = opened(world, on_expiry="stop")
    if left == "a terminated instance":
        (node,) = world.instances(intent)
        world.run(MINUTE)
        world.ec2().terminate(node)
    if left == "other compute":
        group = world.ec2().group(world.tags(intent), size=0)
    exit(world, intent)
    world.run(3 * MINUTE * (left == "a terminated instance"))
    assert not world.intent(intent).live
    if left == "other compute":
        world.run(15 * MINUTE)
        assert (group.alive, world.intent(intent).state) == (False, "closed")


def test_job_that_launched_nothing_frees_its_name_and_ends_without_an_alert(world):
    intent = opened(world, on_expiry="stop")
    assert "shows no instance" in exit(world, intent, failed=True)["outcome_text"]
    assert opened(world, on_expiry="stop", ttl="8h", lease="8h") != intent
    world.run(2 * NOTICE)
    assert view(world, intent)["state"] == "closed"
    assert world.alerts() == []


@pytest.mark.parametrize(("lag", "state"), [(40, "stopped"), (200, "running")])
@pytest.mark.parametrize("earlier", [0, 1])
def test_instance_that_ec2_shows_only_after_the_exit_is_never_terminated(
    world, earlier, lag, state
):
    intent = opened(world, on_expiry="stop")
    for node in world.instances(intent, earlier):
        world.run(MINUTE)
        world.ec2().terminate(node)
    world.run(MINUTE)
    world.faults.lag = lag
    nodes = world.instances(intent)
    exit(world, intent)
    world.run(HOUR)
    assert states(world, nodes) == {state}
    assert ("spared" in kinds(world)) == (state == "running")


@pytest.mark.parametrize("mode", ["enforce", "report"])
@pytest.mark.parametrize("lag", [1, 40, 200])
@pytest.mark.parametrize("whose", ["the job's", "the group's"])
def test_exit_beside_other_compute_spares_a_late_instance_that_it_would_have_stopped(
    mode, lag, whose
):
    world = World(mode=mode)
    intent = opened(world, on_expiry="stop")
    tags, lone = world.tags(intent), whose == "the job's"
    group = world.ec2().group(tags, size=0)
    world.faults.lag = lag
    if lone:
        (node,) = world.instances(intent)
    assert exit(world, intent)["outcome"] == "ended"
    if not lone:
        node = world.ec2().instance(tags | {"aws:autoscaling:groupName": group.id}, parent=group)
        group.change(node.born, children=(node,))
    if mode == "report":
        world.deploy(mode="enforce")
        world.run(NOTICE)
        call(world, f"operator/intents/{intent}/approve", {})
    world.run(HOUR)
    assert (node.alive, "spared" in kinds(world)) == (lone, lone)
    assert lone or not group.alive


@pytest.mark.parametrize("reported", [True, False])
def test_exit_parks_a_spot_requests_untagged_instance_and_says_that_it_cannot_be_stopped(reported):
    world = World()
    intent = opened(world, on_expiry="stop")
    request = world.ec2().spot_request(world.tags(intent))
    (node,) = request.children
    world.run(MINUTE)

    answer = exit(world, intent, instances=[node.id] * reported)
    world.run(HOUR)

    assert (answer["outcome"], request.id in answer["outcome_text"]) == ("parked", True)
    assert (node.alive, world.intent(intent).live) == (True, True)
    assert "stop_failed" in kinds(world)


@pytest.mark.parametrize("request_", [{"on_expiry": "stop"}, {"idle": "2h"}])
def test_exit_parks_an_instance_in_a_region_that_the_job_did_not_name(request_):
    world = World(regions="us-east-1,eu-west-1")
    intent = opened(world, **request_)
    node = world.ec2("eu-west-1").instance(world.tags(intent))
    if "idle" in request_:
        world.ec2("eu-west-1").stop(node)
    assert "is being stopped" in exit(world, intent)["outcome_text"]
    world.run(HOUR)
    assert node.state == "stopped"


def test_approval_spares_an_instance_that_showed_only_after_an_exit_in_report_mode():
    world = World(mode="report")
    world.faults.lag = 40
    intent = opened(world, on_expiry="stop")
    (node,) = world.instances(intent)
    assert exit(world, intent)["outcome"] == "ended"
    world.deploy(mode="enforce")
    world.run(NOTICE)
    call(world, f"operator/intents/{intent}/approve", {})
    world.run(HOUR)
    assert (node.state, "spared" in kinds(world)) == ("running", True)


@pytest.mark.parametrize(
    ("terminated", "readable", "gates"),
    [(True, True, "waiting open"), (True, False, "shut shut"), (False, True, "shut shut")],
)
def test_refresh_in_report_mode_unbars_the_gate_only_if_nothing_runs(terminated, readable, gates):
    world = World(mode="report")
    intent = opened(world)
    (node,) = world.instances(intent)
    exit(world, intent, failover=True)
    world.run(MINUTE)
    assert view(world, intent)["gate"] == "shut"
    if terminated:
        world.ec2().terminate(node)
    world.aws.fail(None, service="ec2", region="us-east-1", times=0 if readable else None)
    refreshed = ask(world, intent, "refresh")["gate"]
    world.run(MINUTE)
    assert [refreshed, view(world, intent)["gate"]] == gates.split()


def test_sweeper_keeps_what_it_parked_for_as_long_as_it_said_even_with_no_instance(world):
    intent = opened(world, on_expiry="stop", delete=["volumes"])
    volume = world.ec2().create("volume", world.tags(intent))
    ask(world, intent, "hold", duration="10m")
    exit(world, intent)
    world.run(2 * HOUR)
    assert (view(world, intent)["parked"], volume.alive) == (True, True)


def test_spot_requests_untagged_instance_fails_the_stop(world):
    intent = opened(world, on_expiry="stop", ttl="10m")
    request = world.ec2().spot_request(world.tags(intent))
    ask(world, intent, "up")
    world.run(HOUR)
    assert request.id in reason(world, "stop_failed")
    assert "stopped" not in kinds(world)


def test_exit_names_what_cannot_be_stopped(world):
    intent = opened(world, on_expiry="stop")
    group = world.ec2().group(world.tags(intent), child_tags=world.tags(intent))
    world.run(MINUTE)
    assert f"{group.id} cannot be stopped" in exit(world, intent)["outcome_text"]


@pytest.mark.parametrize("request_", [{"on_expiry": "stop"}, {"idle": "2h"}])
@pytest.mark.parametrize("readable", [True, False])
def test_exit_counts_what_happened_since_the_last_sweep(world, request_, readable):
    intent = opened(world, **request_)
    (node,) = world.instances(intent)
    if "idle" in request_:
        world.ec2().stop(node)
    mend = world.aws.fail(None, service="ec2", times=0 if readable else None)
    unknown = "idle" in request_ and not readable
    assert exit(world, intent)["outcome"] == ("stays" if unknown else "parked")
    world.run(2 * NOTICE)
    mend()
    world.run(HOUR)
    assert states(world, [node]) == {"stopped"}


def test_exit_that_could_not_look_only_delays_the_teardown_of_what_never_stopped(world):
    intent, node = running_job(world, "watched for idleness")
    mend = world.aws.fail(None, service="ec2", times=None)
    assert "torn down after a warning" in exit(world, intent)["outcome_text"]
    mend()
    world.run(2 * NOTICE)
    assert not node.alive


@pytest.mark.parametrize("exits", [True, False])
def test_failed_read_of_another_region_keeps_no_idle_job_running(exits):
    world = World(regions="us-east-1,eu-west-1")
    intent, node = running_job(world, "watched for idleness")
    world.aws.fail(None, service="ec2", region="eu-west-1", times=None)
    if exits:
        assert exit(world, intent)["outcome"] == "ended"
    world.run(2 * NOTICE)
    assert not node.alive


def test_exit_that_could_not_look_calls_no_cluster_empty(world):
    intent = opened(world, on_expiry="stop")
    world.instances(intent)
    world.aws.fail(None, service="ec2", times=None)
    assert "is being stopped" in exit(world, intent)["outcome_text"]
    assert opened(world, reuse=True) == intent


def test_start_just_before_a_relaunch_outlasts_its_exit(world):
    intent, (node,) = world.launch(on_expiry="stop")
    world.exit(intent)
    world.run(HOUR)
    world.ec2().start(node)
    world.open(reuse=True, token=(token := world.new_token()))
    world.run(MINUTE)
    assert world.exit(intent, token=token).fate == "up"
    world.run(HOUR)
    assert states(world, [node]) == {"running"}


def test_hold_starts_no_clock_for_a_job_that_was_stopped_for_idleness(world):
    intent, nodes = world.launch(idle="30m")
    world.run(HOUR, renewing=[intent])
    assert states(world, nodes) == {"stopped"}
    launch.hold(world.services, OPERATOR, intent, "10m")
    world.exit(intent)
    world.run(HOUR)
    assert (world.intent(intent).parked, world.intent(intent).lifetime.keep_stopped) == (True, None)


def test_quick_retry_does_not_join_a_launch_that_left_nothing(world):
    request = {"reuse": True, "forever": True, "on_expiry": "stop"}
    first = world.open(**request)
    world.exit(first, failed=True)
    assert world.open(**request) != first


@pytest.mark.parametrize("failed", [False, True])
def test_job_that_relaunches_a_parked_cluster_parks_it_again_and_warns_nobody(world, failed):
    intent, (node,) = world.launch(on_expiry="stop")
    world.exit(intent)
    world.run(HOUR)
    token = world.new_token()
    world.open(reuse=True, token=token)
    world.ec2().start(node)
    for _ in range(5):
        world.run(MINUTE)
        world.renew(intent, token=token)

    assert world.exit(intent, token=token, failed=failed).fate == "parked"
    world.run(HOUR)
    assert states(world, [node]) == {"stopped"}
    assert {"overrun", "suspect"}.isdisjoint(kinds(world))


def test_exit_beside_other_compute_parks_what_a_failed_look_may_hide(world):
    intent = world.open(on_expiry="stop")
    group = world.ec2().group(world.tags(intent), size=0)
    world.up(intent)
    world.run(2 * HOUR, renewing=[intent])
    assert len(world.record(intent).members) == 1 and group.alive
    (node,) = world.instances(intent)
    mend = world.aws.fail(None, service="ec2", times=None)
    world.exit(intent)
    assert world.intent(intent).parked
    mend()
    world.run(HOUR)
    assert node.alive


@pytest.mark.parametrize("seen_stopped", [True, False])
def test_job_whose_cluster_was_once_stopped_for_idleness_parks_it(world, seen_stopped):
    intent = world.open(idle="20m")
    (node,) = world.instances(intent)
    world.up(intent)
    hidden = {"where": lambda _: not seen_stopped and node.state != "running"}
    world.aws.fail("describe_instances", times=None, **hidden)
    world.run(40 * MINUTE, renewing=[intent])
    assert node.state == "stopped"
    world.ec2().start(node)
    world.run(5 * MINUTE, renewing=[intent])
    assert "started within 30d" in world.exit(intent, failed=True).text
    world.run(MINUTE)
    assert states(world, [node]) == {"stopped"}


def test_launch_that_slept_through_a_stop_cannot_fail_over_even_before_that_shows(world):
    intent = world.open(on_expiry="stop", keep_disks="off")
    (node,) = world.instances(intent)
    world.faults.stop_ignored = True
    world.run(NOTICE)
    world.renew(intent)
    with pytest.raises(Refused, match="has been stopped"):
        world.fail(intent)
    assert node.alive


@pytest.mark.parametrize("failed", [False, True])
def test_job_never_ends_a_cluster_that_it_joined_or_that_another_is_relaunching(world, failed):
    intent, (node,) = world.launch()
    early, joiner = world.new_token(), world.new_token()
    world.open(reuse=True, token=early)
    world.clock.advance(world.settings.lease)
    assert world.exit(intent, token=early, failed=failed).fate == "up"
    world.open(reuse=True, token=joiner)
    assert "is relaunching it" in world.exit(intent, failed=failed).text
    assert world.exit(intent, token=joiner, failed=failed).fate == "up"
    assert world.intent(intent).lock is None
    assert ("relaunch_failed" in [e.event for e in world.intent(intent).history]) == failed
    world.drain()
    assert node.alive


def test_exit_needs_the_owner_and_a_token_of_the_intent(world):
    intent, _ = world.launch()
    with pytest.raises(Refused, match="does not hold the lock"):
        world.exit(intent, token=world.new_token())
    with pytest.raises(Forbidden):
        world.exit(intent, by=caller(role="stranger"))
    assert world.intent(intent).live


@pytest.mark.parametrize("request_", [{}, {"forever": True}])
def test_report_mode_parks_nothing_and_says_what_it_would_have_done(request_):
    world = World(mode="report")
    intent, node = running_job(world, "to stop", **request_)
    answer = exit(world, intent, failed=True)
    assert answer["outcome"] == "stays"
    assert "would be stopped, but" in answer["outcome_text"]
    world.run(HOUR)
    assert node.state == "running"
    assert "would_stop" in kinds(world)
    assert opened(world, reuse=True) == intent


@pytest.mark.parametrize("exited", [True, False])
def test_machine_without_a_ttl_gets_a_working_day_when_it_is_started(world, exited):
    intent, node = running_job(world, "to stop")
    if exited:
        exit(world, intent)
    world.run(2 * NOTICE)
    world.ec2().start(node)
    world.deploy(period="5m")
    world.run(8 * HOUR)
    assert node.state == "running"
    assert ("expiring" in kinds(world)) == exited
    world.run(HOUR)
    assert states(world, [node]) == {"stopped"}
