"""Deleting a group takes its warm pool too, which the group's own description leaves out."""

import pytest

from tests.protocol.scenes import KEEP, MINUTE, alive, coast, deletes, down, kinds


def with_warm_instance(world, name="train", tagged=True):
    intent = world.open(name, ttl="8h")
    tags = world.tags(intent)
    group = world.ec2().group(tags, size=2, child_tags=tags if tagged else {})
    warm = group.children[1]
    world.ec2().stop(warm)
    group.warm = (warm,)
    world.up(intent)
    world.run(2 * MINUTE)
    return intent, group, warm


@pytest.mark.parametrize("shown_by", ["both", "the pool", "its group tag"])
@pytest.mark.parametrize("how", ["tag removed", "another intent's", "kept volume", "keep tag"])
def test_warm_instance_that_must_survive_spares_its_group(world, how, shown_by):
    ec2 = world.ec2()
    intent, _, warm = with_warm_instance(world, tagged=how != "kept volume")
    if how == "tag removed":
        ec2.untag(warm, "leaksweep-intent")
    elif how == "another intent's":
        ec2.tag(warm, world.tags(world.launch("other", 0, forever=True)[0]))
    else:
        ec2.tag(warm if how == "keep tag" else warm.attachments[1], KEEP)
    if shown_by == "the pool":
        ec2.untag(warm, "aws:autoscaling:groupName")
    elif shown_by == "its group tag":
        world.aws.on("describe_warm_pool", lambda c: c.reply.clear(), after=True, times=None)
    world.run(2 * MINUTE)

    down(world, intent)
    world.run(10 * MINUTE)

    assert deletes(world) == []
    assert warm.id in world.events("kept")[0]["resources"]


def test_warm_pool_goes_with_its_group_and_is_named(world):
    intent, _, warm = with_warm_instance(world, tagged=False)

    down(world, intent)
    world.run(10 * MINUTE)

    assert world.ec2().alive(None) == []
    assert warm.id in world.events("torn_down")[0]["resources"]
    assert kinds(world)[-1] == "closed"


def test_group_whose_pool_cannot_be_read_is_not_deleted_and_holds_up_no_other(world):
    pooled = [with_warm_instance(world, f"pooled-{number}") for number in range(15)]
    plain = world.open("plain")
    plain_group = world.ec2().group(world.tags(plain), name="sorts-last")
    mend = world.aws.fail("describe_warm_pool", "AccessDenied", times=None)

    for intent in (*(each[0] for each in pooled), plain):
        world.down(intent)
    world.run(10 * MINUTE)

    assert [call.params["AutoScalingGroupName"] for call in deletes(world)] == [plain_group.id]
    assert world.intent(plain).state == "closed"
    reason = world.events("teardown_failed", pooled[0][0])[0]["reason"]
    assert "autoscaling:DescribeWarmPool" in reason and "AccessDenied" in reason

    mend()
    coast(world, 30 * MINUTE)
    assert alive(world, [each[2] for each in pooled]) == []


def test_steady_sweep_does_not_read_the_pool(world):
    with_warm_instance(world)
    world.run(20 * MINUTE)
    world.aws.calls.clear()

    world.run(20 * MINUTE)

    assert world.aws.calls_to(service="autoscaling") == []
