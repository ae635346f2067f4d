"""A teardown that nobody asked for stops, takes snapshots, and only then terminates (P11)."""

import pytest

from leaksweep.domain.basics import undo_tags
from leaksweep.domain.basics.text import seconds
from leaksweep.domain.record.keeping import MOST_UNSTOPPED
from leaksweep.service.lifecycle import launch as service
from leaksweep.service.lifecycle.adopt import adopt
from tests.fakes.aws import role_arn
from tests.fakes.errors import aws_error
from tests.fakes.world import OPERATOR, Caller, World, caller
from tests.protocol.machines import (
    NOTICE,
    ask,
    calls,
    enrolled,
    launch,
    parked,
    reason,
    run_until,
    states,
    view,
)
from tests.protocol.scenes import (
    DAY,
    HOUR,
    KEEP,
    MINUTE,
    coast,
    deletes,
    ids,
    kinds,
    operate,
    paged,
)

STEPS = ["stop_instances", "create_snapshots", "terminate_instances"]


def steps(world):
    return list(dict.fromkeys(call.operation for call in deletes(world)))


def snapshots(world):
    return world.ec2().alive("snapshot")


def disks(*nodes):
    return [part for node in nodes for part in node.attachments if part.kind == "volume"]


def saved(world):
    return ids(each.parent for each in snapshots(world) if each.state == "completed")


def waiting(world, count=1, takes=HOUR, **request):
    """Return a silent cluster whose snapshots have just been asked for."""
    world.faults.snapshot_takes = takes
    intent, nodes = launch(world, count=count, **request)
    run_until(world, lambda: snapshots(world))
    return intent, nodes


@pytest.mark.parametrize("lifetime", [{}, {"ttl": "10m"}], ids=["silence", "a ttl"])
def test_each_step_is_seen_before_the_next(world, lifetime):
    world.faults.stopping, world.faults.snapshot_takes = 40, 5 * MINUTE
    intent, nodes = launch(world, count=2, **lifetime)
    world.ec2().create("volume", attached_to=nodes[0], delete_on_termination=True)
    volumes = disks(*nodes)

    run_until(world, lambda: states(world, nodes) == {"stopping"})
    assert (view(world, intent)["gate"], snapshots(world)) == ("waiting", [])
    run_until(world, lambda: snapshots(world))
    shown = view(world, intent)
    assert (shown["gate"], shown["kept_disks"], shown["usd_per_hour"]) == ("open", None, 0)
    assert "once the snapshots of its disks are done" in shown["reason"]
    run_until(world, lambda: states(world, nodes) == {"terminated"})
    gone_at = world.clock.now()
    world.run(10 * MINUTE)

    assert (steps(world), saved(world)) == (STEPS, ids(volumes))
    assert not any(each.of_running or "leaksweep-intent" in each.tags for each in snapshots(world))
    assert {each.tags["leaksweep-undo"] for each in snapshots(world)} == {intent}
    kept = view(world, intent)["kept_disks"]
    assert (kept["snapshots"], kept["gb"]) == (ids(snapshots(world)), 24)
    assert seconds(kept["until"]) == pytest.approx(gone_at + 7 * DAY, abs=2)
    (told,) = world.events("torn_down")
    assert told["command"] == f"leaksweep restore {intent}"
    assert f"kept until {kept['until'][:10]}" in told["reason"]
    assert "Local disks and memory were not kept" in told["reason"]
    assert "3 snapshots of up to 24 GB" in reason(world, "closed")
    assert [each.event for each in world.intent(intent).history][-6:] == [
        *("ended", "stopping", "gate_open", "deleting", "torn_down", "closed")
    ]
    assert kinds(world)[-4:] == ["suspect", "ended", "torn_down", "closed"]


@pytest.mark.parametrize("was", ["stopped", "to be stopped", "unknown"])
def test_own_down_keeps_the_disks_that_it_would_have_kept_before_the_adoption(world, was):
    world.deploy(enrol="tag")
    node = world.ec2().instance() if was == "unknown" else enrolled(world)[1]
    if was == "stopped":
        run_until(world, lambda: node.state == "stopped")
    request = service.Request("box", world.new_token(), ttl="8h", on_expiry="terminate")
    intent, volumes = adopt(world.services, OPERATOR, request, [node.id])[0].intent.id, disks(node)
    world.ec2().tag(node, world.tags(intent))
    world.run(MINUTE)
    service.down(world.services, OPERATOR, intent)
    run_until(world, lambda: node.state == "terminated")
    assert saved(world) == ([] if was == "unknown" else ids(volumes))


def test_end_of_parking_keeps_the_disks(world):
    intent, nodes = parked(world, count=2)
    volumes = disks(*nodes)
    run_until(world, lambda: states(world, nodes) == {"terminated"})
    assert saved(world) == ids(volumes)
    assert view(world, intent)["kept_disks"]["count"] == 2


def hide_starts(world):
    """Only reads of instances are stale, and a new snapshot shows at once."""
    world.faults.stale_reads, world.faults.stale_age = True, 10 * MINUTE
    for stale in (False, True):
        world.aws.on(
            "describe_snapshots",
            lambda _, stale=stale: setattr(world.faults, "stale_reads", stale),
            times=None,
            after=stale,
        )


@pytest.mark.parametrize("boot", [0, 30], ids=["running", "pending"])
def test_restart_that_stale_reads_hide_to_the_end_spares_the_cluster(world, boot):
    intent, (node,) = parked(world)
    run_until(world, lambda: world.events("ended"), work=False)
    world.faults.boot = boot
    world.ec2().start(node)
    hide_starts(world)
    world.run(3 * MINUTE)

    assert (node.state, calls(world, "terminate_instances")) == ("stopped", [])
    (told,) = world.events("spared")
    assert f"Somebody had started {node.id}" in told["reason"]
    assert told["command"].endswith(f"start-instances --region us-east-1 --instance-ids {node.id}")
    world.faults.stale_age = 0
    world.run(HOUR)
    assert (node.state, world.intent(intent).state) == ("stopped", "closed")
    assert node.id in reason(world, "kept")


def test_hidden_restart_of_one_instance_spares_the_others(world):
    _, nodes = parked(world, count=3)
    run_until(world, lambda: world.events("ended"), work=False)
    world.ec2().start(nodes[1])
    hide_starts(world)
    world.run(3 * MINUTE)
    assert states(world, nodes) == {"stopped"}


def test_hidden_restart_of_a_protected_instance_is_not_stopped(world):
    _, (node,) = parked(world)
    run_until(world, lambda: world.events("ended"), work=False)
    node.change(world.clock.now(), protected=True)
    world.ec2().start(node)
    hide_starts(world)
    world.run(3 * MINUTE)
    assert node.state == "running"


@pytest.mark.parametrize("started", [True, False])
def test_start_after_the_teardown_was_abandoned_spares_a_late_arrival(world, started):
    intent, (node,) = waiting(world)
    operate(world, "abandon", intent)
    world.clock.advance(MINUTE)
    if started:
        world.ec2().start(node)
    (late,) = world.instances(intent, 1)
    world.run(HOUR)
    assert late.state == ("running" if started else "terminated")


def test_instance_is_not_terminated_while_its_last_stop_is_refused(world):
    _, nodes = waiting(world, count=2, takes=5 * MINUTE)
    nodes[0].change(world.clock.now(), stop_protected=True)
    run_until(world, lambda: world.events("teardown_failed"))
    assert [node.state for node in nodes] == ["stopped", "terminated"]
    assert "disableApiStop" in reason(world, "teardown_failed")


@pytest.mark.parametrize("how", ["start", "start and stop", "start, with LaunchTime unchanged"])
@pytest.mark.parametrize("when", ["pending", "just completed"])
def test_start_during_the_snapshot_spares_the_whole_cluster(world, how, when):
    intent, nodes = waiting(world, count=2, takes=20 * MINUTE)
    group = world.ec2().create("security-group", world.tags(intent))

    def start(_=None):
        if how.endswith("unchanged"):
            nodes[0].change(world.clock.now(), state="running")
        else:
            world.ec2().start(nodes[0])
        if how == "start and stop":
            world.ec2().stop(nodes[0])

    world.run(MINUTE)
    if when == "pending":
        start()
    else:
        done = lambda call: all(s["State"] == "completed" for s in call.reply["Snapshots"])  # noqa: E731
        world.aws.on("describe_snapshots", start, after=True, where=done)
    world.run(HOUR)

    assert all(each.alive for each in (*nodes, group))
    assert "spared" in view(world, intent)["reason"]
    assert len(calls(world, "stop_instances")) == 1
    if how != "start and stop":
        (alert,) = world.events("spared")
        named = ",".join(ids(nodes))
        assert alert["command"].startswith(f"leaksweep adopt train --instance {named} ")
    assert "was spared" in str(ask(world, intent, "down", keep_disks="off", status=409))


def test_stale_read_just_after_the_stop_spares_nothing_and_delays_the_termination(world):
    _, nodes = waiting(world, count=2, takes=30)
    world.faults.stale_reads, world.faults.stale_age = True, 90
    world.run(MINUTE)
    assert states(world, nodes) == {"stopped"}
    world.faults.stale_reads = 0
    world.run(10 * MINUTE)
    assert (states(world, nodes), paged(world)) == ({"terminated"}, [])
    assert not {"spared", "late_arrival"} & set(kinds(world))


def test_read_that_is_stale_for_longer_than_a_grace_spares_nothing(world):
    world.deploy(grace="2m")
    intent, nodes = waiting(world, takes=20 * MINUTE)
    world.run(3 * MINUTE)
    world.faults.stale_reads, world.faults.stale_age = True, 4 * MINUTE + 30
    operate(world, "retry", intent)
    world.run(MINUTE)
    world.faults.stale_reads = 0
    world.run(30 * MINUTE)
    assert (states(world, nodes), "spared" in kinds(world)) == ({"terminated"}, False)


def test_no_instance_goes_while_another_seems_to_have_been_started(world):
    _, (started, other) = waiting(world, count=2, takes=MINUTE)
    started.change(world.clock.now(), state="running")
    world.run(3 * MINUTE)
    assert (len(saved(world)), other.state, paged(world)) == (2, "stopped", [])


def test_snapshot_that_takes_six_hours_pages_nobody_and_is_kept_from_the_termination(world):
    intent, (node,) = waiting(world, takes=6 * HOUR, keep_disks="1h")
    assert world.open(by=OPERATOR, forever=True, lease="8h") != intent  # Its name is free.
    for _ in range(5):
        world.aws.fail("describe_snapshots")
        coast(world, HOUR)
    assert node.state == "stopped"
    world.run(HOUR + 15 * MINUTE)
    assert (node.state, paged(world), len(snapshots(world))) == ("terminated", [], 1)
    assert len(calls(world, "describe_snapshots")) < 70
    world.run(node.ended + HOUR - 1 - world.clock.now())
    assert snapshots(world)
    world.run(10 * MINUTE)
    assert (snapshots(world), view(world, intent)["kept_disks"]) == ([], None)


def test_snapshot_that_never_completes_pages_after_two_days(world):
    _, (node,) = waiting(world, takes=9 * DAY)
    world.clock.advance(2 * DAY)
    world.run(5 * MINUTE)
    assert node.state == "stopped"
    assert "is in the state pending" in reason(world, "teardown_failed")


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("snapshot_fails", "is in the state error. Internal error"),
        ("snapshot_denied", "not authorized to ec2:CreateSnapshots"),
    ],
)
@pytest.mark.parametrize("then", ["mended", "retried", "let go"])
def test_instance_stays_stopped_and_pages_if_its_snapshot_cannot_be_had(world, fault, words, then):
    setattr(world.faults, fault, True)
    intent, (node,) = launch(world)
    volumes = disks(node)
    world.run(NOTICE + 20 * MINUTE)
    assert (node.state, paged(world)) == ("stopped", ["teardown_failed"])
    assert view(world, intent)["gate"] == "open"
    assert len(snapshots(world)) <= 1
    for part in (words, "It stays stopped", f"`leaksweep down {intent} --keep-disks off`"):
        assert part in reason(world, "teardown_failed")

    if then == "let go":
        service.down(world.services, OPERATOR, intent, keep_disks="off")
    else:
        world.faults.clear()
    if then == "retried":
        operate(world, "retry", intent)
    world.run(HOUR if then == "mended" else 3 * MINUTE)
    assert (node.state, saved(world)) == ("terminated", [] if then == "let go" else ids(volumes))
    assert ("No snapshot of" in reason(world, "torn_down")) == (then == "let go")
    assert "resolved" in kinds(world)


def test_one_failed_snapshot_holds_up_no_other_instance(world):
    _, nodes = launch(world, count=3)
    stuck = lambda call: call.params["InstanceSpecification"]["InstanceId"] == nodes[1].id  # noqa: E731
    world.aws.fail("create_snapshots", times=None, where=stuck)
    world.run(NOTICE)
    assert [node.state for node in nodes] == ["terminated", "stopped", "terminated"]


@pytest.mark.parametrize("operation", ["describe_snapshots", "describe_volumes"])
def test_failed_read_is_not_taken_for_a_snapshot_or_for_the_lack_of_one(world, operation):
    _, (node,) = launch(world)
    run_until(world, lambda: world.events("ended"), work=False)
    world.aws.fail(operation, "UnauthorizedOperation", times=None)
    world.run(NOTICE)
    assert (node.state, snapshots(world), paged(world)) == ("stopped", [], ["teardown_failed"])


@pytest.mark.parametrize("fault", ["lag", "lost reply"])
def test_snapshot_that_is_slow_to_show_is_not_taken_twice(world, fault):
    _, (node,) = launch(world)
    if fault == "lag":
        world.faults.lag = 100
    else:
        world.aws.lose_reply("create_snapshots")
    world.run(NOTICE + 5 * MINUTE)
    assert (node.state, len(snapshots(world)), paged(world)) == ("terminated", 1, [])


def test_snapshot_of_an_encrypted_volume_has_its_key_and_what_a_relaunch_needs(world):
    intent, (node,) = launch(world, contact="ml-team", ttl="10m")
    key = {"Encrypted": True, "KmsKeyId": "arn:aws:kms:us-east-1:123456789012:key/k"}
    (root,) = disks(node)
    root.facts = key | {"Iops": 6000}
    node.facts = {"KeyName": "ssh", "PublicIpAddress": "192.0.2.1", "UserData": "secret"}
    world.ec2().tag(node, {"Name": "head"})
    world.aws.on("stop_instances", lambda _: node.facts.pop("PublicIpAddress"))
    run_until(world, lambda: not node.alive)
    (kept,) = snapshots(world)
    recipe = undo_tags.recipe_of(kept.tags)
    assert kept.facts == key
    assert "secret" not in str(recipe)
    assert recipe["options"].items() >= {"contact": "ml-team", "ttl": "10m"}.items()
    wanted = {"InstanceType": "g5.xlarge", "KeyName": "ssh", "Public": True}
    assert recipe["instance"].items() >= wanted.items()
    assert recipe["disks"][root.id].items() >= {"DeviceName": "/dev/xvda", "Iops": 6000}.items()
    assert recipe["tags"][node.id] == {"Name": "head", **world.tags(intent)}


@pytest.mark.parametrize("delete", [[], ["volumes"]])
def test_only_the_volumes_that_the_teardown_erases_are_snapshotted(world, delete):
    world.faults.snapshot_takes = HOUR / 2
    intent, (node,) = launch(world, delete=delete)
    region, tags, (root,) = world.ec2(), world.tags(intent), disks(node)
    loose, attached = region.create("volume", tags), region.create("volume", tags, attached_to=node)
    others = [region.create("volume", each, attached_to=node) for each in ({}, tags | KEEP)]
    world.run(NOTICE + 20 * MINUTE)
    assert all(each.alive for each in (root, loose, attached))
    world.run(HOUR)
    erased = [root, loose, attached] if delete else [root]
    assert saved(world) == ids(each.parent for each in snapshots(world)) == ids(erased)
    sources = {each.tags["leaksweep-source"] for each in snapshots(world)}
    assert sources == ({node.id, loose.id} if delete else {node.id})
    assert ids(each for each in (root, loose, attached, *others) if not each.alive) == ids(erased)
    assert view(world, intent)["kept_disks"]["snapshots"] == ids(snapshots(world))
    assert (view(world, intent)["state"], paged(world)) == ("closed", [])


def test_detached_volume_waits_for_a_slow_snapshot_and_is_left_behind_without_one(world):
    world.faults.snapshot_takes = 2 * HOUR
    intent, _ = launch(world, count=0, delete=["volumes"])
    slow, denied = (world.ec2().create("volume", world.tags(intent)) for _ in range(2))
    refused = lambda call: call.params["VolumeId"] == denied.id  # noqa: E731
    world.aws.fail("create_snapshot", "UnauthorizedOperation", times=None, where=refused)
    coast(world, 3 * HOUR)
    assert (slow.alive, denied.alive, saved(world)) == (False, True, [slow.id])
    assert "could not be snapshotted: UnauthorizedOperation" in reason(world, "left_behind")
    assert f"`leaksweep restore {intent}`" in reason(world, "closed")


@pytest.mark.parametrize(
    ("protection", "words"),
    [("protected", "termination protection"), ("stop_protected", "disableApiStop")],
)
def test_protected_instance_is_escalated_and_not_stopped(world, protection, words):
    intent, (guarded, other) = launch(world, count=2)
    setattr(guarded, protection, True)
    world.run(NOTICE + 5 * MINUTE)
    assert (guarded.state, other.state, len(snapshots(world))) == ("running", "terminated", 1)
    assert (view(world, intent)["gate"], paged(world)) == ("shut", ["teardown_failed"])
    assert words in reason(world, "teardown_failed")
    setattr(guarded, protection, False)
    world.run(10 * MINUTE)
    assert (guarded.state, len(saved(world))) == ("terminated", 2)


@pytest.mark.parametrize("trouble", ["protection unread", "stop_denied", "stop_ignored", "hangs"])
def test_instance_that_is_not_seen_to_stop_is_never_terminated(world, trouble):
    intent, (node,) = launch(world)
    if trouble == "protection unread":
        world.aws.fail("describe_instance_attribute", "UnauthorizedOperation", times=None)
    elif trouble == "hangs":
        world.faults.stopping = DAY
    else:
        setattr(world.faults, trouble, True)
    coast(world, 2 * HOUR)
    assert (node.state, snapshots(world)) == ("stopping" if trouble == "hangs" else "running", [])
    assert (view(world, intent)["gate"], paged(world)) == ("shut", ["teardown_failed"])


@pytest.mark.parametrize("parent", ["group", "fleet", "spot_fleet", "one-time"])
@pytest.mark.parametrize("fault", [None, "snapshot_takes", "snapshot_denied"])
def test_what_cannot_be_stopped_goes_at_once_and_only_what_was_kept_is_claimed(
    world, parent, fault
):
    intent, _ = launch(world, count=0)
    tags, region = world.tags(intent), world.ec2()
    if parent == "one-time":
        (node,) = region.spot_request(type="one-time", child_tags=tags).children
    else:
        (node,) = getattr(region, parent)(tags, child_tags=tags).children
    if fault:
        setattr(world.faults, fault, 20 * MINUTE)
    run_until(world, lambda: world.events("ended"))
    assert (node.state, steps(world)[0]) == ("terminated", "create_snapshots")
    assert "A node that cannot be stopped" in reason(world, "suspect")
    world.run(HOUR)
    assert (calls(world, "stop_instances"), paged(world)) == ([], [])
    assert len(calls(world, "create_snapshots")) == 1
    # The fake fails a snapshot whose volume goes while it is pending.
    assert bool(view(world, intent)["kept_disks"]) == bool(saved(world)) == (fault is None)
    assert (f"No snapshot of {node.id} is known to be kept" in reason(world, "torn_down")) == bool(
        fault
    )
    assert view(world, intent)["state"] == "closed"


def test_torn_down_waits_for_the_snapshot_of_a_node_that_has_gone(world):
    intent, _ = launch(world, count=0)
    world.ec2().group(world.tags(intent), child_tags=world.tags(intent))
    world.faults.lag = 3 * MINUTE
    world.run(HOUR)
    assert len(saved(world)) == 1
    assert [each["command"] for each in world.events("torn_down")] == [
        f"leaksweep restore {intent}"
    ]


def test_only_the_oldest_nodes_of_a_large_group_are_snapshotted(world):
    intent, _ = launch(world, count=0)
    group = world.ec2().group(world.tags(intent), size=30, child_tags=world.tags(intent))
    oldest = disks(*group.children[:MOST_UNSTOPPED])
    run_until(world, lambda: world.events("ended"))
    assert (states(world, group.children), saved(world)) == ({"terminated"}, ids(oldest))


def test_group_waits_until_its_nodes_snapshots_have_been_asked_for():
    world = World(breaker="100")
    for number in range(17):  # More nodes than one attempt has time for.
        intent, _ = launch(world, f"job-{number}", count=0)
        world.ec2().group(world.tags(intent), size=20, child_tags=world.tags(intent))
    world.run(NOTICE + MINUTE)
    assert (world.ec2().alive(), len(saved(world)), paged(world)) == ([], 340, [])
    assert not any(e.event == "attempt_failed" for e in world.intent(intent).history)


def test_persistent_spot_request_is_cancelled_only_after_its_instances_snapshot(world):
    world.faults.snapshot_takes = 20 * MINUTE
    intent, _ = launch(world, count=0)
    request = world.ec2().spot_request(world.tags(intent), child_tags=world.tags(intent))
    world.run(NOTICE + 5 * MINUTE)
    assert (request.alive, states(world, request.children)) == (True, {"stopped"})
    assert view(world, intent)["gate"] == "open"
    world.run(30 * MINUTE)
    assert (request.alive, states(world, request.children)) == (False, {"terminated"})
    assert (len(saved(world)), paged(world)) == (1, [])


def cannot_stop(world, nodes):
    def refuse(call):
        for each in sorted(set(ids(nodes)) & set(call.params["InstanceIds"])):
            raise aws_error("UnsupportedOperation", f"The instance '{each}' cannot be stopped")

    world.aws.on("stop_instances", refuse, times=None)


def test_instances_that_cannot_be_stopped_cost_no_other_in_their_batch_its_disks(world):
    _, nodes = launch(world, count=100)
    others = [node for number, node in enumerate(nodes) if number % 5]
    volumes = disks(*others)
    cannot_stop(world, nodes[::5])
    world.run(NOTICE + 5 * MINUTE)
    assert (states(world, nodes), paged(world)) == ({"terminated"}, [])
    assert set(ids(each.parent for each in snapshots(world) if not each.of_running)) == {
        *ids(volumes)
    }


def test_warning_does_not_promise_the_disks_of_a_groups_untagged_nodes(world):
    intent, _ = launch(world, count=0)
    world.ec2().group(world.tags(intent))
    world.run(NOTICE)
    assert "is terminated at once and may lose its disks" in reason(world, "suspect")


def test_node_and_volume_of_a_group_that_went_late_get_new_snapshots(world):
    intent, _ = launch(world, count=0, delete=["volumes"])
    tags = world.tags(intent)
    (node,) = world.ec2().group(tags, child_tags=tags).children
    data, (root, _) = world.ec2().create("volume", tags, attached_to=node), disks(node)
    mend = world.aws.fail("delete_auto_scaling_group", "AccessDenied", times=None)
    coast(world, 3.5 * HOUR)
    mend()
    world.run(20 * MINUTE)
    assert not (node.alive or data.alive)
    assert root.children[-1].born > node.ended - HOUR
    assert data.children[-1].born >= node.ended
    assert view(world, intent)["kept_disks"]["gb"] == 16


def test_volume_that_is_used_during_its_snapshot_gets_a_new_one(world):
    world.faults.snapshot_takes = 30 * MINUTE
    intent, _ = launch(world, count=0, delete=["volumes"])
    volume, elsewhere = world.ec2().create("volume", world.tags(intent)), world.ec2().instance()
    run_until(world, lambda: snapshots(world))
    assert "once the snapshots of its disks are done" in view(world, intent)["reason"]
    volume.change(world.clock.now(), attached_to=elsewhere)
    world.run(3 * MINUTE)
    volume.change(freed := world.clock.now(), attached_to=None)
    coast(world, 2 * HOUR)
    assert not volume.alive
    assert (volume.children[-1].state, volume.children[-1].born >= freed) == ("completed", True)


def test_capacity_reservation_does_not_bill_while_the_snapshots_are_taken(world):
    world.faults.snapshot_takes = HOUR
    intent, (node,) = launch(world)
    reservation = world.ec2().create("capacity-reservation", world.tags(intent))
    world.run(NOTICE + 3 * MINUTE)
    assert (node.state, reservation.alive, paged(world)) == ("stopped", False, [])


def test_mended_teardown_no_longer_gives_its_old_error(world):
    world.faults.snapshot_takes = HOUR
    intent, (node,) = launch(world)
    node.protected = True
    world.run(NOTICE + 3 * MINUTE)
    node.protected = False
    world.run(10 * MINUTE)
    assert "now waits for its snapshots" in view(world, intent)["reason"]


def test_instance_that_ec2_says_it_cannot_stop_goes_with_its_snapshot_asked_for(world):
    _, (node,) = launch(world)
    cannot_stop(world, [node])
    world.run(NOTICE)
    assert (node.state, steps(world), paged(world)) == ("terminated", STEPS, [])


def test_late_arrivals_and_nodes_of_eks_keep_nothing(world):
    intent, _ = launch(world, count=0)
    node = world.ec2().instance(world.tags(intent) | {"kubernetes.io/cluster/ml": "owned"})
    world.run(NOTICE)
    (late,) = world.instances(intent)
    world.run(2 * MINUTE)
    assert (states(world, [node, late]), steps(world)) == ({"terminated"}, STEPS[2:])


@pytest.mark.parametrize("switch", ["pause", "report mode"])
def test_switch_during_the_snapshots_leaves_the_instances_stopped(world, switch):
    _, nodes = waiting(world, takes=5 * MINUTE)
    operate(world, "pause") if switch == "pause" else world.deploy(mode="report")
    world.run(HOUR)
    assert states(world, nodes) == {"stopped"}
    operate(world, "resume") if switch == "pause" else world.deploy(mode="enforce")
    world.run(5 * MINUTE)
    assert (states(world, nodes), len(snapshots(world))) == ({"terminated"}, 1)


@pytest.mark.parametrize("started", [False, True])
def test_keep_tag_saves_a_stopped_instance_and_a_later_retry_takes_a_new_snapshot(world, started):
    intent, (node,) = waiting(world, takes=5 * MINUTE)
    world.ec2().tag(node, KEEP)
    world.run(20 * MINUTE)
    if started:
        world.ec2().start(node)
    world.run(20 * MINUTE)
    world.ec2().untag(node, "leaksweep-keep")
    operate(world, "retry", intent)
    world.run(20 * MINUTE)
    assert (node.state, len(saved(world))) == (("running", 1) if started else ("terminated", 2))


def test_retry_takes_a_kept_instance_that_leaksweep_never_stopped(world):
    intent, (node,) = launch(world)
    world.ec2().tag(node, KEEP)
    world.run(20 * MINUTE)
    world.ec2().start(node)
    world.ec2().untag(node, "leaksweep-keep")
    operate(world, "retry", intent)
    world.run(5 * MINUTE)
    assert (node.state, len(saved(world))) == ("terminated", 1)


def test_member_accounts_role_is_checked_once_a_wave_and_its_failure_costs_no_disk():
    member = caller("222222222222")
    world = World(accounts=member.account)
    intent, nodes = world.launch(count=30, by=member)
    region, tags = world.ec2(account=member.account), world.tags(intent)
    nodes += region.group(tags, child_tags=tags).children
    deleter = role_arn(member.account, "delete")
    world.aws.fail("get_caller_identity", role=deleter, skip=2)
    world.run(NOTICE + 3 * MINUTE)
    assert (region.alive(), len(region.alive("snapshot"))) == ([], 31)
    assert len(world.aws.calls_to("get_caller_identity", role=deleter)) < 10


def test_many_nodes_are_stopped_and_saved_within_ec2s_rates(world):
    world.faults.token_buckets = True
    intent, nodes = launch(world, count=330)
    run_until(world, lambda: world.events("ended"))
    assert "running" not in states(world, nodes)
    world.run(3 * MINUTE)
    assert (states(world, nodes), view(world, intent)["kept_disks"]["count"]) == (
        {"terminated"},
        330,
    )
    assert [call for call in world.aws.calls if call.error and call.service == "ec2"] == []


def test_stops_that_one_attempt_has_no_time_for_follow_in_seconds(world):
    _, nodes = launch(world, count=150)
    world.aws.on("stop_instances", lambda _: world.clock.advance(55), after=True)
    run_until(world, lambda: world.events("ended"))
    assert "running" in states(world, nodes)
    assert world.aws.sqs.next_due() - world.clock.now() <= 10


def test_pause_between_two_waves_of_stops_is_heeded(world):
    _, nodes = launch(world, count=120)
    world.aws.on("stop_instances", lambda _: operate(world, "pause"), after=True)
    world.run(NOTICE)
    assert sum(node.state == "running" for node in nodes) == 20


# Which endings keep disks: test_endings.py has the table.


def signed(role, session):
    arn = f"arn:aws:sts::123456789012:assumed-role/{role}/{session}"
    return Caller("123456789012", f"arn:aws:iam::123456789012:role/{role}", arn)


SSO = "AWSReservedSSO_Research_0123456789abcdef"


@pytest.mark.parametrize(
    ("opener", "ender", "keep_disks", "kept"),
    [
        (signed("ci", "run-1"), signed("ci", "run-2"), None, False),
        (signed(SSO, "first"), signed(SSO, "first"), None, False),
        (signed(SSO, "first"), signed(SSO, "second"), None, True),
        (signed("ci", "run-1"), OPERATOR, None, True),
        (signed("ci", "run-1"), OPERATOR, " OFF ", False),
        (signed("ci", "run-1"), signed("ci", "run-1"), "3 days", True),
    ],
)
def test_down_keeps_the_disks_unless_its_own_person_asks(world, opener, ender, keep_disks, kept):
    intent, nodes = world.launch(by=opener, ttl="8h")
    service.down(world.services, ender, intent, keep_disks=keep_disks)
    world.drain()
    assert (states(world, nodes), steps(world)) == ({"terminated"}, STEPS if kept else STEPS[2:])
    asked = {call.operation for call in world.aws.calls}
    assert asked.isdisjoint({"describe_snapshots", "describe_instance_attribute"}) != kept


@pytest.mark.parametrize("shutdown", [0, 5 * MINUTE])
def test_down_cannot_promise_to_keep_what_has_gone(world, shutdown):
    world.faults.shutdown = shutdown
    intent, _ = launch(world)
    ask(world, intent, "down")
    world.drain()
    assert "too late" in str(ask(world, intent, "down", keep_disks="3d", status=409))


@pytest.mark.parametrize("text", ["forever", "7", "", "0s", "1M"])
def test_time_that_is_unclear_is_refused_and_ends_nothing(world, text):
    intent, _ = launch(world)
    assert "keep_disks" in str(ask(world, intent, "down", keep_disks=text, status=400))
    assert world.intent(intent).live


def test_intent_keeps_its_own_time_or_the_one_that_it_was_opened_under():
    world = World(keep_disks="3d")
    under_3d, _ = launch(world, "a", forever=True)
    world.deploy(keep_disks="off")
    under_off, (lost,) = launch(world, "b")
    own, _ = launch(world, "c", forever=True, keep_disks="2 weeks")
    assert [view(world, i)["keep_disks"] for i in (under_3d, under_off, own)] == [
        "3d",
        "off",
        "14d",
    ]
    assert ask(world, under_3d, "lifetime", keep_disks="1d")["keep_disks"] == "1d"
    for asked, result in (("off", "14d"), ("30d", "30d")):
        token = world.new_token()
        world.open("c", by=_owner_of(world, own), reuse=True, keep_disks=asked, token=token)
        world.up(own, by=OPERATOR, token=token)
        assert view(world, own)["keep_disks"] == result
    world.run(NOTICE)
    assert (lost.state, steps(world)) == ("terminated", STEPS[2:])
    assert "their root disks and local disks erased" in reason(world, "suspect")


def _owner_of(world, intent):
    owner = world.intent(intent).owner
    return Caller("123456789012", owner, owner)
