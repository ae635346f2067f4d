"""Security groups whose rules name each other."""

import pytest

from tests.protocol.scenes import KEEP, MINUTE, alive, deletes, down, ids, kinds


def ring(world, size=2, direction="ingress"):
    intent = world.open()
    groups = [world.ec2().create("security-group", world.tags(intent)) for _ in range(size)]
    for group, following in zip(groups, groups[1:] + groups[:1], strict=True):
        setattr(group, direction, (group, following))
    return intent, groups


def revokes(world):
    return [call for call in deletes(world) if call.operation.startswith("revoke")]


@pytest.mark.parametrize("direction", ["ingress", "egress"])
@pytest.mark.parametrize("size", [2, 5])
def test_groups_that_name_each_other_all_go(world, size, direction):
    world.faults.shutdown = 90
    intent, groups = ring(world, size, direction)
    world.instances(intent, uses=(groups[0],))

    down(world, intent)
    assert revokes(world) == []
    world.run(20 * MINUTE)

    assert alive(world, groups) == []
    assert kinds(world) == ["ended", "torn_down", "closed"]


def test_no_more_is_revoked_than_it_takes_to_break_the_ring(world):
    intent, (first, second) = ring(world)
    outside = world.ec2().create("security-group")
    first.ingress += (outside,)
    world.aws.fail("delete_security_group", "UnauthorizedOperation", times=None)

    down(world, intent)

    assert (first.ingress, second.ingress) == ((first, outside), (second, first))


def test_chain_goes_in_order_with_no_revoke(world):
    intent, groups = ring(world, 4)
    groups[0].ingress = ()

    down(world, intent)

    assert alive(world, groups) == []
    assert [(c.operation, c.error) for c in deletes(world)] == [("delete_security_group", None)] * 4


@pytest.mark.parametrize("which", [0, 2])
@pytest.mark.parametrize(
    "why", ["instance", "interface", "ingress", "egress", "template", "kept", "untagged"]
)
def test_ring_is_untouched_if_any_of_its_groups_must_stay(world, why, which):
    intent, groups = ring(world, 3)
    ec2, one = world.ec2(), (groups[which],)
    {
        "instance": lambda: ec2.instance(uses=one),
        "interface": lambda: ec2.create("network-interface", uses=one, managed_by="lambda"),
        "ingress": lambda: ec2.create("security-group", ingress=one),
        "egress": lambda: ec2.create("security-group", egress=one),
        "template": lambda: ec2.group(size=0, uses=(ec2.create("launch-template", uses=one),)),
        "kept": lambda: ec2.tag(*one, KEEP),
        "untagged": lambda: ec2.untag(*one, "leaksweep-intent"),
    }[why]()

    down(world, intent)
    world.run(20 * MINUTE)

    assert deletes(world) == []
    assert set(ids(groups)) - {one[0].id} <= set(world.events("left_behind")[0]["resources"])


def test_one_empty_read_does_not_hide_the_rule_of_a_surviving_group(world):
    intent, groups = ring(world)
    world.ec2().create("security-group", egress=(groups[0],))
    world.aws.on(
        "describe_security_groups",
        lambda call: call.reply.clear(),
        after=True,
        where=lambda call: call.params["Filters"][0]["Name"].startswith("egress"),
    )

    down(world, intent)

    assert deletes(world) == []


def test_ring_is_untouched_while_a_group_that_names_it_cannot_be_deleted(world):
    intent, groups = ring(world)
    tags = world.tags(intent)
    world.ec2().create("security-group", tags, ingress=(groups[0],), undeletable="InternalError")

    down(world, intent)

    assert revokes(world) == []


def test_ring_that_the_role_may_not_untie_is_reported(world):
    intent, groups = ring(world)
    loose = world.ec2().create("security-group", world.tags(intent))
    world.aws.fail("revoke_security_group_ingress", "UnauthorizedOperation", times=None)

    down(world, intent)
    world.run(20 * MINUTE)

    assert alive(world, [*groups, loose]) == groups
    assert "ec2:RevokeSecurityGroupIngress" in world.events("left_behind")[0]["reason"]
    assert world.intent(intent).state == "closed"
