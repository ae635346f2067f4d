"""With `Regions=all`, a region that an SCP denies counts only if a member may be there."""

import pytest

from leaksweep.service.doctor import checks
from leaksweep.service.lifecycle import adopt, launch
from leaksweep.service.status import queries
from tests.fakes import aws_error
from tests.fakes.services.make import sagemaker
from tests.fakes.world import LAUNCHER, World, caller
from tests.protocol.scenes import DAY, HOUR, MINUTE, down, kinds, paged
from tests.support.cli import shell

HOME, ALLOWED, DENIED = "us-east-1", "us-west-2", "eu-west-1"
MEMBER = "222222222222"
SCP = "with an explicit deny in a service control policy"


@pytest.fixture
def world():
    world = World(regions="all", kinds="all", enrol="tag")
    world.ec2(DENIED).denied = True
    return world


def refuse(world, code, message, operation=None, **selection):
    def action(_):
        raise aws_error(code, message)

    return world.aws.on(operation, action, times=None, **{"region": DENIED, **selection})


def unreadable(world):
    report = world.sweep_on_request()
    assert report["complete"] == (not report["unreadable"])
    return [each["region"] for each in report["unreadable"]]


def account_checks(world):
    return [each for each in checks.checks(world.services) if each.check.startswith("account")]


def stays_unknown(world, intent):
    down(world, intent)
    world.run(2 * HOUR)
    shown = world.intent(intent)
    return (shown.state, shown.gate, shown.ended.name_free) == ("teardown_failed", "shut", False)


def test_denied_region_holds_up_no_gate_closing_or_name(world):
    intent = world.open()
    nodes = world.instances(intent, region=ALLOWED)
    world.up(intent, nodes)

    down(world, intent)
    assert (world.intent(intent).gate, nodes[0].alive) == ("open", False)
    assert world.open(ttl="1d") != intent
    world.run(10 * MINUTE)

    assert (world.intent(intent).state, paged(world)) == ("closed", [])


def test_closing_says_that_it_did_not_look_there_and_troubles_nobody(world):
    intent = world.open()
    down(world, intent)
    world.run(10 * MINUTE)

    (closed,) = world.events("closed")
    looked, _, denied = closed["reason"].partition("could not look in")
    assert (DENIED in looked, ALLOWED in looked, DENIED in denied) == (False, True, True)
    assert list(world.intent(intent).ended.unread) == [DENIED]
    assert world.alerts("closed") == []


@pytest.mark.parametrize(
    "lifetime", [{"ttl": "20m", "on_expiry": "stop"}, {"forever": True, "idle": "20m"}]
)
def test_denied_region_holds_up_no_stop(world, lifetime):
    intent = world.open(**lifetime)
    (node,) = world.instances(intent)
    world.up(intent, [node])

    world.run(HOUR)

    assert world.intent(intent).stop.confirmed_at
    assert "stopped" in kinds(world)
    assert {"stop_failed", "idle_unknown"}.isdisjoint(kinds(world))


def test_denied_region_holds_up_no_adoption_or_refresh(world):
    node = world.ec2(ALLOWED).instance()
    request = launch.Request("old", world.new_token(), ttl="1d")

    record, _ = adopt.adopt(world.services, LAUNCHER, request, [node.id])

    assert record.intent.regions == [ALLOWED]
    assert queries.refresh(world.services, LAUNCHER, world.open())[1] == {}


def test_denied_region_is_named_once_and_fails_no_sweep_or_doctor(world):
    intent = world.open(forever=True)
    world.up(intent, world.instances(intent))
    for _ in range(3):
        world.run(10 * MINUTE)
        world.clock.advance(DAY)

    assert unreadable(world) == []
    assert [each["region"] for each in world.sweep()["denied"]] == [DENIED]
    (named,) = (each for each in world.events() if not each["intent"])
    assert (named["kind"], named["regions"]) == ("region_denied", [DENIED])
    (check,) = account_checks(world)
    read, _, rest = check.detail.partition("Not looked at")
    assert (check.ok, DENIED in read, DENIED in rest) == (True, False, True)


def test_denial_is_recognised_after_a_long_name_of_the_role():
    world = World(regions="all")
    role = f"arn:aws:sts::123456789012:assumed-role/{'r' * 64}/{'s' * 64}"
    message = f"You are not authorized to perform this operation. User: {role} is not authorized"
    refuse(world, "UnauthorizedOperation", f"{message} to perform: ec2:DescribeTags {SCP}")

    assert unreadable(world) == []


def test_instance_that_ec2_lists_late_raises_no_alert_about_a_denied_region(world):
    world.faults.lag = 90
    intent = world.open(ttl="1d")
    world.up(intent, world.instances(intent))

    world.run(10 * MINUTE)

    assert "region_unreadable" not in kinds(world)


def test_region_that_is_allowed_later_is_swept_and_no_longer_called_denied(world):
    intent = world.open()
    world.run(MINUTE)
    world.ec2(DENIED).denied = False
    (node,) = world.instances(intent, region=DENIED)

    world.run(15 * MINUTE)

    assert not node.alive
    assert "SCP" not in account_checks(world)[0].detail


def test_passing_fault_in_a_denied_region_is_resolved_and_it_is_not_named_again(world):
    world.run(MINUTE)
    mend = refuse(world, "InternalError", "")
    world.run(MINUTE)
    mend()
    world.run(HOUR)

    assert kinds(world) == ["region_denied", "region_unreadable", "resolved"]


def test_denied_region_keeps_no_incident_about_a_service_open(world):
    mend = refuse(world, "InternalError", "", region=HOME, service="eks")
    world.sweep_on_request()
    mend()
    world.sweep_on_request()

    assert [each["resolves"] for each in world.events("resolved")] == ["region_unreadable"]


def test_every_region_is_watched_by_default_and_an_empty_value_means_the_stacks_own():
    world = World(regions="")
    assert world.intent(world.open("own")).regions == [HOME]

    del world.env["LEAKSWEEP_REGIONS"]
    world.deploy()
    assert set(world.intent(world.open()).regions) == {HOME, ALLOWED, DENIED}


def test_opening_takes_the_regions_from_a_recent_sweep_and_asks_ec2_nothing(world):
    world.sweep()
    world.deploy()
    world.aws.calls.clear()

    assert set(world.intent(world.open()).regions) == {HOME, ALLOWED, DENIED}
    assert world.aws.calls_to(service="ec2") == []


def test_opening_does_not_take_the_regions_of_an_earlier_setting():
    world = World(regions=HOME)
    world.sweep()
    world.deploy(regions="all")

    assert set(world.intent(world.open()).regions) == {HOME, ALLOWED, DENIED}


# What is still unknown


def test_denied_region_that_held_a_member_is_unknown():
    world = World(regions="all")
    intent, other = world.open(ttl="1d"), world.open("other", ttl="1d")
    world.instances(intent, region=DENIED)
    world.run(MINUTE)
    world.ec2(DENIED).denied = True
    down(world, other)

    assert stays_unknown(world, intent)
    assert unreadable(world) == [DENIED]
    assert world.intent(other).state == "closed"


def test_denied_region_whose_member_has_gone_is_unknown_since_more_may_have_followed():
    world = World(regions="all")
    intent = world.open(ttl="1d")
    (node,) = world.instances(intent, region=DENIED)
    world.up(intent)
    world.run(MINUTE)
    world.ec2(DENIED).terminate(node)
    world.run(5 * MINUTE)
    world.ec2(DENIED).denied = True

    assert stays_unknown(world, intent)


@pytest.mark.parametrize("relaunch", [False, True])
def test_denied_region_that_the_launcher_named_is_unknown(world, relaunch):
    if relaunch:
        world.up(world.open())
    intent = world.open(regions=[HOME, ALLOWED, DENIED], reuse=relaunch)

    assert stays_unknown(world, intent)
    assert unreadable(world) == [DENIED]


def test_every_sweep_counts_a_denied_region_that_a_quiet_intent_names(world):
    for number in range(20):
        world.open(f"quiet-{number}", regions=[HOME if number else DENIED], ttl="1d")

    for _ in range(2):
        assert not world.sweep()["complete"]
        world.clock.advance(MINUTE)


def test_reported_instance_that_no_region_shows_may_be_in_a_denied_one(world):
    intent = world.open()
    world.up(intent, world.instances(intent, region=DENIED))

    assert stays_unknown(world, intent)


def test_member_that_another_service_lists_in_a_denied_region_makes_it_count():
    world = World(regions="all", kinds="all")
    world.ec2(DENIED).denied_services = {"ec2"}
    intent = world.open()
    sagemaker(world.ec2(DENIED), "endpoint", world.tags(intent))

    assert queries.refresh(world.services, LAUNCHER, intent)[1].keys() == {DENIED}


def test_denied_region_that_showed_our_tag_stays_unreadable():
    world = World(regions="all")
    world.instances(f"main-{'a' * 20}", region=DENIED)
    world.run(MINUTE)
    world.ec2(DENIED).denied = True

    assert unreadable(world) == unreadable(world) == [DENIED]


@pytest.mark.parametrize(
    ("service", "code", "message"),
    [
        ("ec2", "UnauthorizedOperation", "with an explicit deny in a permissions boundary"),
        ("ec2", "AuthFailure", "AWS was not able to validate the provided access credentials"),
        ("autoscaling", "AccessDenied", SCP),
    ],
)
def test_region_that_fails_for_another_reason_is_unknown(service, code, message):
    world = World(regions="all")
    refuse(world, code, message, service=service)

    assert stays_unknown(world, world.open())
    assert unreadable(world) == [DENIED]


def test_denied_region_that_the_stack_lists_by_name_is_unknown(world):
    world.deploy(regions=f"{HOME},{DENIED}")

    assert unreadable(world) == [DENIED]
    assert stays_unknown(world, world.open())


def test_denial_in_the_stacks_own_region_is_unknown(world):
    refuse(world, "UnauthorizedOperation", SCP, region=HOME, operation="describe_tags")

    assert unreadable(world) == [HOME]
    assert stays_unknown(world, world.open())


def test_policy_that_denies_every_region_leaves_the_account_unknown():
    world = World(regions="all", accounts=MEMBER)
    intent = world.open(by=caller(MEMBER))
    for region in (HOME, ALLOWED, DENIED):
        world.ec2(region, MEMBER).denied = True

    world.run(HOUR)

    assert world.intent(intent).gate == "shut"
    assert len(unreadable(world)) == 3


def test_doctor_says_what_to_do_if_the_regions_cannot_be_listed(world):
    refuse(world, "UnauthorizedOperation", SCP, region=HOME, operation="describe_regions")

    assert unreadable(world) == ["all"]
    (check,) = account_checks(world)
    assert (check.ok, "ec2:DescribeRegions" in check.fix) == (False, True)


# The command line


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    with shell(monkeypatch, capsys, tmp_path, regions="all") as running:
        running.world.ec2(DENIED).denied = True
        yield running


def test_sweep_succeeds_and_prints_the_denied_region(cli):
    assert DENIED in cli("sweep").out.partition("Not looked at")[2]


def test_cluster_is_adopted_by_name_unless_the_denied_region_was_given(cli):
    node = cli.world.ec2().instance({"ray-cluster-name": "tune"})

    cli(f"adopt tune --forever --region {HOME},{DENIED}", 4)
    cli("adopt tune --forever")

    assert "leaksweep-intent" in node.tags
