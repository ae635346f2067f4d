"""An instance that another live intent reported or adopted is wanted, whatever its tag says."""

import pytest

from leaksweep.domain.basics.errors import Refused
from leaksweep.service.lifecycle import adopt, launch
from tests.fakes.world import OPERATOR, World
from tests.protocol.scenes import HOUR, KEEP, MINUTE, alive, down, named, operate


@pytest.mark.parametrize("swept_for", [0, HOUR])
def test_instance_that_another_live_intent_reported_is_kept(world, swept_for):
    first, (shared, own) = world.launch("first", 2, ttl="8h")
    second = world.open("second", forever=True)
    world.up(second, [shared])
    world.run(swept_for)

    down(world, first)
    world.run(10 * MINUTE)

    assert alive(world, [shared, own]) == [shared]
    assert f"by the live intent {second}" in world.events("kept")[0]["reason"]


def test_claimed_instance_spares_its_group(world):
    first, second = world.open("first", ttl="8h"), world.open("second", forever=True)
    group = world.ec2().group(world.tags(first), child_tags=world.tags(first))
    world.up(second, group.children)

    down(world, first)
    world.run(10 * MINUTE)

    assert alive(world, [group, *group.children]) == [group, *group.children]


def test_adopted_instance_that_was_never_tagged_anew_survives_an_approval():
    world = World(mode="report")
    first, (node,) = world.launch("first")
    down(world, first)
    request = launch.Request("rescued", world.new_token(), forever=True)
    adopt.adopt(world.services, OPERATOR, request, [node.id])

    world.deploy(mode="enforce")
    operate(world, "approve", first)
    world.run(10 * MINUTE)

    assert node.alive


def test_claim_that_lands_while_the_worker_looks_saves_the_instance(world):
    first, (node,) = world.launch("first")
    second = world.open("second", forever=True)
    world.down(first)

    def reads_claims(call):
        return "claims#" in str(call.params)

    world.aws.on("query", lambda _: world.up(second, [node]), after=True, where=reads_claims)
    world.run(10 * MINUTE)

    assert node.alive


def test_claim_ends_with_its_intent_and_leaves_nothing_in_the_table(world):
    first, (node,) = world.launch("first", ttl="8h")
    second = world.open("second", forever=True)
    world.up(second, [node])
    down(world, second)

    down(world, first)
    world.run(10 * MINUTE)

    assert not node.alive
    assert [item for item in world.aws.table.items() if "claims#" in item["pk"]["S"]] == []


def test_instance_that_was_retagged_is_claimed_by_reporting_it_again(world):
    first = world.open("first", ttl="8h")
    second, (node,) = world.launch("second", ttl="8h")
    world.run(MINUTE)
    world.ec2().tag(node, world.tags(first))
    world.run(MINUTE)

    world.renew(second, [node])
    down(world, first)
    world.run(10 * MINUTE)

    assert node.alive


def test_stray_that_is_reported_before_a_sweep_sees_its_new_tag_is_claimed(world):
    first = world.open("first", forever=True)
    node = world.ec2().instance(world.tags(first), born=world.clock.now() - HOUR)
    world.up(first)
    world.run(MINUTE)
    request = launch.Request("second", world.new_token(), forever=True)
    adopt.adopt(world.services, OPERATOR, request, [node.id])
    second = world.services.store.intents.named(OPERATOR.account, "second")
    world.ec2().tag(node, world.tags(second))
    world.renew(first, [node])

    world.down(second, by=OPERATOR)
    world.run(10 * MINUTE)

    assert node.alive


def test_adopting_again_is_refused_once_the_first_ttl_has_run_out(world):
    node = world.ec2().instance({})

    def again():
        request = launch.Request("old", world.new_token(), ttl="10m")
        return adopt.adopt(world.services, OPERATOR, request, [node.id])

    again()
    world.run(9 * MINUTE)
    again()
    world.run(2 * MINUTE)
    with pytest.raises(Refused, match="old"):
        again()


def test_abandon_that_lands_while_the_worker_looks_stops_its_deletes(world):
    intent, (node,) = world.launch()
    world.run(MINUTE)
    world.down(intent)
    world.aws.on("describe_addresses", lambda _: operate(world, "abandon", intent))

    world.drain()

    assert world.intent(intent).ended.unverified
    assert node.alive


def test_node_that_was_terminated_just_before_its_group_was_kept_is_not_called_kept(world):
    intent = world.open(ttl="8h")
    group = world.ec2().group(world.tags(intent), child_tags=world.tags(intent))
    (node,) = group.children
    world.up(intent)
    world.aws.fail("delete_auto_scaling_group", times=None)
    down(world, intent)
    world.drain()
    hiding = {"after": True, "times": None}
    show_group = world.aws.on(
        "describe_auto_scaling_groups", lambda c: c.reply["AutoScalingGroups"].clear(), **hiding
    )

    def keep_group(_):
        show_group()
        world.ec2().tag(group, KEEP)

    def hide_node(call):
        if node.state != "running" and not world.events("kept"):
            call.reply["Reservations"].clear()

    world.aws.on("terminate_instances", keep_group)
    world.aws.on("describe_instances", hide_node, **hiding)
    world.run(10 * MINUTE)

    assert node.id in named(world, "torn_down") - named(world, "kept")
