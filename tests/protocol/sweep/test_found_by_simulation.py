"""Faults that the simulation found, each reduced to one scene."""

from leaksweep.service.status import queries
from tests.fakes.services import make
from tests.fakes.world import ALERTS_TOPIC, WORKER_TIMEOUT, World, caller
from tests.protocol.machines import expiring, launch, reason, run_until
from tests.protocol.record.test_terms import group_with_an_older_instance
from tests.protocol.scenes import MINUTE, deletes, down

MEMBER = "222222222222"


def resolved(world):
    return [event["resolves"] for event in world.events("resolved")]


def test_stray_that_is_kept_with_its_group_is_not_resolved_until_it_has_gone(world):
    intent, _, old = group_with_an_older_instance(world)
    world.run(2 * MINUTE)
    assert world.events("stray")[0]["resources"] == [old.id]

    down(world, intent)
    world.run(20 * MINUTE)
    assert resolved(world) == []

    world.ec2().terminate(old)
    world.run(5 * MINUTE)
    assert resolved(world) == ["stray"]


def test_warning_that_went_out_while_its_account_was_not_swept_still_gets_its_grace():
    world = World(accounts=MEMBER)
    world.launch(by=caller(MEMBER))
    mend = world.aws.fail("publish", times=None, where=lambda c: ALERTS_TOPIC in c.params.values())
    world.run(4 * MINUTE)
    world.faults.lost_messages = 1
    world.run(10 * MINUTE)

    mend()
    world.run(MINUTE)
    world.faults.lost_messages = 0
    world.run(10 * MINUTE)

    (warning,), (delete, *_) = world.alerts("suspect"), deletes(world)
    assert round((delete.time - warning.time) / MINUTE) == 5


def test_claim_outlasts_reads_that_show_nothing(world):
    first, (shared,) = world.launch("first", ttl="8h")
    second = world.open("second", forever=True)
    world.up(second, [shared])
    world.run(2 * MINUTE)
    world.faults.empty_reads = 1
    for _ in range(3):
        queries.refresh(world.services, caller(), second)
        world.run(MINUTE)
    world.faults.empty_reads = 0

    down(world, first)
    world.run(10 * MINUTE)

    assert shared.alive


def test_node_that_loses_one_of_two_disks_is_not_said_to_be_kept(world):
    world.faults.snapshot_takes = 5 * MINUTE
    intent, _ = launch(world, count=0, delete=["volumes"])
    tags, region = world.tags(intent), world.ec2()
    (node,) = region.group(tags, child_tags=tags).children
    region.create("volume", tags, attached_to=node)

    run_until(world, lambda: world.events("torn_down"))

    assert [each.state for each in region.alive("snapshot")] == ["error", "completed"]
    assert f"Only some disks of {node.id} were kept" in reason(world, "torn_down")


def test_stopped_notebook_does_not_fail_the_stop_of_its_cluster():
    world = World(kinds="all")
    intent, _ = expiring(world)
    notebook = make.sagemaker(world.ec2(), "notebook-instance", world.tags(intent))
    notebook.change(world.clock.now(), state="stopped")

    run_until(world, lambda: world.events("stopped") or world.events("stop_failed"))

    assert world.events("stop_failed") == []


def test_cluster_that_parks_is_told_of_a_stop_while_a_relaunch_outlasts_its_ttl(world):
    world.launch(ttl="20m", on_expiry="stop")
    world.open(reuse=True, token="relaunch", lease="1h")

    run_until(world, lambda: world.events("expiring"))

    assert "its instances will be stopped" in reason(world, "expiring")


def test_worker_that_runs_out_of_time_leaves_a_groups_snapshots_to_the_next(world):
    intent, _ = launch(world, count=0)
    tags = world.tags(intent)
    (node,) = world.ec2().group(tags, child_tags=tags).children
    world.aws.on(
        "describe_volumes",
        lambda _: world.clock.advance(WORKER_TIMEOUT),
        where=lambda call: "volume-id" in str(call.params) and world.intent(intent).ending,
    )

    run_until(world, lambda: not node.alive)

    assert [each.state for each in world.ec2().alive("snapshot")] == ["completed"]


def test_stray_that_shows_does_not_stand_in_for_the_second_look(world):
    intent, _ = world.launch(count=0, forever=True)
    world.instances(intent, born=world.clock.now() - 3600)
    world.run(2 * MINUTE)
    world.faults.lag = 0.5
    (node,) = world.instances(intent)
    world.down(intent)
    world.drain()
    assert not node.alive
