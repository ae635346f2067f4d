"""A leftover that cannot be read or deleted never holds the gate."""

import pytest

from tests.protocol.scenes import HOUR, MINUTE, alive, coast, down, kinds

READS = {
    "elastic-ip": "describe_addresses",
    "volume": "describe_volumes",
    "network-interface": "describe_network_interfaces",
    "security-group": "describe_security_groups",
    "placement-group": "describe_placement_groups",
    "launch-template": "describe_launch_templates",
    "key-pair": "describe_key_pairs",
    "capacity-reservation": "describe_capacity_reservations",
}


def with_leftover(world, kind, **options):
    intent, nodes = world.launch(delete=["volumes", "addresses"])
    return intent, nodes, world.ec2().create(kind, world.tags(intent), **options)


@pytest.mark.parametrize("kind", READS)
def test_denied_read_opens_the_gate_and_is_named_at_closing(world, kind):
    intent, nodes, unread = with_leftover(world, kind)
    world.aws.fail(READS[kind], "UnauthorizedOperation", times=None)

    down(world, intent)
    assert (alive(world, nodes), world.intent(intent).gate) == ([], "open")
    assert world.open() != intent
    world.run(50 * MINUTE)
    assert world.intent(intent).state == "tearing_down"
    world.run(11 * MINUTE)

    (closing,) = world.events("closed", intent)
    assert unread.id in closing["reason"] and "UnauthorizedOperation" in closing["reason"]
    assert world.events("teardown_failed") == []


def test_unread_leftover_holds_up_no_other_and_goes_once_it_can_be_read(world):
    intent, _, address = with_leftover(world, "elastic-ip")
    key = world.ec2().create("key-pair", world.tags(intent))
    mend = world.aws.fail("describe_addresses", "UnauthorizedOperation", times=None)

    down(world, intent)
    world.run(30 * MINUTE)
    assert alive(world, [address, key]) == [address]
    mend()
    world.run(10 * MINUTE)

    assert not address.alive
    assert world.intent(intent).state == "closed"


def test_member_that_can_no_longer_be_read_is_waited_for_and_then_named(world):
    world.faults.shutdown = 90
    intent, (node,), address = with_leftover(world, "elastic-ip")
    address.attached_to, node.attachments = node, (*node.attachments, address)
    down(world, intent)
    world.aws.fail("describe_addresses", "UnauthorizedOperation", times=None)

    world.run(30 * MINUTE)
    assert world.intent(intent).state == "tearing_down"
    world.run(32 * MINUTE)

    reason = world.events("left_behind")[0]["reason"]
    assert f"{address.id} ($0.005 an hour) could not be read" in reason
    assert world.intent(intent).state == "closed"
    coast(world, 2 * HOUR)
    assert world.events("resolved") == []


def test_reservation_that_cannot_be_cancelled_is_escalated_and_retried(world):
    intent, _, reservation = with_leftover(world, "capacity-reservation")
    mend = world.aws.fail("cancel_capacity_reservation", "UnauthorizedOperation", times=None)

    down(world, intent)
    world.run(3 * HOUR)

    (alert,) = world.events("teardown_failed")
    assert alert["resources"] == [reservation.id]
    assert (world.intent(intent).gate, world.events("closed")) == ("open", [])
    assert world.events("resolved") == []

    mend()
    coast(world, 30 * MINUTE)
    assert not reservation.alive
    assert kinds(world)[-2:] == ["resolved", "closed"]


def test_reservation_waits_for_its_own_instances_without_failing(world):
    world.faults.shutdown = 20 * MINUTE
    intent, _, reservation = with_leftover(world, "capacity-reservation")
    world.instances(intent, uses=(reservation,))

    down(world, intent)
    world.run(40 * MINUTE)

    assert not reservation.alive
    assert kinds(world) == ["ended", "torn_down", "closed"]


@pytest.mark.parametrize(("group", "sent"), [("us-east-1-bos-1",) * 2, ("us-east-1", None)])
def test_address_is_released_in_its_own_border_group(world, group, sent):
    intent, _, address = with_leftover(world, "elastic-ip", zone=group)

    down(world, intent)

    assert not address.alive
    assert world.aws.calls_to("release_address")[0].params.get("NetworkBorderGroup") == sent
