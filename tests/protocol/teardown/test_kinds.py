"""The whole cluster goes, in order, and what is not ours to delete stays."""

import pytest

from tests.protocol.scenes import HOUR, KEEP, MINUTE, alive, deletes, down, ids, kinds, operate

RESPAWNERS = ("group", "fleet", "spot_fleet", "spot_request")
OTHERS = (
    "capacity-reservation",
    "volume",
    "elastic-ip",
    "network-interface",
    "security-group",
    "placement-group",
    "launch-template",
    "key-pair",
)
BOTH = ["volumes", "addresses"]


def make(world, kind, tags, **options):
    if kind in RESPAWNERS:
        return getattr(world.ec2(), kind)(tags, **options)
    return world.ec2().create(kind, tags, **options)


def test_cluster_of_every_kind_is_removed_in_order_and_nothing_comes_back(world):
    world.faults.shutdown, world.faults.respawn = 90, 10
    intent = world.open(delete=BOTH)
    ec2, tags = world.ec2(), world.tags(intent)
    used = tuple(ec2.create(kind, tags) for kind in OTHERS[4:])
    (node,) = world.instances(intent, uses=used)
    ec2.create("capacity-reservation", tags)
    for kind in ("volume", "elastic-ip", "network-interface"):
        ec2.create(kind, tags, attached_to=node)
    for kind in RESPAWNERS[:3]:
        make(world, kind, tags, size=2, uses=used)
    ec2.spot_request(tags, child_tags=tags)

    down(world, intent)
    world.run(30 * MINUTE)

    assert ec2.alive(None) == []
    assert [call.operation for call in deletes(world) if not call.error] == [
        "delete_auto_scaling_group",
        "delete_fleets",
        "cancel_spot_fleet_requests",
        "cancel_spot_instance_requests",
        "terminate_instances",
        "cancel_capacity_reservation",
        "delete_volume",
        "release_address",
        "delete_network_interface",
        "delete_security_group",
        "delete_placement_group",
        "delete_launch_template",
        "delete_key_pair",
    ]
    assert sum(each.kind == "instance" for each in ec2.resources.values()) == 8
    assert kinds(world) == ["ended", "torn_down", "closed"]


@pytest.mark.parametrize("kind", RESPAWNERS + OTHERS)
def test_resource_that_appears_after_closing_is_found(world, kind):
    intent = world.open(delete=BOTH)
    down(world, intent)
    world.run(30 * MINUTE)
    assert world.intent(intent).state == "closed"

    make(world, kind, world.tags(intent), **({"size": 0} if kind in RESPAWNERS else {}))
    world.run(2 * MINUTE)

    assert world.ec2().alive(None) == []


@pytest.mark.parametrize("kind", RESPAWNERS + OTHERS)
@pytest.mark.parametrize("why", ["kept", "untagged"])
def test_same_checks_spare_every_kind(world, kind, why):
    intent = world.open(delete=BOTH)
    spared = make(world, kind, world.tags(intent) | KEEP if why == "kept" else {})

    down(world, intent)
    world.run(10 * MINUTE)

    assert spared.alive
    assert deletes(world) == []
    assert world.intent(intent).state == "closed"


@pytest.mark.parametrize("kind", OTHERS[4:])
def test_what_another_cluster_uses_survives_as_a_notice(world, kind):
    intent = world.open()
    shared = world.ec2().create(kind, world.tags(intent))
    world.ec2().instance(world.tags("elsewhere-" + "a" * 20), uses=(shared,))

    down(world, intent)
    assert world.intent(intent).gate == "open"
    world.run(20 * MINUTE)

    assert shared.alive
    assert kinds(world) == ["ended", "left_behind", "closed"]


def test_launch_template_of_an_empty_group_is_in_use(world):
    intent = world.open()
    template = world.ec2().create("launch-template", world.tags(intent))
    world.ec2().group(size=0, uses=(template,))

    down(world, intent)

    assert template.alive


def test_volume_and_address_that_were_not_opted_in_are_reported_once(world):
    intent = world.open()
    data = [world.ec2().create(kind, world.tags(intent)) for kind in ("volume", "elastic-ip")]

    down(world, intent)
    world.run(3 * HOUR)

    assert alive(world, data) == data
    assert [sorted(event["resources"]) for event in world.events("left_behind")] == [ids(data)]


def test_address_attached_elsewhere_is_not_released_even_where_ec2_would_allow_it(world):
    world.ec2().default_vpc = True
    intent = world.open(delete=BOTH)
    other = world.ec2().instance()
    address = world.ec2().create("elastic-ip", world.tags(intent), attached_to=other)

    down(world, intent)
    world.run(20 * MINUTE)

    assert address.alive


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("capacity-reservation", {"type": "capacity-block"}),
        ("capacity-reservation", {"committed": True}),
        ("network-interface", {"managed_by": "eks.amazonaws.com"}),
        ("instance", {"managed_by": "eks.amazonaws.com"}),
    ],
)
def test_what_costs_money_to_cancel_or_is_managed_is_only_reported(world, kind, options):
    intent = world.open()
    if kind == "instance":
        spared = world.ec2().instance(world.tags(intent), **options)
    else:
        spared = world.ec2().create(kind, world.tags(intent), **options)

    down(world, intent)
    world.run(10 * MINUTE)

    assert deletes(world) == []
    assert world.events("left_behind")[0]["resources"] == [spared.id]


@pytest.mark.parametrize("tag", [KEEP, {"leaksweep-intent": "main-" + "a" * 20}])
def test_group_holding_a_kept_or_foreign_instance_survives_whole(world, tag):
    intent = world.open()
    group = world.ec2().group(world.tags(intent), size=3, child_tags=world.tags(intent))
    world.ec2().tag(group.children[0], tag)

    down(world, intent)
    world.run(10 * MINUTE)

    assert deletes(world) == []
    assert world.intent(intent).state == "closed"
    assert sorted(world.events("kept")[0]["resources"])[1:] == ids(group.children)


def test_kept_instance_spares_each_of_its_parents(world):
    intent = world.open()
    ec2, tags = world.ec2(), world.tags(intent)
    (node,) = ec2.spot_request(tags, child_tags=tags).children
    fleet = ec2.fleet(tags, size=0)
    fleet.change(ec2.now(), children=(node,))
    ec2.tag(node, {"aws:ec2:fleet-id": fleet.id, **KEEP})
    ec2.stop(node)

    down(world, intent)
    world.run(10 * MINUTE)

    assert deletes(world) == []
    assert kinds(world) == ["ended", "kept", "closed"]


def test_instance_that_has_left_its_group_does_not_spare_it(world):
    intent = world.open(forever=True)
    ec2, tags = world.ec2(), world.tags(intent)
    group = ec2.group(tags, size=2, child_tags=tags)
    saved, other = group.children
    operate(world, "pause")
    down(world, intent)
    group.change(ec2.now(), children=(other,))
    saved.parent = None
    for key in ("aws:autoscaling:groupName", "leaksweep-intent"):
        ec2.untag(saved, key)

    operate(world, "resume")
    operate(world, "approve", intent)
    world.run(10 * MINUTE)

    assert ec2.alive() == [saved]


def test_group_is_not_deleted_while_one_of_its_instances_cannot_be_seen(world):
    intent = world.open()
    group = world.ec2().group(world.tags(intent), size=2)
    world.ec2().tag(group.children[0], KEEP)
    group.children[0].visible_at += 3 * MINUTE

    down(world, intent)
    world.run(10 * MINUTE)

    assert deletes(world) == []


@pytest.mark.parametrize("kind", RESPAWNERS)
def test_respawner_that_is_no_member_is_escalated_and_never_fought(world, kind):
    intent = world.open()
    parent = make(world, kind, {}, child_tags=world.tags(intent))

    down(world, intent)
    world.run(20 * MINUTE)

    assert deletes(world) == []
    assert f"{parent.id}, which is no member" in world.events("teardown_failed")[0]["reason"]


def test_instances_are_not_terminated_while_their_group_cannot_be_deleted(world):
    intent = world.open()
    world.ec2().group(world.tags(intent), child_tags=world.tags(intent))
    world.aws.fail("delete_auto_scaling_group", "AccessDenied", times=None)

    down(world, intent)
    world.run(MINUTE)

    assert world.aws.calls_to("terminate_instances") == []
    assert "AccessDenied" in world.events("teardown_failed")[0]["reason"]


def test_instance_of_an_instant_fleet_is_terminated_since_nothing_replaces_it(world):
    intent = world.open()
    fleet = world.ec2().fleet(type="instant", child_tags=world.tags(intent))
    down(world, intent)
    assert alive(world, fleet.children) == []


def test_untagged_instance_of_a_spot_request_is_named_in_an_escalation(world):
    intent = world.open()
    request = world.ec2().spot_request(world.tags(intent))

    down(world, intent)
    world.run(MINUTE)

    assert not request.alive
    assert world.events("teardown_failed")[0]["resources"] == ids(request.children)


def test_old_group_with_a_copied_tag_is_a_stray(world):
    group = world.ec2().group(size=2)
    world.clock.advance(HOUR)
    intent = world.open()
    world.ec2().tag(group, world.tags(intent))

    down(world, intent)
    world.run(10 * MINUTE)

    assert deletes(world) == []
    assert world.events("stray")[0]["resources"] == [f"asg/us-east-1/{group.id}"]


@pytest.mark.parametrize("member", [True, False])
def test_reported_untagged_instances_of_a_fleet_share_its_fate(world, member):
    intent = world.open(forever=True)
    fleet = world.ec2().fleet(world.tags(intent) if member else {}, size=2)
    world.up(intent, fleet.children)
    world.run(2 * MINUTE)
    assert world.events() == []

    down(world, intent)

    assert len(alive(world, fleet.children)) == (0 if member else 2)
    assert (world.intent(intent).gate == "open") == member


def test_untagged_instance_holds_the_gate_while_its_parent_cannot_be_seen(world):
    intent = world.open()
    fleet = world.ec2().fleet(world.tags(intent))
    fleet.visible_at += 3 * MINUTE

    world.fail(intent, fleet.children)
    world.drain()
    assert world.intent(intent).gate != "open"
    world.run(10 * MINUTE)

    assert alive(world, [fleet, *fleet.children]) == []


@pytest.mark.parametrize("how", ["tag removed", "older"])
def test_instance_announced_as_safe_is_not_taken_by_its_group(world, how):
    intent = world.open(ttl="10m")
    group = world.ec2().group(world.tags(intent), size=2, child_tags=world.tags(intent))
    saved = group.children[0]
    if how == "older":
        saved.attachments[0].attached_at -= HOUR
    world.up(intent)
    world.run(MINUTE)
    if how == "tag removed":
        world.ec2().untag(saved, "leaksweep-intent")

    world.run(30 * MINUTE)

    assert kinds(world)[:3].count("untagged" if how == "tag removed" else "stray") == 1
    assert deletes(world) == []


def test_one_broken_fleet_hides_no_other(world):
    broken, sound = world.open("broken", ttl="1m"), world.open("sound", ttl="1m")
    fleets = [world.ec2().fleet(world.tags(intent)) for intent in (broken, sound, broken)]
    world.aws.fail(
        "describe_fleet_instances", times=None, where=lambda c: c.params["FleetId"] != fleets[1].id
    )

    world.run(10 * MINUTE)

    assert alive(world, fleets) == fleets[::2]


def test_nodes_that_each_have_their_own_fleet_are_described_in_bulk(world):
    intent = world.open()
    for _ in range(100):
        world.ec2().fleet(type="instant", child_tags=world.tags(intent))

    down(world, intent)

    assert world.ec2().alive() == []
    assert len(world.aws.calls_to("describe_fleets")) <= 4


def test_group_that_drops_out_of_reads_for_minutes_still_holds_the_gate(world):
    intent = world.open()
    world.ec2().group(world.tags(intent), size=0)
    world.aws.fail("delete_auto_scaling_group", "AccessDenied", times=None)
    down(world, intent)
    world.faults.empty_reads = True

    world.run(4 * MINUTE)

    assert world.intent(intent).gate != "open"


def test_successor_may_reuse_the_name_of_a_deleted_group(world):
    world.faults.shutdown = 10
    first = world.open()
    world.ec2().group(world.tags(first), name="workers")
    down(world, first)
    world.run(5)
    world.clock.advance(10)
    successor = world.ec2().group(world.tags(world.open(forever=True)), name="workers")

    world.run(4 * MINUTE)

    assert successor.alive
    assert kinds(world, first) == ["ended", "torn_down"]


def test_one_empty_read_does_not_make_a_key_pair_unused(world):
    intent = world.open()
    key = world.ec2().create("key-pair", world.tags(intent))
    world.ec2().instance(uses=(key,))
    world.aws.on("describe_instances", lambda call: call.reply.update(Reservations=[]), after=True)

    down(world, intent)

    assert key.alive


def test_leftover_that_stays_deleting_for_an_hour_is_reported(world):
    def deleting(call):
        for each in call.reply["Volumes"]:
            each["State"] = "deleting"

    intent = world.open(delete=BOTH)
    volume = world.ec2().create("volume", world.tags(intent))
    world.aws.on("describe_volumes", deleting, after=True, times=None)

    down(world, intent)
    world.run(HOUR + 5 * MINUTE)

    assert [event["resources"] for event in world.events("left_behind")] == [[volume.id]]
