"""Fleets that linger after their delete, and fleets that EC2 does not know."""

import pytest

from tests.protocol.scenes import HOUR, MINUTE, alive, coast, deletes, down, kinds

FLEET_TAGS = {
    "describe_fleets": ("aws:ec2:fleet-id", "fleet"),
    "describe_spot_fleet_requests": ("aws:ec2spot:fleet-request-id", "sfr"),
}


def linger(world, terminates_after=0):
    """Have a deleted fleet stay in its terminating state for good."""
    ec2 = world.ec2()

    def remove_fleet(fleet, last_state, _):
        fleet.change(ec2.now(), state=f"{last_state}_terminating")
        for child in fleet.children:
            ec2._after(terminates_after, ec2.terminate, child)

    ec2.remove_fleet = remove_fleet


@pytest.mark.parametrize("tagged", [True, False])
@pytest.mark.parametrize(
    ("maker", "type"), [("fleet", "instant"), ("fleet", "request"), ("spot_fleet", "request")]
)
def test_fleet_that_lingers_after_its_instances_have_gone_pages_nobody(world, maker, type, tagged):
    world.faults.shutdown = 60
    linger(world, terminates_after=3 * MINUTE)
    intent = world.open()
    tags = world.tags(intent)
    getattr(world.ec2(), maker)(tags, size=2, type=type, child_tags=tags if tagged else {})

    down(world, intent)
    assert (world.intent(intent).gate == "open") == tagged
    coast(world, 2 * HOUR)

    assert world.ec2().alive() == []
    assert kinds(world) == ["ended", "torn_down", "closed"]


def test_fleet_that_never_terminates_its_instances_is_escalated(world):
    linger(world, terminates_after=9 * HOUR)
    intent = world.open()
    fleet = world.ec2().fleet(world.tags(intent), type="instant")

    down(world, intent)
    world.run(20 * MINUTE)

    assert fleet.children[0].id in world.events("teardown_failed")[0]["resources"]


def nodes_of_unknown_fleets(world, intent, call="describe_fleets"):
    key, prefix = FLEET_TAGS[call]
    tags = world.tags(intent)
    return [world.ec2().instance({**tags, key: f"{prefix}-f{number}"}) for number in range(120)]


@pytest.mark.parametrize("call", FLEET_TAGS)
def test_nodes_that_name_unknown_fleets_are_terminated_in_few_calls(world, call):
    intent = world.open()
    nodes = nodes_of_unknown_fleets(world, intent, call)
    world.aws.on(call, lambda _: world.clock.advance(0.3), times=None)

    down(world, intent)

    assert alive(world, nodes) == []
    assert world.intent(intent).gate == "open"
    assert len(world.aws.calls_to(call)) <= 8


def test_fleet_that_would_replace_a_node_is_found_among_unknown_ones(world):
    intent = world.open()
    nodes_of_unknown_fleets(world, intent)
    foreign = world.ec2().fleet(child_tags=world.tags(intent))
    (node,) = foreign.children

    down(world, intent)

    assert world.ec2().alive() == [node]


def test_tagged_fleets_that_ec2_does_not_describe_hide_no_instance(world):
    intent, ec2 = world.open(), world.ec2()
    tags = world.tags(intent)
    nodes = nodes_of_unknown_fleets(world, intent)
    real = ec2.fleet(tags, type="instant")
    listed = [
        {"ResourceId": each.tags["aws:ec2:fleet-id"], "Key": key, "Value": value}
        for each in nodes
        for key, value in tags.items()
    ]
    world.aws.on(
        "describe_tags",
        lambda call: call.reply["Tags"].extend(listed),
        after=True,
        times=None,
        service="ec2",
    )

    down(world, intent)

    assert alive(world, [real, *real.children, *nodes]) == []
    assert len(world.aws.calls_to("describe_fleets")) <= 60


def test_one_unknown_member_fleet_hides_no_instant_fleet(world):
    intent, ec2 = world.open(), world.ec2()
    tags = world.tags(intent)
    fleets = [ec2.fleet(tags, type="instant", child_tags=tags) for _ in range(40)]
    unknown = {"ResourceId": "fleet-0", "Key": "leaksweep-intent", "Value": intent}
    world.aws.on("describe_tags", lambda c: c.reply["Tags"].append(unknown), after=True)

    down(world, intent)

    assert alive(world, fleets) == []


def test_denied_describe_is_not_repeated_for_each_fleet(world):
    intent = world.open()
    nodes_of_unknown_fleets(world, intent)
    world.aws.fail("describe_fleets", "UnauthorizedOperation", times=None)

    down(world, intent)

    assert deletes(world) == []
    assert len(world.aws.calls_to("describe_fleets")) <= 12
