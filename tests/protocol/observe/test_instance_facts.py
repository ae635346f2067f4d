"""What the instance driver says about the things that an instance shares with others."""

import pytest

from leaksweep.cloud.kinds import instance
from tests.fakes.aws import HUB, REGION


@pytest.fixture
def region(world):
    return world.services.clouds.reader(HUB).region(REGION, world.clock.now() + 60)


def test_an_instance_names_what_it_uses_and_what_outlives_it(world, region):
    ec2 = world.ec2()
    used = [ec2.create(kind) for kind in ("security-group", "launch-template", "placement-group")]
    node = ec2.instance(uses=tuple(used))
    disk = ec2.create("volume", attached_to=node)

    (found,) = instance.DRIVER.describe(region, [node.id])

    assert found.uses == tuple(each.id for each in used)
    assert found.outlives == (disk.id,)
    assert disk.id not in found.takes


def test_instances_of_one_launch_are_found_by_their_reservation(world, region):
    ec2 = world.ec2()
    first, second, ended = ec2.instances(3)
    ec2.instance()
    ec2.terminate(ended)
    values = [*(f"r-{number}" for number in range(400)), "r-*", first.reservation]

    found = instance.matching(region, "reservation-id", values)

    assert [each.id for each in found] == [first.id, second.id]


def test_instances_are_found_by_the_id_of_their_placement_group(world, region):
    ec2 = world.ec2()
    group = ec2.create("placement-group")
    placed = ec2.instance(uses=(group,))
    ec2.instance()

    found = instance.matching(region, "placement-group-id", [group.id, "pg-0"])

    assert [each.id for each in found] == [placed.id]
