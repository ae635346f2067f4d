"""Only members are deleted: the birth rule, the tag, the keep tag, and adoption."""

import pytest

from leaksweep.domain.basics.errors import BadInput, Refused
from leaksweep.domain.members import update
from leaksweep.service.lifecycle import adopt, launch
from leaksweep.service.status import queries
from tests.fakes.world import OPERATOR
from tests.protocol.scenes import DAY, HOUR, KEEP, MINUTE, alive, deletes, down, ids, operate


def test_older_instance_with_a_copied_tag_is_a_stray_even_after_a_restart(world):
    old = world.ec2().instance()
    world.clock.advance(HOUR)
    intent, nodes = world.launch()
    world.ec2().tag(old, world.tags(intent))
    world.ec2().stop(old)
    world.ec2().start(old)

    down(world, intent)
    world.run(20 * MINUTE)

    assert alive(world, [old, *nodes]) == [old]
    assert world.intent(intent).state == "closed"
    assert [event["resources"] for event in world.events("stray")] == [[old.id]]


def test_instance_born_within_the_skew_is_a_member(world):
    intent = world.open()
    nodes = world.instances(intent, born=world.clock.now() - 20)
    down(world, intent)
    assert alive(world, nodes) == []


def test_instance_born_after_the_late_window_is_a_stray_reported_daily_until_it_goes(world):
    world.deploy(period="20m")
    intent, _ = world.launch()
    down(world, intent)
    world.run(2 * HOUR)
    copy = world.ec2().instance(world.tags(intent))

    world.run(DAY + HOUR)
    assert copy.alive
    assert len(world.alerts("stray")) == 2
    world.ec2().terminate(copy)
    world.run(HOUR)

    assert [event["resolves"] for event in world.events("resolved")] == ["stray"]


def test_member_that_lost_its_tag_leaves_with_an_alert(world):
    intent, nodes = world.launch(count=2)
    world.run(MINUTE)
    world.ec2().untag(nodes[0], "leaksweep-intent")

    down(world, intent)

    assert alive(world, nodes) == nodes[:1]
    assert world.events("untagged")[0]["resources"] == [nodes[0].id]
    assert world.intent(intent).gate == "open"


def test_reporting_an_id_does_not_make_it_deletable(world):
    other, theirs = world.launch("other", forever=True)
    untagged = world.ec2().instance()

    world.fail(world.open(), [*theirs, untagged])
    world.run(10 * MINUTE)

    assert deletes(world) == []
    assert world.intent(other).state == "up"


@pytest.mark.parametrize("tag", ["prod-" + "a" * 20, "main-2-" + "a" * 20])
def test_another_deployments_resources_are_ignored(world, tag):
    world.ec2().instance({"leaksweep-intent": tag})
    world.run(10 * MINUTE)
    assert (world.events(), deletes(world)) == ([], [])


def test_tag_copied_to_another_account_is_a_stray(world):
    world.deploy(accounts="222222222222")
    intent, _ = world.launch()
    (copy,) = world.instances(intent, account="222222222222")

    down(world, intent)
    world.run(20 * MINUTE)

    assert copy.alive
    assert [event["account"] for event in world.events("stray")] == ["222222222222"]


def test_member_in_another_watched_region_is_torn_down(world):
    world.deploy(regions="us-east-1,eu-west-1")
    intent = world.open(regions=["us-east-1"])
    (node,) = world.instances(intent, region="eu-west-1")

    world.run(10 * MINUTE)

    assert not node.alive


def test_kept_instance_is_reported_and_blocks_neither_gate_nor_closing(world):
    intent, nodes = world.launch(count=2)
    world.ec2().tag(nodes[0], KEEP)

    down(world, intent)
    assert world.intent(intent).gate == "open"
    world.run(20 * MINUTE)

    assert alive(world, nodes) == nodes[:1]
    assert world.intent(intent).state == "closed"
    assert [event["resources"] for event in world.events("kept")] == [[nodes[0].id]]


def test_kept_instance_stays_kept_until_an_operator_retries(world):
    intent, nodes = world.launch()
    world.ec2().tag(nodes[0], KEEP)
    down(world, intent)
    world.ec2().untag(nodes[0], "leaksweep-keep")
    world.run(20 * MINUTE)
    assert alive(world, nodes) == nodes

    operate(world, "retry", intent)
    world.drain()

    assert alive(world, nodes) == []


def test_instance_that_would_take_a_kept_volume_is_spared(world):
    intent = world.open()
    nodes = world.instances(intent, volume_tags=KEEP)
    down(world, intent)
    assert alive(world, nodes) == nodes


def test_nothing_is_deleted_while_keep_tags_cannot_be_read(world):
    intent = world.open()
    nodes = world.instances(intent, volume_tags=KEEP)
    world.aws.fail("describe_tags", times=None, where=lambda call: "keep" in str(call.params))

    down(world, intent)

    assert alive(world, nodes) == nodes
    assert world.intent(intent).gate != "open"


def test_members_beyond_the_limit_keep_the_gate_shut_until_their_turn(world, monkeypatch):
    monkeypatch.setattr(update, "MAX_MEMBERS", 4)
    intent = world.open()
    nodes = world.instances(intent, 10)

    down(world, intent)
    assert world.intent(intent).gate != "open"
    world.run(20 * MINUTE)

    assert alive(world, nodes) == []
    assert len(world.events("too_many_members")) == 1


def adopted(world, nodes, name="old", **options):
    request = launch.Request(name, world.new_token(), ttl="1h", on_expiry="terminate")
    return adopt.adopt(world.services, OPERATOR, request, ids(nodes), **options)[0].intent.id


def test_adopted_instances_are_members_whatever_their_age(world):
    nodes = world.ec2().instances(2)
    world.clock.advance(DAY)
    intent = adopted(world, nodes)
    world.run(MINUTE)
    assert adopted(world, nodes) == intent
    with pytest.raises(Refused, match="already up"):
        adopt.adopt(world.services, OPERATOR, launch.Request("old", "t", forever=True), ids(nodes))
    for node in nodes:
        world.ec2().tag(node, world.tags(intent))

    world.run(70 * MINUTE)

    assert alive(world, nodes) == []


def test_adopted_instance_that_was_never_tagged_is_escalated_and_not_deleted(world):
    nodes = world.ec2().instances(1)
    adopted(world, nodes)

    world.run(70 * MINUTE)

    assert deletes(world) == []
    assert len(world.events("untagged")) == 1
    assert "does not bear the intent's tag" in world.events("teardown_failed")[0]["reason"]


def test_adopt_refuses_what_it_cannot_safely_take_and_writes_nothing(world):
    _, taken = world.launch(forever=True)
    foreign = world.ec2().instances(1, {"leaksweep-intent": "prod-" + "a" * 20})
    before = world.aws.table.items()

    with pytest.raises(Refused, match="live intent train"):
        adopted(world, taken)
    with pytest.raises(Refused, match="another deployment"):
        adopted(world, foreign)
    with pytest.raises(BadInput, match="not found"):
        adopted(world, world.ec2().instances(1, lag=HOUR))
    adopted(world, world.ec2().instances(1), dry_run=True)

    assert world.aws.table.items() == before


def test_reported_instance_without_the_tag_holds_the_gate_and_is_escalated(world):
    intent, untagged = world.open(forever=True), world.ec2().instances(1)
    world.up(intent, untagged)
    world.run(10 * MINUTE)
    assert [event["resources"] for event in world.events("untagged")] == [ids(untagged)]

    down(world, intent)
    world.run(10 * MINUTE)

    assert (world.intent(intent).gate, deletes(world)) == ("shut", [])
    assert world.events("teardown_failed")[0]["resources"] == ids(untagged)


def test_adopting_what_is_being_torn_down_is_too_late_until_that_is_abandoned(world):
    intent, nodes = world.launch()
    world.down(intent)
    with pytest.raises(Refused, match="too late"):
        adopted(world, nodes)

    def rescue(_):
        operate(world, "abandon", intent)
        adopted(world, nodes)

    queries.refresh(world.services, OPERATOR, intent)
    world.aws.on("describe_tags", rescue, where=lambda call: "keep" in str(call.params))
    world.drain()
    world.run(MINUTE)

    assert alive(world, nodes) == nodes


def test_one_read_that_lacks_a_stray_does_not_let_its_region_go_unread(world):
    world.deploy(regions="us-east-1,eu-west-1")
    world.run(MINUTE)
    tags = world.tags("main-" + "a" * 20)
    near, far = (world.ec2(region).instance(tags) for region in ("us-east-1", "eu-west-1"))
    world.run(HOUR)
    far.tags.clear()
    world.sweep_on_request()
    far.tags.update(tags)
    world.ec2("eu-west-1").denied = True

    world.ec2().terminate(near)
    world.run(HOUR)
    assert "stray" not in [event["resolves"] for event in world.events("resolved")]

    world.ec2("eu-west-1").denied = False
    world.ec2("eu-west-1").terminate(far)
    world.run(HOUR)
    assert "stray" in [event["resolves"] for event in world.events("resolved")]


def test_new_stray_alerts_once_and_resolves_while_another_region_is_blind(world):
    world.deploy(regions="us-east-1,eu-west-1")
    world.run(MINUTE)
    (stray,) = world.instances("main-" + "a" * 20)
    world.run(3 * MINUTE)
    world.ec2("eu-west-1").denied = True

    world.ec2().terminate(stray)
    world.run(3 * MINUTE)

    assert len(world.events("stray")) == 1
    assert [event["resolves"] for event in world.events("resolved")] == ["stray"]
