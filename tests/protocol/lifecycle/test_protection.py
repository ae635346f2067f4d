"""An adoption or a relaunch never leaves a machine less protected than it was."""

import pytest

from leaksweep.domain.basics.errors import BadInput, Refused
from leaksweep.service.lifecycle import adopt, launch
from leaksweep.service.status import queries
from tests.fakes.world import LAUNCHER, OPERATOR, World
from tests.protocol.machines import NOTICE, TTL, ask, call, enrolled, opened, states
from tests.protocol.machines import launch as launched
from tests.protocol.scenes import DAY, HOUR, MINUTE, ids, kinds
from tests.support.cli import shell


@pytest.fixture
def world():
    return World(enrol="tag")


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    with shell(monkeypatch, capsys, tmp_path, enrol="tag") as running:
        yield running


def adopted(world, nodes, name="box", tag=True, **request):
    request = launch.Request(name, world.new_token(), **{"ttl": "20m", **request})
    intent = adopt.adopt(world.services, OPERATOR, request, ids(nodes))[0].intent.id
    for node in nodes if tag else ():
        world.ec2().tag(node, world.tags(intent))
    return intent


def relaunched(world, **request):
    token = world.new_token()
    answer = call(world, "intents", {"name": "train", "token": token, "reuse": True, **request})
    ask(world, answer["id"], "up", token=token)
    return answer


# Adoption


@pytest.mark.parametrize("verb", ["hold", "extend"])
@pytest.mark.parametrize("how", ["plainly", "under its id", "once released", "with another"])
def test_adoption_carries_over_a_hold_or_an_extension(world, verb, how):
    enrolment, node = enrolled(world)
    ask(world, enrolment, verb, duration="2h")
    nodes = [node]
    if how == "once released":
        world.ec2().untag(node, TTL)
        world.run(2 * MINUTE)
    if how == "with another":
        other, second = enrolled(world)
        ask(world, other, verb, duration="30m")
        nodes.append(second)

    adopted(world, nodes, node.id if how == "under its id" else "box", on_expiry="terminate")

    world.run(110 * MINUTE)
    assert states(world, nodes) == {"running"}
    world.run(40 * MINUTE)
    assert states(world, nodes) == {"terminated"}


@pytest.mark.parametrize("was_enrolled", [True, False])
def test_hold_follows_an_adopted_machine_that_loses_its_tag_and_is_enrolled(world, was_enrolled):
    node = enrolled(world)[1] if was_enrolled else world.ec2().instance()
    box = adopted(world, [node])
    world.ec2().tag(node, {TTL: "10m"})
    world.run(3 * MINUTE)
    launch.hold(world.services, OPERATOR, box, "14d")
    world.ec2().untag(node, "leaksweep-intent")
    world.run(HOUR)
    assert len(world.events("enrolled")) == 1 + was_enrolled
    assert node.state == "running"


@pytest.mark.parametrize("held", ["as a member", "once enrolled"])
def test_hold_follows_a_machine_that_loses_its_tag_and_is_adopted(world, held):
    intent, (node,) = launched(world, ttl="1d")
    world.run(2 * MINUTE)
    world.ec2().untag(node, "leaksweep-intent")
    if held == "once enrolled":
        world.ec2().tag(node, {TTL: "10m"})
        world.run(2 * MINUTE)
        intent = world.events("enrolled")[0]["intent"]
    ask(world, intent, "hold", duration="14d")
    adopted(world, [node], on_expiry="terminate")
    world.run(HOUR)
    assert node.state == "running"


def test_read_that_lacks_an_adoptions_tag_lets_no_other_adoption_take_the_machine(world):
    (enrolment, other), node = enrolled(world), world.ec2().instance()
    box = adopted(world, [node], ttl=None, forever=True)
    world.run(2 * MINUTE)
    world.ec2().untag(node, "leaksweep-intent")  # A stale read shows the same.

    with pytest.raises(Refused, match="already in the live intent box") as refusal:
        adopted(world, [other, node], "second")

    assert refusal.value.intent_id == box
    assert world.intent(enrolment).live
    world.run(3 * MINUTE)
    assert world.intent(adopted(world, [other, node], "second")).live


def test_later_adoption_does_not_bring_back_a_hold_that_was_released(world):
    enrolment, node = enrolled(world)
    ask(world, enrolment, "hold")
    world.run(MINUTE)
    launch.release(world.services, OPERATOR, adopted(world, [node]))
    world.ec2().untag(node, "leaksweep-intent")
    assert not world.intent(adopted(world, [node], "other")).held_by


def test_repeated_adoption_does_not_bring_back_a_hold_that_was_released(world):
    enrolment, node = enrolled(world)
    ask(world, enrolment, "hold")
    box = adopted(world, [node])
    launch.release(world.services, OPERATOR, box)
    assert adopted(world, [node]) == box
    assert not world.intent(box).hold


def test_plan_shows_the_hold_and_a_dry_run_leaves_the_enrolment(cli):
    enrolment, node = enrolled(cli.world)
    ask(cli.world, enrolment, "hold", duration="14d")
    plan = cli(f"adopt box --ttl 1h --instance {node.id} --dry-run").out
    assert "The hold by alice carries over" in plan
    assert cli.world.intent(enrolment).live


def test_hold_that_comes_before_the_adoptions_tag_reaches_the_new_intent(world):
    enrolment, node = enrolled(world)
    box = adopted(world, [node], tag=False)
    world.run(3 * MINUTE)
    ask(world, enrolment, "hold", status=409)
    assert queries.find(world.services, LAUNCHER, node.id).intent.id == box


def test_instances_id_finds_the_intent_that_took_over_from_its_enrolment(world):
    enrolment, node = enrolled(world)
    box = adopted(world, [node], on_expiry="terminate")
    world.run(5 * MINUTE)
    assert call(world, f"lookup?cluster={node.id}")["id"] == box
    world.run(HOUR)
    told = call(world, f"explain?subject={node.id}")["intents"]
    assert {each["id"] for each in told} == {enrolment, box}


def test_adoption_with_a_ttl_parks_by_default(world):
    nodes = world.ec2().instances(2)
    intent = adopted(world, nodes)
    world.run(HOUR)
    assert states(world, nodes) == {"stopped"}
    assert world.intent(intent).lifetime.keep_stopped == 30 * DAY


def test_repeated_adoption_applies_what_protects_more(world):
    nodes = world.ec2().instances(1)
    intent = adopted(world, nodes, on_expiry="terminate")
    assert adopted(world, nodes, ttl="1h", on_expiry="stop") == intent
    assert adopted(world, nodes, ttl="5m", on_expiry="terminate") == intent
    world.run(HOUR)
    assert states(world, nodes) == {"running"}
    world.run(NOTICE)
    assert states(world, nodes) == {"stopped"}


@pytest.mark.parametrize(
    "tags",
    [
        {"karpenter.sh/nodepool": "gpu", "eks:eks-cluster-name": "prod"},
        {"kubernetes.io/cluster/prod": "owned"},
        {"aws:eks:cluster-name": "prod"},
        {"AWSBatchServiceTag": "batch"},
        {"elasticbeanstalk:environment-id": "e-1"},
    ],
)
def test_scan_does_not_offer_a_controllers_nodes_and_adopt_refuses_them(cli, tags):
    node = cli.world.ec2().instance(tags)
    found = cli("scan --ttl 2d --json").json
    assert [each["adopt"] for each in (*found["items"], *found["clusters"])] == [None, None]
    assert "leaksweep adopt" not in cli("scan --ttl 2d").out
    for flags in (f"prod --instance {node.id}", found["clusters"][0]["adopt_as"]):
        assert "is managed by" in cli(f"adopt {flags} --ttl 2d", 3).err
    assert not cli.aws.calls_to(writes=True)


# Relaunch


@pytest.mark.parametrize(
    ("first", "again", "field", "value"),
    [
        ({}, {"on_expiry": "stop"}, "on_expiry", "stop"),
        ({}, {"on_expiry": "stop", "keep_stopped": "2d"}, "keep_stopped", "2d"),
        ({"on_expiry": "stop"}, {"on_expiry": "terminate"}, "on_expiry", "stop"),
        ({"on_expiry": "stop"}, {"on_expiry": "stop", "keep_stopped": "1h"}, "keep_stopped", "30d"),
        (
            {"on_expiry": "stop"},
            {"on_expiry": "stop", "keep_stopped": "60d"},
            "keep_stopped",
            "60d",
        ),
        ({"idle": "1h"}, {"on_expiry": "stop", "keep_stopped": "1h"}, "keep_stopped", "30d"),
        ({}, {"ttl": "3h"}, "expires_at", "2027-01-15T11:00:00Z"),
        ({}, {"ttl": "5m"}, "expires_at", "2027-01-15T09:00:00Z"),
        ({}, {"forever": True}, "lifetime", "forever"),
        ({"idle": "1h"}, {"idle": "off"}, "idleness", None),
        ({}, {"idle": "1h"}, "idleness", None),
    ],
)
def test_relaunch_takes_what_protects_more_and_says_how_things_stand(
    world, first, again, field, value
):
    launched(world, ttl="1h", **first)
    answer = relaunched(world, **again)
    assert answer[field] == value
    assert "its protection can only grow" in answer["notes"][0]


def test_relaunchs_ttl_is_cut_to_the_limit():
    world = World(max_ttl="2h")
    launched(world, ttl="1h")
    answer = relaunched(world, forever=True)
    assert answer["expires_at"] == "2027-01-15T10:00:00Z"
    assert "cut to this stack's max_ttl" in answer["notes"][0]


def test_relaunchs_ttl_does_not_cut_short_a_job_that_still_runs(world):
    intent, nodes = world.launch()
    token = world.new_token()
    world.open(reuse=True, ttl="10m", token=token)
    world.up(intent, token=token)
    assert world.intent(intent).lapses_at == world.clock.now() + 10 * MINUTE
    world.run(HOUR, renewing=[intent])
    assert states(world, nodes) == {"running"}


def test_stop_is_refused_for_a_cluster_that_has_a_group(world):
    intent, _ = world.launch(ttl="1h")
    world.ec2().group(world.tags(intent), size=1)
    world.sweep_on_request()
    with pytest.raises(BadInput, match="cannot be stopped"):
        world.open(reuse=True, on_expiry="stop")
    assert world.intent(intent).lock is None


@pytest.mark.parametrize("wanted", [{"on_expiry": "stop"}, {"idle": "2h"}])
def test_lifetime_refuses_a_stop_for_a_controllers_nodes(world, wanted):
    intent, _ = launched(world, ttl="1h")
    world.ec2().instance(world.tags(intent) | {"karpenter.sh/nodepool": "gpu"})
    error = ask(world, intent, "lifetime", status=400, **wanted)["error"]
    assert "Karpenter cannot be stopped" in error["message"]


def test_relaunch_refuses_a_stop_for_a_controllers_nodes(world):
    intent, _ = world.launch(ttl="1h")
    world.ec2().instance(world.tags(intent) | {"karpenter.sh/nodepool": "gpu"})
    with pytest.raises(BadInput, match="Karpenter cannot be stopped"):
        world.open(reuse=True, on_expiry="stop")
    assert world.open(reuse=True, idle="2h") == intent


@pytest.mark.parametrize("swept", [True, False])
@pytest.mark.parametrize("how", ["relaunch", "lifetime"])
def test_cluster_that_stopped_itself_is_still_parked_once_idle_is_off(world, how, swept):
    intent, (node,) = launched(world, ttl="30m", idle="2h")
    world.run(2 * MINUTE)
    world.ec2().stop(node)
    world.run(swept * 2 * MINUTE)
    relaunched(world, idle="off") if how == "relaunch" else ask(world, intent, how, idle="off")
    world.run(HOUR)
    assert (node.state, world.intent(intent).lifetime.keep_stopped) == ("stopped", 30 * DAY)


@pytest.mark.parametrize(
    ("also", "said", "state"),
    [({}, "stopped and kept", "stopped"), ({"idle": "off"}, "terminated", "terminated")],
)
def test_request_to_terminate_a_stopped_cluster_says_what_will_happen(world, also, said, state):
    intent, (node,) = launched(world, ttl="30m", idle="2h")
    world.ec2().stop(node)
    world.run(2 * MINUTE)
    ask(world, intent, "lifetime", on_expiry="terminate", **also)
    world.run(HOUR)
    assert f"at expiry it is {said}" in world.events("lifetime_changed")[0]["reason"]
    assert node.state == state


# A launch whose launcher has died


def test_dead_launch_that_is_parked_and_started_can_be_joined_and_is_watched(world):
    intent = opened(world, ttl="2d", on_expiry="stop", idle="1h")
    (node,) = world.instances(intent)
    world.run(20 * MINUTE)
    world.ec2().start(node)
    world.run(2 * HOUR)
    assert (world.intent(intent).state, node.state) == ("up", "stopped")
    assert "relaunch_failed" not in kinds(world)
    assert relaunched(world)["id"] == intent


@pytest.mark.parametrize("verb", ["hold", "extend"])
def test_dead_launch_that_was_rescued_can_be_joined(world, verb):
    intent = opened(world, ttl="2d")
    world.run(3 * MINUTE)
    with pytest.raises(Refused, match="being launched"):
        world.open(reuse=True)
    ask(world, intent, verb, duration="3h")
    assert relaunched(world)["id"] == intent


def test_dead_launch_that_was_extended_is_watched_for_idleness(world):
    intent = opened(world, ttl="2d", idle="20m")
    (node,) = world.instances(intent)
    ask(world, intent, "extend", duration="3h")
    world.run(HOUR)
    assert node.state == "stopped"
