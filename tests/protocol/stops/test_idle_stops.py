"""An idle cluster is warned and stopped. That never leads to its termination."""

import pytest

from leaksweep.domain.basics.text import utc
from leaksweep.service.sweep import account
from tests.fakes.services.make import reported, sagemaker
from tests.fakes.world import World
from tests.protocol.machines import (
    NOTICE,
    ask,
    call,
    calls,
    decided,
    enrolled,
    launch,
    reason,
    run_until,
    states,
    view,
)
from tests.protocol.scenes import DAY, HOUR, MINUTE, kinds


def watched(world, count=1, **request):
    return launch(world, count=count, **{"forever": True, "idle": "20m", **request})


def test_idle_cluster_is_warned_with_its_evidence_and_stopped_for_good(world):
    intent, nodes = watched(world, count=2, on_expiry="stop", keep_stopped="5m")
    world.run(20 * MINUTE - 1)
    assert world.aws.metrics().asked == 0

    run_until(world, lambda: "idle" in kinds(world))
    evidence = view(world, intent)["idleness"]["evidence"]
    assert "GPU" in evidence
    assert evidence in reason(world, "idle")
    assert "hold it if you need it" in reason(world, "idle")
    assert "500 GB of local" in reason(world, "idle")
    world.run(world.settings.grace - MINUTE)
    assert states(world, nodes) == {"running"}

    world.run(NOTICE)
    world.clock.advance(30 * DAY)
    world.run(2 * NOTICE)
    shown = view(world, intent)
    assert (shown["state"], shown["parked"], shown["stop"]["cause"]) == ("up", False, "idle")
    assert states(world, nodes) == {"stopped"}


def test_busy_gpu_behind_an_idle_cpu_keeps_every_node_running(world):
    intent, nodes = watched(world, count=2, type="p5.48xlarge")
    world.aws.metrics().work(nodes[1], gpu={7: 90})
    world.run(2 * HOUR)
    idleness = view(world, intent)["idleness"]
    assert idleness["idle"] is False
    assert nodes[1].id in idleness["evidence"]
    assert (states(world, nodes), kinds(world)) == ({"running"}, [])


def test_busy_node_that_lacks_the_tag_keeps_the_cluster_running(world):
    intent, (head,) = watched(world)
    world.ec2().tag(head, {"ray-cluster-name": "train"})
    world.run(10 * MINUTE)  # The routine surveys are over for an hour.
    worker = world.ec2().instance({"ray-cluster-name": "train"})
    world.aws.metrics().work(worker, cpu=80)
    world.run(30 * MINUTE)
    assert worker.id in view(world, intent)["idleness"]["evidence"]
    assert states(world, [head]) == {"running"}


def test_node_that_cannot_be_read_makes_idleness_unknown(world):
    intent, _ = watched(world)
    ask(world, intent, "renew", instances=["i-" + "0" * 17])
    world.run(45 * MINUTE)
    assert view(world, intent)["idleness"]["idle"] is None
    assert calls(world, "stop_instances") == []


@pytest.mark.parametrize(
    "spoil",
    [
        lambda world, node: world.aws.metrics().no_agent(node),
        lambda world, node: world.aws.metrics().gap(node, signal="NetworkIn"),
        lambda world, _: world.aws.fail("get_metric_data", "AccessDenied", times=None),
    ],
)
def test_missing_data_stops_nothing_and_the_owner_is_told_once(world, spoil):
    intent, nodes = watched(world)
    spoil(world, nodes[0])
    world.run(2 * HOUR)
    assert view(world, intent)["idleness"]["idle"] is None
    assert (states(world, nodes), kinds(world)) == ({"running"}, ["idle_unknown"])


@pytest.mark.parametrize(
    "change",
    [
        lambda world, node: world.aws.metrics().work(node, world.clock.now() - MINUTE, gpu={0: 90}),
        lambda world, _: world.aws.fail("get_metric_data", "AccessDenied", times=None),
    ],
)
def test_cluster_must_be_found_idle_again_just_before_the_stop(world, change):
    intent, nodes = watched(world)
    decided(world, intent)
    change(world, nodes[0])
    world.run(NOTICE)
    assert states(world, nodes) == {"running"}
    assert view(world, intent)["stop"] is None


def test_restart_while_the_metrics_are_read_calls_off_the_stop(world):
    intent, nodes = watched(world)
    decided(world, intent)
    world.aws.on("get_metric_data", lambda _: world.ec2().start(nodes[0]))
    world.run(NOTICE)
    assert states(world, nodes) == {"running"}


def test_restarted_cluster_is_idle_only_after_the_whole_time_again(world):
    _, nodes = watched(world)
    run_until(world, lambda: states(world, nodes) == {"stopped"})
    world.ec2().start(nodes[0])
    world.run(20 * MINUTE + world.settings.grace - MINUTE)
    assert states(world, nodes) == {"running"}
    run_until(world, lambda: states(world, nodes) == {"stopped"})


def test_heartbeats_do_not_save_it_and_their_end_does_not_terminate_it(world):
    intent, nodes = watched(world, forever=False)
    while states(world, nodes) == {"running"}:
        assert len(world.events("idle")) < 2
        world.run(MINUTE)
        ask(world, intent, "renew")

    world.run(2 * NOTICE)
    world.clock.advance(30 * DAY)
    world.run(2 * NOTICE)
    assert states(world, nodes) == {"stopped"}
    assert view(world, intent)["keep_stopped"] == "forever"


@pytest.mark.parametrize("by", ["leaksweep", "itself"])
def test_cluster_that_was_stopped_under_idle_is_parked_before_it_ends(by):
    world = World(keep_stopped="30m")
    intent, nodes = watched(world, forever=False, ttl="1h")
    world.deploy(keep_stopped="1m")
    if by == "itself":
        world.ec2().stop(nodes[0])
    world.run(HOUR + 30 * MINUTE)
    assert states(world, nodes) == {"stopped"}
    assert view(world, intent)["parked"]
    world.run(2 * NOTICE)
    assert states(world, nodes) == {"terminated"}


def test_warning_of_idleness_does_not_serve_for_a_termination(world):
    intent, nodes = watched(world, forever=False, ttl="23m")
    world.run(23 * MINUTE - 1)
    assert view(world, intent)["suspect_of"] == "idle"
    world.run(world.settings.grace)
    assert "will be terminated" in reason(world, "suspect")
    assert states(world, nodes) == {"running"}


@pytest.mark.parametrize(
    ("verb", "body"), [("hold", {}), ("lifetime", {"idle": " OFF"}), ("lifetime", {"idle": "2h"})]
)
def test_owner_can_call_off_a_stop_for_idleness(world, verb, body):
    intent, nodes = watched(world)
    run_until(world, lambda: "idle" in kinds(world))
    assert not ask(world, intent, verb, **body)["suspect"]
    asked = world.aws.metrics().asked
    world.run(HOUR)
    assert states(world, nodes) == {"running"}
    assert world.aws.metrics().asked == asked


def test_report_mode_shows_that_an_idle_cluster_would_have_been_stopped():
    world = World(mode="report")
    _, nodes = watched(world)
    world.run(HOUR)
    assert "idle for 20m" in reason(world, "would_stop")
    assert states(world, nodes) == {"running"}

    world.aws.metrics().work(nodes[0], cpu=80)
    world.run(15 * MINUTE)
    assert world.events("resolved")[-1]["resolves"] == "would_stop"


def test_idle_tag_works_beside_a_ttl_of_forever():
    world = World(enrol="tag")
    _, node = enrolled(world, "forever", **{"leaksweep-idle": "20 min"})
    world.run(45 * MINUTE)
    assert states(world, [node]) == {"stopped"}


@pytest.mark.parametrize("on_expiry", ["terminate", "stop"])
def test_alerts_say_that_the_ttl_runs_on(world, on_expiry):
    _, nodes = watched(world, forever=False, ttl="8h", on_expiry=on_expiry)
    ends = utc(world.clock.now() + 8 * HOUR)
    run_until(world, lambda: states(world, nodes) == {"stopped"})
    for kind in ("idle", "stopped"):
        assert f"until {ends}, and then it is parked, and terminated 30d later" in reason(
            world, kind
        )


def test_checks_that_one_sweep_has_no_time_for_are_made_by_the_next(world, monkeypatch):
    monkeypatch.setattr(account, "_BATCH", 1)
    intents = [launch(world, f"box-{n}", forever=True, idle="20m")[0] for n in range(5)]
    world.aws.on("describe_instance_types", lambda _: world.clock.advance(7), times=None)
    run_until(world, lambda: any(world.intent(each).idle.checked_at for each in intents))
    assert not all(world.intent(each).idle.checked_at for each in intents)
    world.run(4 * MINUTE)
    assert {world.intent(each).idle.idle for each in intents} == {True}


def test_cluster_that_its_owner_has_stopped_is_checked_once_in_each_idle_time(world):
    intent, nodes = watched(world)
    world.ec2().stop(nodes[0])
    checks = set()
    for _ in range(12):
        world.run(5 * MINUTE)
        checks.add(world.intent(intent).idle.checked_at)
    assert len(checks - {None}) == 2
    assert world.events() == []


@pytest.mark.parametrize(
    "make",
    [
        lambda world, tags: world.ec2().group(tags, size=2),
        lambda world, tags: world.ec2().fleet(tags, size=2),
        lambda world, tags: sagemaker(world.ec2(), "training-job", tags),
        *(
            lambda world, tags, kind=kind: reported(world.ec2(), kind, tags)
            for kind in ("hyperpod-cluster", "ecs-task", "ecs-service", "sagemaker-app")
        ),
    ],
)
def test_quiet_head_of_other_compute_is_not_idle(world, make):
    intent, nodes = watched(world)
    world.run(10 * MINUTE)
    workers = make(world, world.tags(intent))
    world.run(45 * MINUTE)
    assert states(world, nodes) == {"running"}
    assert workers.id in view(world, intent)["idleness"]["evidence"]


def test_owner_is_told_when_all_that_runs_is_compute_that_cannot_be_measured(world):
    intent, _ = watched(world, count=0)
    job = sagemaker(world.ec2(), "training-job", world.tags(intent))
    world.run(2 * HOUR)
    assert job.id in reason(world, "idle_unknown")


def test_service_that_cannot_be_listed_may_hide_other_compute(world):
    intent, nodes = watched(world)
    world.aws.fail("get_resources", times=None)
    decided(world, intent)
    world.drain()
    assert states(world, nodes) == {"running"}
    assert "us-east-1/tagging" in view(world, intent)["idleness"]["evidence"]


@pytest.mark.parametrize("by", ["the worker", "a hold"])
def test_stop_that_was_called_off_in_time_leaves_a_later_leak_to_be_torn_down(world, by):
    intent, (node,) = launch(world, idle="20m")
    while not world.intent(intent).stop:
        world.drain()
        world.clock.advance(MINUTE)
        ask(world, intent, "renew")
        world.sweep()
    world.aws.metrics().work(node, start=world.clock.now() - 200, cpu=90)
    if by == "a hold":
        ask(world, intent, "hold", duration="1m")
    world.run(HOUR)
    assert all(
        each.time >= world.intent(intent).ended.at for each in calls(world, "stop_instances")
    )
    assert not node.alive


def test_extension_of_a_cluster_that_lives_forever_starts_its_idle_time_again(world):
    intent, nodes = watched(world)
    run_until(world, lambda: "idle" in kinds(world))
    assert "idle time starts again" in ask(world, intent, "extend", duration="1h")["notes"][0]
    world.run(20 * MINUTE)
    assert states(world, nodes) == {"running"}
    world.run(20 * MINUTE)
    assert states(world, nodes) == {"stopped"}


def test_head_is_idle_once_its_group_has_gone(world):
    intent, nodes = watched(world)
    group = world.ec2().group(world.tags(intent))
    world.run(30 * MINUTE)
    world.ec2().remove_group(group)
    run_until(world, lambda: states(world, nodes) == {"stopped"}, within=30 * MINUTE)


def test_idle_time_starts_again_when_a_node_goes(world):
    _, (head, worker) = watched(world, count=2)
    world.aws.metrics().work(worker, gpu={0: 99})
    world.run(40 * MINUTE)
    world.ec2().terminate(worker)
    world.run(20 * MINUTE)
    assert world.events("idle") == []
    run_until(world, lambda: states(world, [head]) == {"stopped"})


def test_cluster_is_not_idle_while_it_is_being_relaunched(world):
    intent, nodes = watched(world)
    body = {"name": "train", "token": world.new_token(), "reuse": True, "lease": "1h"}
    call(world, "intents", body)
    world.run(50 * MINUTE)
    ask(world, intent, "up", token=body["token"])
    world.run(19 * MINUTE)
    assert (states(world, nodes), world.events("idle")) == ({"running"}, [])


@pytest.mark.parametrize("on_expiry", ["stop", "terminate"])
def test_restart_of_an_idle_cluster_whose_ttl_has_run_out(world, on_expiry):
    _, nodes = watched(world, forever=False, ttl="40m", on_expiry=on_expiry)
    world.run(43 * MINUTE)
    assert states(world, nodes) == {"stopped"}
    world.ec2().start(nodes[0])
    world.aws.metrics().work(nodes[0], cpu=80)
    world.run(40 * MINUTE)
    assert states(world, nodes) == {"running"}
    assert "runs until" in reason(world, "unparked")
    assert "restarted" in reason(world, "resolved")


def test_node_that_a_controller_adds_after_the_stop_is_watched(world):
    intent, nodes = watched(world)
    run_until(world, lambda: states(world, nodes) == {"stopped"})
    world.ec2().instance(world.tags(intent) | {"karpenter.sh/nodepool": "gpu"})
    world.run(2 * MINUTE)
    assert view(world, intent)["stop"] is None


def test_notice_of_a_holds_end_names_the_stop_that_follows_an_idle_one(world):
    intent, nodes = watched(world, forever=False, lease="1h")
    run_until(world, lambda: states(world, nodes) == {"stopped"})
    ask(world, intent, "hold", duration="80m")
    world.run(21 * MINUTE)
    assert "Nothing will be terminated" in reason(world, "expiring")
