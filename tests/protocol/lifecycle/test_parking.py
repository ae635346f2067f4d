"""An expired cluster is stopped, and is terminated only if it then stays stopped."""

import pytest

from tests.fakes.aws import REGION
from tests.fakes.errors import Crash
from tests.fakes.services.make import sagemaker
from tests.fakes.world import World
from tests.protocol.machines import (
    NOTICE,
    ask,
    call,
    calls,
    decided,
    expiring,
    launch,
    opened,
    parked,
    reason,
    run_until,
    states,
    view,
)
from tests.protocol.scenes import HOUR, KEEP, MINUTE, kinds, operate, paged
from tests.protocol.sweep.test_restores import restore


def test_expired_cluster_is_warned_stopped_warned_again_and_terminated(world):
    world.faults.stopping = 45
    intent, nodes = expiring(world, count=2)

    world.run(10 * MINUTE + world.settings.grace - 1)
    assert states(world, nodes) == {"running"}
    assert "500 GB of local (instance store) disks" in reason(world, "suspect")
    assert "within 20m of the stop" in reason(world, "suspect")

    run_until(world, lambda: "stopped" in kinds(world))
    shown = view(world, intent)
    assert (shown["state"], shown["parked"], shown["stop"]["state"]) == ("up", True, "stopped")
    assert (shown["usd_per_hour"], states(world, nodes)) == (0, {"stopped"})
    assert world.events("stopped")[0]["command"].startswith("aws ec2 start-instances")

    world.run(20 * MINUTE + world.settings.grace - MINUTE)
    assert states(world, nodes) == {"stopped"}
    assert "2 EBS volumes" in reason(world, "suspect")

    world.run(2 * NOTICE)
    assert states(world, nodes) == {"terminated"}
    story = ["suspect", "parked", "stopped", "suspect", "ended", "torn_down", "closed"]
    assert [kind for kind in kinds(world) if kind != "expiring"] == story
    answers = (call.reply["StoppingInstances"] for call in calls(world, "stop_instances"))
    assert [each[0]["PreviousState"]["Name"] for each in answers] == ["running", "stopped"]


def test_cluster_that_is_kept_for_ever_is_never_terminated(world):
    intent, nodes = parked(world, keep_stopped="Forever ")
    world.clock.advance(400 * 24 * HOUR)
    world.run(2 * NOTICE)
    assert states(world, nodes) == {"stopped"}
    assert view(world, intent)["stop"]["terminates_at"] is None


def test_lowering_keep_stopped_ends_no_open_intent_sooner():
    world = World(keep_stopped="2h")
    _, nodes = parked(world, keep_stopped=None)
    world.deploy(keep_stopped="5m")
    world.run(HOUR)
    assert states(world, nodes) == {"stopped"}


@pytest.mark.parametrize("stopped_again", [False, True])
def test_restart_gives_the_original_lifetime_again(world, stopped_again):
    intent, (first, second) = parked(world, count=2, ttl="40m")
    world.run(19 * MINUTE)

    world.ec2().start(first)
    if stopped_again:  # No sweep ever sees it run.
        world.ec2().stop(first)
    world.run(38 * MINUTE)

    shown = view(world, intent)
    assert (shown["state"], shown["parked"], shown["suspect"]) == ("up", False, False)
    assert first.id in reason(world, "unparked")
    assert states(world, [first]) == {"stopped" if stopped_again else "running"}
    assert states(world, [second]) == {"stopped"}
    world.run(4 * MINUTE + NOTICE)
    assert view(world, intent)["parked"]


@pytest.mark.parametrize("when", ["as the stop goes out", "after it"])
def test_node_that_an_autoscaler_launches_is_stopped_too(world, when):
    intent, nodes = expiring(world)
    decided(world, intent)
    if when == "after it":
        world.drain()
    world.clock.advance(5)
    nodes += world.instances(intent)
    world.run(5 * MINUTE)
    assert view(world, intent)["parked"]
    assert states(world, nodes) == {"stopped"}
    assert world.events("unparked") == []


def test_restart_before_the_worker_comes_calls_off_the_stop(world):
    intent, nodes = expiring(world, count=2)
    decided(world, intent)
    world.ec2().stop(nodes[0])
    world.ec2().start(nodes[0])
    world.run(5 * MINUTE)
    assert states(world, nodes) == {"running"}


@pytest.mark.parametrize("stopped_again", [False, True])
@pytest.mark.parametrize("keep_disks", ["7d", "off"])
def test_restart_after_the_ending_spares_the_whole_cluster(world, stopped_again, keep_disks):
    intent, nodes = parked(world, count=2, keep_disks=keep_disks)
    run_until(world, lambda: not world.intent(intent).live, work=False)

    world.ec2().start(nodes[0])
    if stopped_again:
        world.ec2().stop(nodes[0])
    world.run(2 * NOTICE)
    operate(world, "retry", intent)
    world.run(NOTICE)

    assert calls(world, "terminate_instances") == []
    assert set(world.events("kept")[0]["resources"]) >= {node.id for node in nodes}


@pytest.mark.parametrize("keep_disks", ["7d", "off"])
def test_restart_that_reads_show_late_still_spares_the_cluster(world, keep_disks):
    intent, nodes = parked(world, keep_disks=keep_disks)
    run_until(world, lambda: world.intent(intent).suspicion)
    world.faults.stale_reads, world.faults.stale_age = 1, 30
    ending = {"where": lambda call: "tearing_down" in str(call.params)}
    world.aws.on(None, lambda _: world.ec2().start(nodes[0]), service="dynamodb", **ending)
    world.run(2 * NOTICE)
    assert not world.intent(intent).live
    assert states(world, nodes) == {"running"}


def test_restart_during_the_workers_survey_spares_the_cluster(world):
    intent, nodes = parked(world)
    run_until(world, lambda: not world.intent(intent).live, work=False)
    run_until(world, lambda: world.aws.sqs.next_due(), work=False)
    world.aws.on("describe_addresses", lambda _: world.ec2().start(nodes[0]))
    world.run(NOTICE)
    assert states(world, nodes) == {"running"}


def test_parked_intent_does_not_end_while_its_instances_cannot_be_read(world):
    intent, _ = parked(world)
    repair = world.aws.fail("describe_instances", "UnauthorizedOperation", times=None)
    world.run(20 * MINUTE + 2 * NOTICE)
    assert world.intent(intent).live
    repair()
    world.run(2 * MINUTE)
    assert not world.intent(intent).live


def test_intent_is_not_parked_before_its_launch_times_are_known(world):
    intent, _ = expiring(world)
    world.run(5 * MINUTE)
    world.aws.fail("describe_instances", "UnauthorizedOperation", times=None)
    world.run(5 * MINUTE + 2 * NOTICE)
    assert not view(world, intent)["parked"]


def test_owners_own_down_takes_a_restarted_cluster(world):
    intent, nodes = parked(world)
    world.ec2().start(nodes[0])
    ask(world, intent, "down")
    world.run(MINUTE)
    assert states(world, nodes) == {"terminated"}


RESCUES = {
    "extend": lambda world, intent: ask(world, intent, "extend", duration="2h"),
    "hold": lambda world, intent: ask(world, intent, "hold"),
    "lifetime": lambda world, intent: ask(world, intent, "lifetime", ttl="2h"),
    "relaunch": lambda world, _: call(
        world, "intents", {"name": "train", "token": world.new_token(), "reuse": True}
    ),
}


@pytest.mark.parametrize("rescue", RESCUES)
def test_rescue_unparks_and_says_that_the_instances_are_stopped(world, rescue):
    intent, nodes = parked(world, ttl="40m")
    answer = RESCUES[rescue](world, intent)
    assert not answer["parked"]
    assert "were stopped at" in answer["notes"][0]
    world.run(39 * MINUTE)
    assert not view(world, intent)["suspect"]
    assert states(world, nodes) == {"stopped"}


@pytest.mark.parametrize("rescue", RESCUES)
def test_rescue_that_lands_while_the_worker_looks_calls_off_the_stop(world, rescue):
    intent, nodes = expiring(world)
    decided(world, intent)
    answers = []
    world.aws.on("describe_instances", lambda _: answers.append(RESCUES[rescue](world, intent)))
    world.drain()
    assert "may still be" in answers[0]["notes"][0]
    assert states(world, nodes) == {"running"}


def test_heartbeat_unparks_a_lapsed_lease_but_not_a_ttl_that_has_run_out(world):
    leased, nodes = launch(world, "leased", on_expiry="stop")
    timed, more = expiring(world, "timed")
    run_until(world, lambda: states(world, nodes + more) == {"stopped"})
    assert "Starting an instance gives it 8h" in world.events("stopped", leased)[0]["reason"]
    assert not ask(world, leased, "renew")["parked"]
    assert ask(world, timed, "renew")["parked"]


def spot(world, intent):
    return world.ec2().spot_request(type="one-time", child_tags=world.tags(intent)).children[0]


def in_group(world, intent):
    return world.ec2().group(world.tags(intent), child_tags=world.tags(intent)).children[0]


def in_fleet(world, intent):
    return world.ec2().fleet(child_tags=world.tags(intent)).children[0]


def node_with(tags=(), **options):
    return lambda world, intent: world.ec2().instance(world.tags(intent) | dict(tags), **options)


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (spot, "UnsupportedOperation"),
        (in_group, "would terminate and replace it"),
        (in_fleet, "would terminate and replace it"),
        (node_with({"karpenter.sh/nodepool": "gpu"}), "would terminate and replace it"),
        (node_with(stop_protected=True), "disableApiStop"),
        (node_with(ignores_stop=True), "though EC2 accepted the call"),
        (node_with(KEEP), "leaksweep-keep"),
    ],
)
def test_what_cannot_be_stopped_runs_on_and_is_never_terminated(world, make, why):
    intent, nodes = expiring(world, keep_stopped="1m")
    stubborn = make(world, intent)

    world.run(HOUR)

    assert (states(world, nodes), states(world, [stubborn])) == ({"stopped"}, {"running"})
    assert paged(world) == ["stop_failed"]
    assert stubborn.id in reason(world, "stop_failed")
    assert why in reason(world, "stop_failed")
    shown = view(world, intent)
    assert (shown["state"], shown["stop"]["state"]) == ("up", "failed")


def test_group_that_appears_after_the_stop_keeps_the_intent_from_ending(world):
    intent, nodes = parked(world)
    in_group(world, intent)
    world.run(HOUR)
    assert states(world, nodes) == {"stopped"}
    assert world.intent(intent).live
    assert paged(world) == ["stop_failed"]


def test_failed_stop_is_retried_and_keep_stopped_counts_from_its_success(world):
    intent, nodes = expiring(world)
    world.faults.stop_denied = 1
    world.run(HOUR)
    assert paged(world) == ["stop_failed"]
    assert "UnauthorizedOperation" in view(world, intent)["stop"]["last_error"]

    world.faults.clear()
    run_until(world, lambda: states(world, nodes) == {"stopped"})
    assert world.events("resolved")[-1]["resolves"] == "stop_failed"
    world.run(20 * MINUTE)
    assert world.intent(intent).live


def test_one_spot_node_holds_up_no_other_cluster(world):
    intent = opened(world, "spot", ttl="10m", on_expiry="stop")
    ask(world, intent, "up", instances=[spot(world, intent).id])
    _, nodes = expiring(world, count=3)
    world.run(10 * MINUTE + NOTICE)
    assert states(world, nodes) == {"stopped"}


def test_stop_outlasts_a_dead_worker(world):
    intent, nodes = expiring(world)
    decided(world, intent)
    world.aws.crash("stop_instances")
    with pytest.raises(Crash):
        world.drain()
    world.run(4 * MINUTE)
    assert states(world, nodes) == {"stopped"}
    assert view(world, intent)["stop"]["state"] == "stopped"


def test_stop_that_no_worker_takes_up_is_escalated(world):
    expiring(world)
    world.faults.lost_messages = 1
    world.run(45 * MINUTE)
    assert "no worker" in reason(world, "stop_failed")


def test_pause_that_lands_while_the_worker_looks_means_a_new_warning_and_grace(world):
    intent, nodes = expiring(world)
    decided(world, intent)
    world.aws.on("describe_instances", lambda _: operate(world, "pause"))
    world.drain()
    operate(world, "resume")
    world.run(world.settings.grace)
    assert states(world, nodes) == {"running"}
    assert len(world.events("suspect")) == 2
    world.run(NOTICE)
    assert states(world, nodes) == {"stopped"}


def test_pause_that_lands_during_the_sweep_parks_nothing(world):
    intent, _ = expiring(world)
    run_until(world, lambda: world.intent(intent).suspicion)
    world.clock.advance(MINUTE)
    for _ in range(4):
        world.sweep()
        world.clock.advance(MINUTE)
    world.aws.on("describe_instances", lambda _: operate(world, "pause"))
    world.sweep()
    assert "parked" not in kinds(world)


def test_report_mode_shows_what_would_have_been_stopped():
    world = World(mode="report")
    intent, nodes = expiring(world)
    world.run(HOUR)
    assert states(world, nodes) == {"running"}
    assert len(world.events("would_stop")) == 1
    assert [each["action"] for each in world.sweep()["actions"]] == ["would_stop"]
    shown = view(world, intent)
    assert (shown["suspect_of"], shown["parked"]) == ("stop", False)
    assert shown["would_end_at"]


def test_warning_of_a_stop_does_not_serve_for_a_termination(world):
    intent, nodes = expiring(world)
    world.run(10 * MINUTE + world.settings.grace - MINUTE)
    ask(world, intent, "lifetime", on_expiry="terminate")
    world.run(world.settings.grace)
    assert states(world, nodes) == {"running"}
    assert "will be terminated" in reason(world, "suspect")


@pytest.mark.parametrize("leased", [0, 40])
def test_breaker_holds_many_stops_at_once_however_many_leases_are_healthy(leased):
    world = World(breaker=2)
    healthy = [world.launch(f"job-{n}")[0] for n in range(leased)]
    clusters = [expiring(world, f"box-{n}", ttl="1m") for n in range(3)]
    world.run(MINUTE + NOTICE, renewing=healthy)
    assert calls(world, "stop_instances") == []
    assert paged(world) == ["breaker_tripped"]

    (intent, nodes), *_ = clusters
    operate(world, "approve", intent)
    world.run(2 * MINUTE, renewing=healthy)
    assert [each.params["InstanceIds"] for each in calls(world, "stop_instances")] == [
        [nodes[0].id]
    ]


def test_only_members_are_stopped(world):
    older = world.ec2().instance()
    world.clock.advance(HOUR)
    intent, _ = expiring(world)
    world.ec2().tag(older, world.tags(intent))
    untagged, neighbour = world.ec2().instance(), launch(world, "other", forever=True)[1][0]
    world.run(10 * MINUTE + NOTICE)
    assert view(world, intent)["stop"]["state"] == "stopped"
    assert states(world, [older, untagged, neighbour]) == {"running"}


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"on_expiry": "hibernate"}, "stop or terminate"),
        ({"keep_stopped": "7d"}, "needs on_expiry stop"),
        ({"on_expiry": "stop", "keep_stopped": "7"}, "keep_stopped"),
        ({"idle": "soon"}, "idle"),
    ],
)
def test_bad_choice_is_refused_and_opens_nothing(world, fields, named):
    body = {"name": "train", "token": world.new_token(), "regions": [REGION], **fields}
    assert named in call(world, "intents", body, status=400)["error"]["message"]
    assert call(world, "intents")["intents"] == []


def test_alert_of_the_stop_names_what_still_bills(world):
    intent, _ = expiring(world)
    gateway = world.ec2().create("natgateway", world.tags(intent))
    run_until(world, lambda: "stopped" in kinds(world))
    assert f"Still billing: {gateway.id}." in reason(world, "stopped")


def test_launch_that_died_can_be_relaunched_once_it_is_parked(world):
    intent = opened(world, ttl="8h", on_expiry="stop")
    run_until(world, lambda: "stopped" in kinds(world))
    assert "no instance to stop" in reason(world, "stopped")

    body = {"name": "train", "token": world.new_token(), "reuse": True}
    assert call(world, "intents", body)["id"] == intent
    assert ask(world, intent, "fail", token=body["token"])["state"] == "up"


@pytest.mark.parametrize("left_as", ["running", "stopped"])
def test_restored_table_that_lacks_a_hold_stops_and_terminates_nothing_unapproved(world, left_as):
    intent, nodes = expiring(world, keep_stopped="5m")
    decided(world, intent)
    if left_as == "stopped":
        world.drain()
    backup = world.aws.table.items()
    ask(world, intent, "hold")

    restore(world, backup)
    world.run(5 * MINUTE + 2 * NOTICE)

    assert states(world, nodes) == {left_as}
    assert view(world, intent)["needs_approval"]


def test_stop_is_not_confirmed_while_one_of_its_regions_cannot_be_read():
    world = World(regions=f"{REGION},us-west-2")
    intent, near = expiring(world, regions=[REGION, "us-west-2"], keep_stopped="1m")
    decided(world, intent)
    (far,) = world.instances(intent, region="us-west-2", born=world.clock.now() - MINUTE)
    repair = world.aws.fail(None, "UnauthorizedOperation", times=None, region="us-west-2")
    world.run(2 * NOTICE)
    assert (states(world, near), far.state) == ({"stopped"}, "running")
    assert "us-west-2 could not be read" in reason(world, "stop_failed")

    repair()
    run_until(world, lambda: "stopped" in kinds(world))
    assert world.ec2("us-west-2").state(far.id) == "stopped"


@pytest.mark.parametrize("enabled", ["ec2", "ec2,sagemaker"])
def test_endpoint_keeps_a_parked_intent_from_ending(enabled):
    world = World(kinds=enabled)
    intent, nodes = expiring(world, keep_stopped="1m")
    endpoint = sagemaker(world.ec2(), "endpoint", world.tags(intent))
    world.run(10 * MINUTE + 3 * NOTICE)
    assert (states(world, nodes), endpoint.alive) == ({"stopped"}, True)
    assert endpoint.id in reason(world, "stop_failed")
