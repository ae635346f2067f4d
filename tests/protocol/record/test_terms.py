"""No later setting, upgrade or `retry` makes a cluster go sooner, or a stray a member (P9)."""

import pytest

from leaksweep.domain.basics.errors import BadInput
from leaksweep.service.status import queries
from tests.fakes.world import OPERATOR, World
from tests.protocol.scenes import DAY, HOUR, MINUTE, alive, down, operate


def attach(world, group, instance, tags):
    world.ec2().tag(instance, {**tags, "aws:autoscaling:groupName": group.id})
    instance.parent, group.children = group, (*group.children, instance)


def group_with_an_older_instance(world, tagged=True):
    old = world.ec2().instance()
    world.run(HOUR)
    intent = world.open(ttl="8h")
    group = world.ec2().group(world.tags(intent), child_tags=world.tags(intent))
    attach(world, group, old, world.tags(intent) if tagged else {})
    world.up(intent)
    return intent, group, old


def heartbeat(world, intent, every, times):
    for _ in range(times):
        world.run(every)
        world.renew(intent)


def test_retry_spares_a_stray_and_its_group(world):
    intent, group, old = group_with_an_older_instance(world)
    (stuck,) = world.instances(intent, protected=True)
    world.run(2 * MINUTE)
    down(world, intent)
    world.run(5 * MINUTE)

    stuck.protected = False
    operate(world, "retry", intent)
    world.run(10 * MINUTE)

    assert alive(world, [old, group, stuck]) == [old, group]


@pytest.mark.parametrize("tagged", [True, False])
def test_older_instance_spares_its_group_even_if_no_sweep_saw_it(world, tagged):
    intent, group, old = group_with_an_older_instance(world, tagged)

    down(world, intent)
    world.run(10 * MINUTE)

    assert alive(world, [old, group]) == [old, group]
    assert old.id in world.events("kept")[0]["resources"]


def test_older_instance_in_a_group_is_a_stray_from_its_first_sighting(world):
    intent, _, old = group_with_an_older_instance(world, tagged=False)
    world.down(intent)

    record, _ = queries.refresh(world.services, OPERATOR, intent)

    assert (record.members[old.id].standing, record.members[old.id].is_stray) == ("kept", True)


def strays_on_both_sides(world):
    early = world.ec2().instance()
    world.run(5 * MINUTE)
    intent, _ = world.launch(ttl="8h")
    world.ec2().tag(early, world.tags(intent))
    down(world, intent)
    world.run(2 * HOUR)
    strays = [early, *world.instances(intent)]
    world.run(10 * MINUTE)
    assert set(world.events("stray")[-1]["resources"]) >= {each.id for each in strays}
    return intent, strays


def test_stray_survives_wider_windows(world):
    _, strays = strays_on_both_sides(world)

    world.deploy(skew="10m", late_window="6h", period="10m")
    world.run(DAY + HOUR)

    assert alive(world, strays) == strays


def test_intent_keeps_its_windows_for_resources_that_show_later(world):
    early = world.ec2().instance()
    world.run(5 * MINUTE)
    intent, _ = world.launch(ttl="8h")
    world.deploy(skew="10m", late_window="6h")
    world.ec2().tag(early, world.tags(intent))
    down(world, intent)
    world.run(2 * HOUR)

    (late,) = world.instances(intent)
    world.run(10 * MINUTE)

    assert alive(world, [early, late]) == [early, late]


def test_lowering_the_lease_spares_a_client_that_keeps_its_pace():
    world = World(lease="40m")
    intent, nodes = world.launch()
    world.deploy(lease="2m")

    heartbeat(world, intent, 10 * MINUTE, times=8)
    assert world.events("suspect") == []
    world.run(50 * MINUTE)

    assert alive(world, nodes) == []


def test_lease_that_was_raised_is_not_lowered_again(world):
    intent, _ = world.launch()
    world.deploy(lease="40m")
    world.renew(intent)
    world.deploy(lease="2m")

    heartbeat(world, intent, 10 * MINUTE, times=8)

    assert world.events("suspect") == []


def test_lowering_the_grace_ends_nothing_before_the_time_in_its_warning():
    world = World(grace="30m")
    _, nodes = world.launch()
    world.run(3 * MINUTE)
    world.deploy(grace="1m")

    world.run(28 * MINUTE)
    assert alive(world, nodes) == nodes
    world.run(2 * MINUTE)

    assert alive(world, nodes) == []


@pytest.mark.parametrize(("lease", "seconds"), [("30s", 30), ("1 hour", HOUR)])
def test_own_lease_takes_the_place_of_the_stacks(world, lease, seconds):
    intent, nodes = world.launch(lease=lease)
    assert world.intent(intent).overdue_at == world.clock.now() + seconds

    world.run(seconds + 4 * MINUTE)
    assert alive(world, nodes) == nodes
    world.run(2 * MINUTE)

    assert alive(world, nodes) == []


def test_relaunch_can_lengthen_the_lease_and_cannot_shorten_it(world):
    intent, _ = world.launch(ttl="8h")
    for token, lease in (("longer", "1h"), ("shorter", "10s")):
        world.open(reuse=True, token=token, lease=lease)
        world.up(intent, token=token)

        assert world.intent(intent).lease(world.settings) == HOUR


def test_lease_without_a_unit_is_refused_and_nothing_is_written(world):
    with pytest.raises(BadInput, match="lease '90' has no unit"):
        world.open(lease="90")

    assert world.aws.table.items() == []
