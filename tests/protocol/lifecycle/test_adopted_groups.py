"""`leaksweep adopt --with-group`, from the command line through the handlers to the teardown."""

import pytest

from leaksweep import Client, InvalidInput, Refused
from leaksweep.cli import terminal
from leaksweep.domain.lifecycle import adoption
from leaksweep.domain.sweep import plan as sweep_plan
from tests.fakes.world import OPERATOR
from tests.protocol.scenes import DAY, HOUR, KEEP, MINUTE, alive, named, paged
from tests.support.cli import ids, shell

TAG = "leaksweep-intent"
GROUP_TAG = "aws:autoscaling:groupName"
WITH_MANY = ("group", "fleet", "spot_fleet")


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    with shell(monkeypatch, capsys, tmp_path, regions="us-east-1,us-west-2") as running:
        yield running


def old(cli, kind="group", region="us-east-1", **options):
    """Make a group that is a week older than any intent."""
    options.setdefault("size", 1 if kind == "spot_request" else 3)
    options.setdefault("born", cli.world.clock.now() - 7 * DAY)
    return getattr(cli.world.ec2(region), kind)(**options)


def line(*nodes, name="old", flags="--with-group"):
    return f"adopt {name} --ttl 1h --instance {ids(nodes)} {flags}"


def adopt(cli, *nodes, **how):
    return cli(f"{line(*nodes, **how)} --json").json


def refusal(cli, command, code=3):
    """Return why the command is refused, once sure that it wrote nothing, as its dry run says."""
    before = len(cli.aws.calls_to(writes=True))
    error = cli(command, code).err
    assert cli(f"{command} --dry-run", code).err == error
    assert len(cli.aws.calls_to(writes=True)) == before
    return error


def tear_down(cli, name="old"):
    cli(f"down {name} --no-wait")
    cli.world.run(15 * MINUTE)


def replace_one(cli, group):
    cli.world.ec2().terminate(next(each for each in group.children if each.alive))
    cli.world.run(5 * MINUTE)
    return group.children[-1]


def attach(cli, group, instance):
    instance.parent = group
    group.change(cli.world.clock.now(), children=(*group.children, instance))
    cli.world.ec2().tag(instance, {GROUP_TAG: group.id})


def shown(view):
    return {each["id"].removeprefix("asg/us-east-1/") for each in view["takes"] + view["groups"]}


# What is taken


@pytest.mark.parametrize("kind", [*WITH_MANY, "spot_request"])
def test_old_group_lives_for_its_ttl_and_then_goes_with_just_what_the_plan_showed(cli, kind):
    group, bystander = old(cli, kind), old(cli, kind)
    everything = [group, *group.children]
    plan = cli(f"{line(group.children[0])} --dry-run --json").json
    printed = cli(f"{line(group.children[0])} --dry-run").out
    assert shown(plan) == {each.id for each in everything}
    assert [each.id for each in everything if each.id not in printed] == []
    assert not cli.aws.calls_to(writes=True)

    flags = "--with-group" + " --on-expiry terminate" * (kind == "spot_request")
    adopted = adopt(cli, group.children[0], flags=flags)
    assert {each.tags.get(TAG) for each in everything} == {adopted["id"]}
    cli.world.run(50 * MINUTE)
    assert alive(cli.world, everything) == everything
    cli.world.run(40 * MINUTE)

    assert cli.world.ec2().alive() == list(bystander.children)
    assert (group.alive, bystander.alive) == (False, True)
    assert cli.world.intent(adopted["id"]).state == "closed"
    troubles = {"stray", "untagged", "uncovered", "kept", "teardown_failed"}
    assert troubles.isdisjoint(event["kind"] for event in cli.world.events())


def test_without_the_flag_the_group_stays_and_the_plan_points_to_the_flag(cli):
    group = old(cli)
    assert "add --with-group" in cli(line(group.children[0], flags="")).out
    tear_down(cli)

    assert [TAG in each.tags for each in (group, *group.children)] == [False, True, False, False]
    assert (len(cli.world.ec2().alive()), paged(cli.world)) == (3, ["teardown_failed"])
    assert "--with-group" not in cli(line(cli.world.ec2().instance(), name="b", flags="")).out


def test_plan_marks_what_was_not_named_and_a_cloudformation_stack(cli):
    group = old(cli, name="web", tags={"aws:cloudformation:stack-name": "site\x1b[2J"})
    printed = cli(line(group.children[0]))

    assert ["not named" in printed.line(each.id) for each in group.children] == [False, True, True]
    assert "CloudFormation stack site\\x1b[2J" in printed.line("auto-scaling-group")
    assert "termination protection" in printed.out
    assert "is not adopted" not in printed.out
    assert "Tagged 3 instances and 1 group." in printed.out


def test_groups_of_two_regions_and_a_lone_instance_are_one_cluster(cli):
    east, west = old(cli, name="web"), old(cli, name="web", region="us-west-2")
    lone = cli.world.ec2().instance()
    adopt(cli, east.children[0], west.children[0], lone)
    tear_down(cli)

    assert cli.world.ec2().alive(None) == cli.world.ec2("us-west-2").alive(None) == []


@pytest.mark.parametrize("shown_by", ["the pool", "its group tag"])
def test_warm_pool_is_in_the_plan_and_goes_with_its_group(cli, shown_by):
    group = old(cli)
    warm = group.children[2]
    cli.world.ec2().stop(warm)
    group.warm = (warm,)
    if shown_by == "the pool":
        cli.world.ec2().untag(warm, GROUP_TAG)
    else:
        cli.aws.on("describe_warm_pool", lambda c: c.reply.clear(), after=True, times=None)

    assert warm.id in adopt(cli, group.children[0])["tagged"]
    tear_down(cli)
    assert cli.world.ec2().alive(None) == []


@pytest.mark.parametrize("kind", ["fleet", "spot_fleet"])
@pytest.mark.parametrize("shown_by", ["the fleet", "its fleet tag"])
def test_fleets_instance_is_in_the_plan_if_either_names_the_other(cli, kind, shown_by):
    fleet = old(cli, kind)
    if shown_by == "the fleet":
        cli.world.ec2().untag(fleet.children[2], next(iter(fleet.children[2].tags)))
    else:
        cli.aws.on(f"describe_{kind}_instances", lambda c: c.reply.clear(), after=True, times=None)

    assert fleet.children[2].id in adopt(cli, fleet.children[0])["tagged"]


@pytest.mark.parametrize("type", ["instant", "request"])
def test_fleet_that_replaces_nothing_is_taken_without_its_long_gone_instances(cli, type):
    fleet = old(cli, "fleet", type=type)
    first, second, gone = fleet.children
    cli.world.ec2().terminate(gone)
    cli.world.clock.advance(DAY)

    assert shown(adopt(cli, first)) == {fleet.id, first.id, second.id}
    tear_down(cli)
    assert (cli.world.ec2().alive(None), paged(cli.world)) == ([], [])


def test_fleet_through_which_a_group_launched_is_left_alone(cli):
    group, fleet = old(cli, size=1), old(cli, "fleet", type="instant")
    cli.world.ec2().tag(group.children[0], {"aws:ec2:fleet-id": fleet.id})

    assert shown(adopt(cli, group.children[0])) == {group.id, group.children[0].id}


def test_one_time_spot_request_is_not_taken(cli):
    request = old(cli, "spot_request", type="one-time")
    assert "No active group" in cli(line(*request.children)).out
    assert TAG not in request.tags
    tear_down(cli)
    assert cli.world.ec2().alive() == []


def test_spot_request_of_an_instance_that_was_not_named_is_taken_too(cli):
    fleet, request = old(cli, "spot_fleet", size=1), old(cli, "spot_request")
    cli.world.ec2().tag(request.children[0], {"aws:ec2spot:fleet-request-id": fleet.id})

    assert request.id in adopt(cli, fleet.children[0])["tagged"]
    tear_down(cli)
    assert cli.world.ec2().alive(None) == []


# What comes later


@pytest.mark.parametrize("kind", WITH_MANY)
def test_replacement_goes_with_its_group_and_is_tagged_where_aws_can(cli, kind):
    group = old(cli, kind)
    intent = adopt(cli, group.children[0])["id"]
    replacement = replace_one(cli, group)
    assert replacement.alive
    assert replacement.tags.get(TAG) == (intent if kind == "group" else None)

    tear_down(cli)
    assert (cli.world.ec2().alive(None), paged(cli.world)) == ([], [])
    assert replacement.id in named(cli.world, "torn_down")


@pytest.mark.parametrize("repeated", [False, True])
def test_spot_requests_replacement_is_escalated_unless_the_command_is_repeated(cli, repeated):
    request = old(cli, "spot_request")
    assert "repeat this command" in cli(line(*request.children)).out
    replacement = replace_one(cli, request)
    if repeated:
        assert adopt(cli, replacement)["tagged"] == [replacement.id]
    tear_down(cli)

    assert not request.alive
    assert replacement.alive == bool(paged(cli.world)) == (not repeated)


def test_old_instance_that_is_attached_later_spares_the_group(cli):
    group, outsider = old(cli), cli.world.ec2().instance(born=cli.world.clock.now() - DAY)
    adopt(cli, group.children[0])
    attach(cli, group, outsider)
    tear_down(cli)

    assert len(cli.world.ec2().alive()) == 4
    assert outsider.id in named(cli.world, "kept")


def test_group_whose_tag_is_removed_is_reported_and_keeps_its_instances(cli):
    group = old(cli, name="web")
    adopt(cli, group.children[0])
    cli.world.run(2 * MINUTE)
    cli.world.ec2().untag(group, TAG)
    tear_down(cli)

    assert (group.alive, len(alive(cli.world, group.children[:3]))) == (True, 3)
    assert named(cli.world, "untagged") == {"asg/us-east-1/web"}


def test_later_group_of_the_same_name_does_not_pass_for_the_adopted_one(cli):
    group = old(cli, name="web")
    cli.aws.fail("create_or_update_tags", "AccessDenied")
    cli(line(group.children[0]), 1)
    cli.world.ec2().remove_group(group)
    cli.world.clock.advance(2 * MINUTE)
    namesake = old(cli, name="web", born=cli.world.clock.now())
    tear_down(cli)

    assert (namesake.alive, paged(cli.world)) == (True, [])
    assert cli("status old --json").json["state"] == "closed"


# Refusals


@pytest.mark.parametrize(
    ("options", "manager"),
    [
        ({"tags": {"eks:nodegroup-name": "gpu"}}, "EKS managed node group"),
        ({"managed_by": "ecs.amazonaws.com"}, "ecs.amazonaws.com"),
        ({"tags": {"AmazonECSManaged": ""}}, "ECS"),
        ({"tags": {"elasticbeanstalk:environment-id": "e-1"}}, "Elastic Beanstalk"),
        ({"child_tags": {"AWSBatchServiceTag": "batch"}}, "AWS Batch"),
        ({"kind": "fleet", "child_tags": {"aws:elasticmapreduce:job-flow-id": "j-1"}}, "EMR"),
        ({"kind": "fleet", "type": "instant", "child_tags": {"karpenter.sh/nodepool": "a"}}, "Kar"),
    ],
)
def test_group_that_a_service_manages_is_refused(cli, options, manager):
    assert manager in refusal(cli, line(old(cli, **options).children[0]))


@pytest.mark.parametrize("on", ["group", "named", "other", "volume"])
def test_group_that_a_keep_tag_would_spare_is_refused(cli, on):
    group = old(cli)
    first, other, _ = group.children
    kept = {"group": group, "named": first, "other": other, "volume": other.attachments[1]}[on]
    cli.world.ec2().tag(kept, KEEP)

    assert f"{kept.id} bears the tag leaksweep-keep" in refusal(cli, line(first))


@pytest.mark.parametrize("whose", ["group", "other instance"])
def test_group_with_any_part_of_another_intent_is_refused(cli, whose):
    group = old(cli)
    part = group if whose == "group" else group.children[1]
    cli.world.ec2().tag(part, cli.world.tags(cli.launch("web", count=1)[0]))
    assert "already in the live intent web" in refusal(cli, line(group.children[0]))

    cli.world.ec2().tag(part, {TAG: "prod-" + "a" * 20})
    assert "another deployment" in refusal(cli, line(group.children[0]))


def test_group_that_another_intent_adopted_and_has_not_tagged_yet_is_refused(cli):
    group = old(cli, name="web, 100% spot", size=1)
    first = Client().adopt("first", [group.children[0].id], forever=True, with_group=True)
    replacement = replace_one(cli, group)

    error = refusal(cli, line(replacement))
    assert f"web, 100% spot already in the live intent {first['id']}" in error


def test_second_group_that_no_named_instance_is_in_is_refused(cli):
    fleet, group = old(cli, "fleet", type="instant"), old(cli, name="web")
    attach(cli, group, fleet.children[1])

    assert "also belong to asg/us-east-1/web" in refusal(cli, line(fleet.children[0]))
    assert group.id in shown(adopt(cli, fleet.children[0], group.children[0]))


@pytest.mark.parametrize("kind", WITH_MANY)
@pytest.mark.parametrize("flag", ["--on-expiry stop", "--idle 1h"])
def test_group_is_refused_for_a_cluster_that_is_to_be_stopped(cli, kind, flag):
    node = old(cli, kind).children[0]
    assert "cannot be stopped" in refusal(cli, f"{line(node)} {flag}", 2)


def test_group_is_not_added_to_an_intent_that_is_to_be_stopped(cli):
    node = old(cli).children[0]
    adopt(cli, node, cli.world.ec2().instance(), flags="")
    assert "cannot be stopped" in refusal(cli, line(node), 2)


def test_group_is_not_added_to_an_intent_that_is_watched_for_idleness(cli):
    node = cli.world.ec2().instance()
    adopt(cli, node, flags="--on-expiry terminate --idle 1h")
    attach(cli, old(cli), node)
    assert "cannot be stopped" in refusal(cli, line(node), 2)


@pytest.mark.parametrize("flags", ["--on-expiry stop", "--idle 2h"])
@pytest.mark.parametrize("kind", WITH_MANY)
def test_no_command_accepts_a_stop_for_the_nodes_of_a_group(cli, kind, flags):
    node = old(cli, kind).children[0]
    assert "cannot be stopped" in refusal(cli, line(node, flags=flags), 2)
    adopt(cli, node)
    assert "cannot be stopped" in cli(f"lifetime old {flags} --as-operator", 2).err
    cli.aws.fail(None, service="ec2", times=None)  # The record alone shows the group, too.
    assert "cannot be stopped" in cli(f"lifetime old {flags} --as-operator", 2).err


def test_persistent_spot_instance_is_parked_and_later_goes_with_its_request(cli):
    request = old(cli, "spot_request")
    adopt(cli, *request.children, flags="--with-group --on-expiry stop --keep-stopped 1h")
    cli.world.run(80 * MINUTE)
    assert (request.alive, [each.state for each in request.children]) == (True, ["stopped"])

    cli.world.run(HOUR + 10 * MINUTE)
    left = [(each.kind, each.state) for each in cli.world.ec2().alive(None)]
    assert (left, paged(cli.world)) == ([("snapshot", "completed")], [])


@pytest.mark.parametrize(
    ("kind", "operation"),
    [
        ("group", "describe_auto_scaling_groups"),
        ("group", "describe_warm_pool"),
        ("group", "describe_tags"),
        ("fleet", "describe_fleet_instances"),
        ("spot_fleet", "describe_spot_fleet_instances"),
        ("spot_request", "describe_spot_instance_requests"),
    ],
)
def test_no_plan_is_made_from_a_failed_read(cli, kind, operation):
    group = old(cli, kind, warm=())
    cli.aws.fail(operation, "AccessDenied", times=None)
    assert "could not be read" in cli(line(group.children[0]), 1).err
    assert not cli.aws.calls_to(writes=True)


@pytest.mark.parametrize("hidden", ["group", "instance"])
def test_no_plan_is_made_while_aws_hides_a_part_of_it(cli, hidden):
    group = old(cli)
    part = group if hidden == "group" else group.children[1]
    part.visible_at = cli.world.clock.now() + HOUR
    error = cli(line(group.children[0]), 1).err
    assert "does not show" in error
    assert part.id in error
    assert not cli.aws.calls_to(writes=True)


def test_group_that_is_too_large_is_refused(cli, monkeypatch):
    monkeypatch.setattr(adoption, "MAX_NODES", 3)
    assert "more than 3 resources" in refusal(cli, line(old(cli).children[0]), 2)


def test_instance_that_joins_while_the_plan_is_on_the_screen_is_not_taken(cli, monkeypatch):
    group, outsider = old(cli), cli.world.ec2().instance()
    monkeypatch.setattr(terminal, "will_ask", lambda _: True)
    monkeypatch.setattr(terminal, "confirm", lambda *_: attach(cli, group, outsider))

    assert f"the plan did not show {outsider.id}" in cli(line(group.children[0]), 3).err
    assert not cli.aws.calls_to(writes=True)


def test_python_client_records_the_group_and_can_be_held_to_a_plan(cli):
    group, client = old(cli, name="web"), Client()
    request = {"name": "old", "instances": [group.children[0].id], "ttl": "1h"}
    with pytest.raises(Refused, match="asg/us-east-1/web") as refused:
        client.adopt(**request, with_group=True, plan=client.adopt(**request, dry_run=True))
    assert refused.value.code == "plan_changed"

    (taken,) = client.adopt(**request, with_group=True)["groups"]
    assert (taken["name"], taken["instances"]) == ("web", [each.id for each in group.children])
    assert {call.service for call in cli.aws.calls_to(writes=True)} == {"dynamodb"}


def test_planned_ids_without_the_field_with_group_are_bad_input(cli):
    body = {"name": "old", "token": "t", "ttl": "1h", "planned": []}
    with pytest.raises(InvalidInput, match="planned needs with_group"):
        Client()._operate("POST", "/adopt", {**body, "instances": [old(cli).children[0].id]})


# Interruptions and repeats


def interrupt(_):
    raise KeyboardInterrupt


@pytest.mark.parametrize("at", ["create_tags", "create_or_update_tags"])
def test_repeat_finishes_an_interrupted_adoption_with_what_was_launched_since(cli, at):
    group = old(cli)
    command = f"{line(group.children[2])} --json"
    cli.aws.on(at, interrupt)
    assert "run this again" in cli(command, 130).err
    replace_one(cli, group)

    again = cli(command).json
    assert again["repeated"]
    assert {each.tags.get(TAG) for each in (group, *group.children[1:])} == {again["id"]}
    writes = len(cli.aws.calls_to(writes=True))
    assert cli(command).json["tagged"] == []
    assert len(cli.aws.calls_to(writes=True)) == writes
    tear_down(cli)
    assert (cli.world.ec2().alive(None), paged(cli.world)) == ([], [])


def test_group_is_not_tagged_by_a_caller_who_cannot_tag_its_instances(cli):
    group = old(cli, name="web")
    cli.aws.fail("create_tags", "UnauthorizedOperation")
    assert "asg/us-east-1/web could not be tagged" in cli(line(group.children[0]), 1).err
    tear_down(cli)

    assert (group.alive, len(alive(cli.world, group.children[:3]))) == (True, 3)


def test_group_that_could_not_be_tagged_is_warned_of_until_a_repeat_mends_it(cli, monkeypatch):
    monkeypatch.setattr(sweep_plan, "_AUDITED", 0)  # As if many intents shared the routine reads.
    group = old(cli, name="web")
    cli.aws.fail("create_or_update_tags", "AccessDenied")
    assert "AccessDenied" in cli(line(group.children[0]), 1).err
    cli.world.run(10 * MINUTE)
    assert named(cli.world, "untagged") == {"asg/us-east-1/web"}

    intent = adopt(cli, group.children[0])["id"]
    cli.world.run(2 * MINUTE)
    assert cli.world.intent(intent).incidents == {}


def test_repeat_with_the_flag_adds_the_group_to_an_earlier_adoption(cli):
    group = old(cli)
    first = adopt(cli, group.children[0], flags="")
    cli.world.run(10 * MINUTE)
    assert named(cli.world, "uncovered") == {each.id for each in group.children[1:]}
    before = cli.aws.table.items()
    cli(f"{line(group.children[0])} --dry-run")
    assert cli.aws.table.items() == before

    again = adopt(cli, group.children[1])
    assert (again["id"], again["expires_at"]) == (first["id"], first["expires_at"])
    assert "is not adopted" not in cli(line(group.children[0], flags="--dry-run")).out
    tear_down(cli)
    assert (cli.world.ec2().alive(None), paged(cli.world)) == ([], [])


def test_group_is_not_added_to_an_expired_intent_until_that_is_extended(cli):
    group = old(cli)
    adopt(cli, group.children[0], flags="")
    cli.world.run(HOUR + MINUTE)
    assert "has expired" in refusal(cli, line(group.children[0]))

    cli("extend old 1h")
    assert group.id in shown(adopt(cli, group.children[0]))


def test_another_group_is_not_added_to_a_cluster_that_only_has_its_name(cli):
    adopt(cli, old(cli).children[0])
    assert "already has the name" in refusal(cli, line(old(cli).children[0]))


def test_group_is_not_added_to_an_intent_that_ends_meanwhile(cli):
    group = old(cli)
    intent = adopt(cli, group.children[0], flags="")["id"]
    claims = {"where": lambda call: "claims#" in str(call.params)}
    cli.aws.on("query", lambda _: cli.world.down(intent, by=OPERATOR), skip=1, **claims)

    assert "too late" in cli(line(group.children[0]), 3).err
    assert TAG not in group.tags


@pytest.mark.parametrize("how", ["its tag was removed", "it was attached later"])
def test_repeat_takes_a_spared_instance_only_if_it_is_named(cli, how):
    group = old(cli)
    adopt(cli, group.children[0])
    cli.world.run(2 * MINUTE)
    if how == "its tag was removed":
        cli.world.ec2().untag(group.children[-1], TAG)
    else:
        attach(cli, group, cli.world.ec2().instance(born=cli.world.clock.now() - DAY))
        cli("status old --refresh")
    spared = group.children[-1]

    assert f"{spared.id} is spared" in refusal(cli, line(group.children[0]))
    cli("status old --refresh")
    adopt(cli, spared)
    tear_down(cli)
    assert cli.world.ec2().alive(None) == []
