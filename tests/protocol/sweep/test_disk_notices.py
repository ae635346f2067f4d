"""Each notice and warning names what would be erased at that moment."""

import re

import pytest

from tests.fakes.world import World
from tests.protocol.machines import parked, reason, run_until
from tests.protocol.scenes import DAY, HOUR, KEEP, MINUTE, operate


def erased(text):
    """Return the number of volumes that a notice gives, and those that it names."""
    number, named = re.search(r"(\d+) EBS volumes? \((.*?)\)", text).groups()
    return int(number), set(re.findall(r"vol-\w+", named))


def volumes(world):
    world.ec2().now()
    return {r.id for r in world.ec2().resources.values() if r.kind == "volume" and r.alive}


@pytest.mark.parametrize("delete", [[], ["volumes"]])
def test_notices_name_the_very_volumes_that_the_teardown_then_erases(world, delete):
    ec2, (intent, (node,)) = world.ec2(), parked(world, keep_stopped="2h", delete=delete)
    ec2.create("volume", world.tags(intent), attached_to=node)
    ec2.create("volume", world.tags(intent))
    ec2.create("volume", world.tags(intent) | KEEP)
    ec2.create("volume", attached_to=node)
    before = volumes(world)

    world.run(3 * HOUR)

    gone = before - volumes(world)
    assert len(gone) == (3 if delete else 1)
    for kind in ("expiring", "suspect"):
        assert erased(reason(world, kind)) == (len(gone), gone)
        assert f"It keeps {len(before - gone)} other volumes." in reason(world, kind)


def test_nodes_that_join_after_one_notice_are_counted_in_the_next(world):
    intent, _ = world.launch(ttl="90m")
    world.run(40 * MINUTE)
    assert erased(reason(world, "expiring"))[0] == 1
    world.instances(intent, 2, type="p4d.24xlarge")
    world.run(36 * MINUTE)
    assert "16,000 GB of local disks. The snapshots are of 3 EBS volumes" in reason(
        world, "expiring"
    )
    world.instances(intent, 3, type="p4d.24xlarge")
    world.run(16 * MINUTE)
    assert "40,000 GB of local disks. The snapshots are of 6 EBS" in reason(world, "suspect")


def test_warning_after_silent_heartbeats_leaves_out_the_disks_of_a_kept_node(world):
    _, (kept, _) = world.launch(count=2)
    world.ec2().tag(kept, KEEP)
    before = volumes(world)
    world.run(20 * MINUTE)
    assert erased(reason(world, "suspect")) == (1, before - volumes(world))


def test_warning_after_a_trial_counts_the_disks_again():
    world = World(mode="report")
    intent, _ = world.launch(ttl="90m")
    world.run(2 * HOUR)
    world.instances(intent, 2)
    world.run(5 * MINUTE)
    world.deploy(mode="enforce")
    world.run(3 * MINUTE)
    assert erased(reason(world, "suspect"))[0] == 3


def test_reminder_of_a_cluster_that_waits_for_approval_counts_the_disks_again():
    world = World(breaker="1")
    intent, *_ = (world.launch(name)[0] for name in "abc")
    run_until(world, lambda: world.intent(intent).latched)
    world.instances(intent, 2)
    world.run(2 * MINUTE)
    world.clock.advance(DAY)
    world.run(2 * MINUTE)
    assert erased(world.events("suspect", intent)[-1]["reason"])[0] == 3


def test_warning_that_could_not_read_the_disks_repeats_no_earlier_count(world):
    world.launch(ttl="90m")
    world.run(80 * MINUTE)
    world.ec2().denied = True
    world.run(12 * MINUTE)
    assert "Its disks could not be read" in reason(world, "suspect")


def test_cluster_that_stays_suspect_in_a_pause_is_not_described_on_every_sweep(world):
    operate(world, "pause")
    world.launch(ttl="10m")
    world.run(30 * MINUTE)
    world.aws.calls.clear()
    world.run(10 * MINUTE)
    assert world.aws.calls_to("describe_instances") == []
