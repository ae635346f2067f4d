"""Kept snapshots go when their time is over: never sooner, and none is left for ever."""

from collections import Counter

import pytest

from leaksweep.domain.basics.text import seconds, timestamp
from tests.fakes import Crash
from tests.fakes.world import World
from tests.protocol.machines import NOTICE, ask, calls, launch, reason, run_until, view
from tests.protocol.scenes import DAY, HOUR, KEEP, MINUTE, coast, ids, kinds, operate, paged


def kept(world, name="train", count=1, **request):
    """Return a closed intent, and its snapshots."""
    intent, _ = launch(world, name, count, **request)
    run_until(world, lambda: world.intent(intent).state == "closed")
    made = [s for s in world.ec2().alive("snapshot") if s.tags.get("leaksweep-undo") == intent]
    assert len(made) == count
    return intent, made


def at(world, time):
    """Sweep twice at that time, after a quiet stretch."""
    world.clock.advance(time - world.clock.now() - MINUTE)
    world.run(MINUTE)


def until(world, intent):
    return seconds(view(world, intent)["kept_disks"]["until"])


def indexed(world):
    return set(world.services.store.intents.active(world.ec2().account))


def test_snapshots_go_when_their_time_is_over_and_no_sweep_asks_before(world):
    intent, made = kept(world, count=2)
    region, ends = world.ec2(), until(world, intent)
    others = [
        region.create("snapshot"),
        region.create("snapshot", made[0].tags | {"leaksweep-undo": "other-" + "a" * 20}),
    ]
    coast(world, 3 * HOUR)
    world.aws.calls.clear()
    coast(world, 2 * HOUR)
    at(world, ends - 1)
    assert calls(world, "describe_snapshots") == []
    assert "leaksweep-undo" not in str([call.params for call in calls(world, "describe_tags")])
    world.run(5 * MINUTE)
    assert ids(region.alive("snapshot")) == ids(others)
    assert (view(world, intent)["kept_disks"], indexed(world)) == (None, set())
    assert world.intent(intent).history[-1].event == "expired"
    assert kinds(world)[-1] == "closed"


def test_kept_disks_add_no_call_to_a_steady_sweep():
    def calls_in_an_hour(keep_disks):
        world = World(regions="all", keep_disks=keep_disks)
        world.launch(region="eu-west-1")
        world.run(90 * MINUTE)
        world.aws.calls.clear()
        world.run(HOUR)
        return Counter(call.operation for call in world.aws.calls)

    assert calls_in_an_hour("7d") == calls_in_an_hour("off")


def test_keep_tag_keeps_a_snapshot_until_it_is_removed(world):
    intent, (wanted, _) = kept(world, count=2)
    world.ec2().tag(wanted, KEEP)
    at(world, until(world, intent) + HOUR)
    assert view(world, intent)["kept_disks"]["snapshots"] == ids(world.ec2().alive("snapshot"))
    assert (world.ec2().alive("snapshot"), kinds(world)[-1]) == ([wanted], "closed")
    world.ec2().untag(wanted, "leaksweep-keep")
    at(world, world.clock.now() + DAY + HOUR)
    assert (wanted.alive, indexed(world)) == (False, set())


def test_time_can_be_made_longer_by_the_tag(world):
    intent, (made,) = kept(world)
    first = until(world, intent)
    assert "tag it leaksweep-keep" in str(ask(world, intent, "down", keep_disks="30d", status=409))
    world.ec2().tag(made, {"leaksweep-until": timestamp(first + 3 * DAY)})
    for time, alive in (
        (first + HOUR, True),
        (first + 3 * DAY - 1, True),
        (first + 4 * DAY, False),
    ):
        at(world, time)
        assert made.alive == alive


@pytest.mark.parametrize("switch", ["pause", "report mode"])
def test_nothing_expires_while_the_stack_is_not_enforcing(world, switch):
    intent, (made,) = kept(world)
    operate(world, "pause") if switch == "pause" else world.deploy(mode="report")
    at(world, until(world, intent) + DAY)
    world.aws.calls.clear()
    world.run(30 * MINUTE)
    assert made.alive
    assert "expire" not in str([call.params for call in calls(world, "send_message")])
    assert not any(intent in str(call.params) for call in calls(world, "describe_tags"))
    operate(world, "resume") if switch == "pause" else world.deploy(mode="enforce")
    world.run(HOUR)
    assert not made.alive


@pytest.mark.parametrize("operation", ["delete_snapshot", "describe_snapshots"])
def test_snapshot_that_cannot_be_deleted_is_named_and_tried_again(world, operation):
    intent, (made,) = kept(world)
    mend = world.aws.fail(operation, "UnauthorizedOperation", times=None)
    at(world, until(world, intent) + HOUR)
    world.run(HOUR)
    assert (kinds(world).count("snapshots_left"), paged(world)) == (1, [])
    assert "UnauthorizedOperation" in reason(world, "snapshots_left")
    assert view(world, intent)["kept_disks"]["snapshots"] == [made.id]
    mend()
    at(world, world.clock.now() + DAY)
    assert (made.alive, kinds(world)[-1], indexed(world)) == (False, "resolved", set())


@pytest.mark.parametrize("ours", [True, False])
def test_image_that_a_killed_restore_left_goes_too_and_no_other_does(world, ours):
    intent, (made,) = kept(world)
    tags = {key: made.tags[key] for key in ("leaksweep-undo", "leaksweep-until")}
    image = world.ec2().create("image", tags if ours else {}, uses=(made,))
    at(world, until(world, intent) + HOUR)
    world.run(5 * MINUTE)
    assert (image.alive, made.alive, "snapshots_left" in kinds(world)) == (not ours,) * 3


def test_snapshot_that_an_empty_read_hid_is_found_by_the_hourly_listing(world):
    intent, (made,) = kept(world)
    coast(world, 4 * HOUR)
    world.aws.on("describe_snapshots", lambda call: call.reply["Snapshots"].clear(), after=True)
    at(world, until(world, intent) + HOUR)
    assert made.alive
    coast(world, HOUR + 10 * MINUTE)
    assert (made.alive, indexed(world)) == (False, set())


def test_time_counts_from_the_last_termination(world):
    _, (stuck, _) = launch(world, count=2, keep_disks="30m")
    stuck.ignores_terminate = True
    coast(world, 2 * HOUR)
    stuck.ignores_terminate = False
    run_until(world, lambda: not stuck.alive)
    world.run(25 * MINUTE)
    assert len(world.ec2().alive("snapshot")) == 2
    world.run(15 * MINUTE)
    assert world.ec2().alive("snapshot") == []


@pytest.mark.parametrize(("asked", "days"), [("30d", 30), ("1d", 7)])
def test_time_that_is_changed_during_the_snapshots_is_never_made_shorter(world, asked, days):
    world.faults.snapshot_takes = 5 * MINUTE
    intent, (node,) = launch(world)
    run_until(world, lambda: node.state == "stopped")
    ask(world, intent, "down", keep_disks=asked)
    world.run(10 * MINUTE)
    assert until(world, intent) == pytest.approx(node.ended + days * DAY, abs=10 * MINUTE)


def test_snapshots_that_complete_after_abandon_are_counted_and_expire(world):
    world.faults.snapshot_takes = 5 * MINUTE
    intent, (node,) = launch(world, keep_disks="1h")
    run_until(world, lambda: node.state == "stopped")
    world.clock.advance(6 * MINUTE)
    operate(world, "abandon", intent)
    world.run(2 * MINUTE)
    assert view(world, intent)["kept_disks"]["count"] == 1
    coast(world, 2 * HOUR)
    assert (node.state, world.ec2().alive("snapshot")) == ("stopped", [])


def test_snapshot_that_a_worker_took_just_before_it_died_expires(world):
    coast(world, 4 * HOUR)
    _, (node,) = launch(world, keep_disks="1h")
    world.aws.crash("create_snapshots", after=True)
    with pytest.raises(Crash):
        world.run(HOUR)
    (made,) = world.ec2().alive("snapshot")
    world.ec2().terminate(node)
    world.run(2 * HOUR)
    assert not made.alive


def test_many_snapshots_expire_within_ec2s_rates(world):
    intent, made = kept(world)
    made += [world.ec2().create("snapshot", made[0].tags) for _ in range(500)]
    world.faults.token_buckets = True
    at(world, until(world, intent) + HOUR)
    assert any(each.alive for each in made)
    world.run(3 * MINUTE)
    assert not any(each.alive for each in made)
    assert [call for call in calls(world, "delete_snapshot") if call.error] == []


def restore(world, backup):
    world.aws.table.restore(backup)
    world.run(2 * MINUTE)
    operate(world, "resume")


@pytest.mark.parametrize("backed_up", ["live", "waiting", "closed"])
def test_restored_table_shortens_no_snapshots_time_and_leaves_none_for_ever(world, backed_up):
    world.faults.snapshot_takes = 30 * MINUTE
    intent, (node,) = launch(world, keep_disks="4h")
    backups = {"live": world.aws.table.items()}
    run_until(world, lambda: node.state == "stopped")
    backups["waiting"] = world.aws.table.items()
    run_until(world, lambda: world.intent(intent).state == "closed")
    backups["closed"], (made,) = world.aws.table.items(), world.ec2().alive("snapshot")
    ends = until(world, intent)

    restore(world, backups[backed_up])
    coast(world, 70 * MINUTE)
    assert ("stray" in kinds(world)) == (backed_up == "live")
    if backed_up == "live":
        operate(world, "approve", intent)
    coast(world, ends - 1 - world.clock.now())
    assert made.alive
    coast(world, 5 * HOUR)
    assert (made.alive, indexed(world)) == (False, set())
    resolved = [each["resolves"] for each in world.events("resolved")]
    assert ("stray" in resolved) == (backed_up == "live")


def test_time_counts_from_the_termination_in_a_table_that_knows_of_no_snapshot(world):
    world.faults.snapshot_takes, backups = 30 * MINUTE, []
    world.aws.on("create_snapshots", lambda _: backups.append(world.aws.table.items()))
    intent, _ = launch(world, keep_disks="4h")
    run_until(world, lambda: backups)
    run_until(world, lambda: world.intent(intent).state == "closed")
    ends, (made,) = until(world, intent), world.ec2().alive("snapshot")

    restore(world, backups[0])
    coast(world, ends - 1 - world.clock.now())
    assert made.alive
    coast(world, 2 * HOUR)
    assert not made.alive


def test_snapshots_of_an_intent_that_the_table_has_lost_are_named_and_never_deleted(world):
    coast(world, 4 * HOUR)
    backup = world.aws.table.items()
    _, (made,) = kept(world, keep_disks="10m")
    restore(world, backup)
    coast(world, 3 * HOUR)
    (alert,) = world.events("stray")
    assert (made.alive, alert["resources"]) == (True, [made.id])
    assert "they bill until you do" in alert["reason"]
    late = world.ec2().create("snapshot", made.tags)
    coast(world, HOUR + 10 * MINUTE)
    assert world.events("stray")[-1]["resources"] == [made.id, late.id]
    world.ec2().remove(made)
    world.ec2().remove(late)
    coast(world, 2 * HOUR)
    assert world.events("resolved")[-1]["resolves"] == "stray"


def test_owners_down_from_a_restored_table_keeps_the_disks_once_it_is_approved(world):
    intent, (node,) = launch(world)
    world.run(MINUTE)
    ask(world, intent, "down")
    world.aws.sqs.take()  # The message that would have woken the worker is lost.
    world.clock.advance(1)
    restore(world, world.aws.table.items())
    world.run(NOTICE)
    assert node.state == "running"
    operate(world, "approve", intent)
    world.run(2 * MINUTE)
    assert (node.state, view(world, intent)["kept_disks"]["count"]) == ("terminated", 1)
