"""A leftover stays while anything that survives runs with it, or would launch with it."""

import pytest

from tests.protocol.scenes import HOUR, MINUTE, alive, deletes, down, kinds

IN_TEMPLATES = (
    "security-group",
    "key-pair",
    "placement-group",
    "network-interface",
    "capacity-reservation",
)


def leftover(world, kind, name="train", **options):
    intent = world.open(name)
    return intent, world.ec2().create(kind, world.tags(intent), **options)


def template(world, *uses, **options):
    return world.ec2().create("launch-template", uses=uses, **options)


def assert_stays_for(world, intent, part, user):
    down(world, intent)
    assert world.intent(intent).gate == "open"
    world.run(20 * MINUTE)

    assert deletes(world) == []
    assert kinds(world) == ["ended", "left_behind", "closed"]
    (report,) = world.events("left_behind")
    assert report["resources"] == [part.id]
    assert f"in use by {user}" in report["reason"]


@pytest.mark.parametrize("kind", IN_TEMPLATES)
@pytest.mark.parametrize("respawner", ["group", "fleet", "spot_fleet"])
def test_what_the_template_of_an_empty_respawner_names_stays(world, respawner, kind):
    intent, part = leftover(world, kind)
    wanted = getattr(world.ec2(), respawner)(size=0, uses=(template(world, part),))

    assert_stays_for(world, intent, part, wanted.id)


@pytest.mark.parametrize("others", [0, 30])
@pytest.mark.parametrize(
    ("version", "used"), [(None, 1), ("$Default", 1), ("$Latest", 3), ("1", 0), ("3", 2), ("4", 3)]
)
def test_only_the_version_that_a_group_launches_from_counts(world, version, used, others):
    intent, ec2 = world.open(), world.ec2()
    keys = [ec2.create("key-pair", world.tags(intent)) for _ in range(4)]
    later = tuple((key,) for key in keys[1:])
    versions = template(world, keys[0], later_versions=later, default_version=2)
    ec2.group(size=0, uses=(versions,), version=version)
    for _ in range(others):
        ec2.group(size=0, uses=(template(world),))

    down(world, intent)

    assert alive(world, keys) == [keys[used]]


@pytest.mark.parametrize("kind", ["security-group", "key-pair"])
@pytest.mark.parametrize("way", ["override", "configuration", "spot fleet", "open", "persistent"])
def test_every_way_of_saying_what_to_launch_counts(world, way, kind):
    intent, part = leftover(world, kind)
    ec2 = world.ec2()
    wanted = {
        "override": lambda: ec2.group(size=0, overrides=(template(world), template(world, part))),
        "configuration": lambda: ec2.group(size=0, configuration=(part,)),
        "spot fleet": lambda: ec2.spot_fleet(size=0, uses=(part,)),
        "open": lambda: ec2.spot_request(size=0, type="one-time", uses=(part,)),
        "persistent": lambda: ec2.spot_request(size=0, state="disabled", uses=(part,)),
    }[way]()

    assert_stays_for(world, intent, part, wanted.id)


@pytest.mark.parametrize("kind", ["placement-group", "capacity-reservation"])
def test_what_an_empty_group_names_itself_stays(world, kind):
    intent, part = leftover(world, kind)

    assert_stays_for(world, intent, part, world.ec2().group(size=0, uses=(part,)).id)


@pytest.mark.parametrize("state", ["running", "stopped"])
def test_reservation_of_a_surviving_instance_stays_and_pages_nobody(world, state):
    intent, part = leftover(world, "capacity-reservation")

    assert_stays_for(world, intent, part, world.ec2().instance(uses=(part,), state=state).id)


def test_reservation_that_another_account_runs_in_stays(world):
    intent, part = leftover(world, "capacity-reservation", borrowed=2)

    assert_stays_for(world, intent, part, "2 instances")


def test_security_group_of_another_services_interface_stays(world):
    intent, part = leftover(world, "security-group")
    world.ec2().hides_managed = True
    interface = world.ec2().create("network-interface", uses=(part,), managed_by="rds")

    assert_stays_for(world, intent, part, interface.id)


@pytest.mark.parametrize("respawner", ["group", "fleet", "spot_fleet"])
def test_respawner_that_is_being_deleted_is_no_user(world, respawner):
    world.faults.shutdown = HOUR / 2
    intent, ec2 = world.open(), world.ec2()
    parts = [ec2.create(kind, world.tags(intent)) for kind in IN_TEMPLATES]
    own = ec2.create("launch-template", world.tags(intent), uses=tuple(parts))
    getattr(ec2, respawner)(world.tags(intent), size=0, uses=(own,))

    down(world, intent)

    assert alive(world, [own, *parts]) == []


def test_group_whose_template_has_gone_uses_nothing(world):
    intent, key = leftover(world, "key-pair")
    gone = template(world, key)
    world.ec2().group(size=0, uses=(gone,))
    world.ec2().remove(gone)

    down(world, intent)

    assert not key.alive


def test_template_that_cannot_be_read_may_name_it(world):
    intent, key = leftover(world, "key-pair")
    own = world.ec2().create("launch-template", world.tags(intent))
    nodes = world.instances(intent)
    world.ec2().group(size=0, uses=(template(world),))
    world.aws.fail("describe_launch_template_versions", "UnauthorizedOperation", times=None)

    down(world, intent)
    world.run(20 * MINUTE)

    assert alive(world, [key, own, *nodes]) == [key]
    reason = world.events("left_behind")[0]["reason"]
    assert "ec2:DescribeLaunchTemplateVersions" in reason and "Unauthorized" in reason
    assert world.intent(intent).state == "closed"


def test_older_role_is_enough_where_nothing_launches_from_a_template(world):
    for call in ("describe_launch_template_versions", "describe_launch_configurations"):
        world.aws.fail(call, "AccessDenied", times=None)
    intent = world.open()
    parts = [world.ec2().create(kind, world.tags(intent)) for kind in IN_TEMPLATES]

    down(world, intent)

    assert alive(world, parts) == []


@pytest.mark.parametrize(
    "call", ["describe_auto_scaling_groups", "describe_launch_template_versions"]
)
def test_one_empty_read_of_the_groups_or_templates_proves_nothing(world, call):
    intent, key = leftover(world, "key-pair")
    world.ec2().group(size=0, uses=(template(world, key),))
    world.aws.on(call, lambda call: call.reply.clear(), after=True)

    down(world, intent)

    assert key.alive


def test_many_leftovers_and_many_templates_take_few_reads(world):
    intent, ec2 = world.open(), world.ec2()
    keys = [ec2.create("key-pair", world.tags(intent)) for _ in range(40)]
    for _ in range(50):
        ec2.group(size=0, uses=(template(world),))

    down(world, intent)

    assert alive(world, keys) == []
    assert len(world.aws.calls_to("describe_auto_scaling_groups")) == 2
    assert len(world.aws.calls_to("describe_launch_template_versions")) <= 4


def test_group_that_appears_during_a_slow_teardown_is_noticed(world):
    intent, ec2 = world.open(), world.ec2()
    first, second = (ec2.create("key-pair", world.tags(intent)) for _ in range(2))

    def meanwhile(_):
        ec2.group(size=0, configuration=(second,))
        world.clock.advance(20)

    world.aws.on("delete_key_pair", meanwhile)
    down(world, intent)

    assert alive(world, [first, second]) == [second]
