"""The setting `kinds` decides which of the kinds beyond instances are deleted."""

import pytest

from leaksweep.domain.basics.kinds import GROUPS, KINDS
from tests.fakes.services import SERVICES, make
from tests.fakes.services.make import DELETABLE
from tests.fakes.world import World
from tests.protocol.scenes import (
    DAY,
    HOUR,
    KEEP,
    MINUTE,
    SWEPT,
    alive,
    coast,
    deletes,
    down,
    ended_with,
    ids,
    named,
    on_the_brink,
    paged,
)

every_kind = pytest.mark.parametrize("kind", DELETABLE)
GATE_HOLDERS = [kind.name for kind in KINDS if kind.holds_gate and kind.name in DELETABLE]


def everything(region, tags):
    return [make.alone(region, kind, tags) for kind in DELETABLE]


def test_these_tests_can_make_every_kind_that_the_setting_enables():
    groups = {kind.name: kind.group for kind in KINDS if kind.group != "ec2"}
    assert {name: group for name, (group, _) in DELETABLE.items()} == groups


def test_all_goes_but_the_twins_and_the_database():
    world = World(kinds="all")
    region, other, intent = world.ec2(), world.open("other", ttl="30d"), world.open()
    world.up(other)
    tags = world.tags(intent)
    cluster = make.eks_cluster(region, tags)
    groups = [make.node_group(region, cluster, tags, nodes=2) for _ in range(2)]
    ours = [region.instance(tags), cluster, *groups, *everything(region, tags)]
    ours += [node for group in groups for node in make.nodes_of(group)]
    database = make.reported(region, "rds-instance", tags)
    foreign = {"leaksweep-intent": "main-2-0123456789abcdefghij"}
    twins = [
        twin
        for twin_tags in (tags | KEEP, world.tags(other), foreign, {})
        for twin in everything(region, twin_tags)
    ]
    twins += [child for twin in twins for child in twin.children]

    down(world, intent)
    coast(world, HOUR)

    assert alive(world, ours) == []
    assert alive(world, [*twins, database]) == [*twins, database]
    assert world.intent(intent).state == "closed"
    assert database.id in named(world, "left_behind")
    assert paged(world) == []


@every_kind
def test_kind_goes_under_its_own_group_and_under_no_other(kind):
    group = DELETABLE[kind][0]
    for kinds, goes in ((group, True), (",".join(set(GROUPS) - {group}), False)):
        world = World(kinds=kinds)
        intent, made = ended_with(world, lambda region, tags: make.alone(region, kind, tags))
        coast(world, 30 * MINUTE)

        assert made.alive != goes
        assert world.intent(intent).state == "closed"
        assert goes or made.id in named(world, "left_behind")


@pytest.mark.parametrize(
    ("at_opening", "at_the_end"),
    [("ec2", "ec2"), ("ec2", "all"), ("all", "ec2")],
    ids=["default", "widened", "narrowed"],
)
def test_nothing_new_is_deleted_and_all_of_it_is_reported(at_opening, at_the_end):
    world = World(kinds=at_opening)
    intent, [node] = world.launch()
    made = everything(world.ec2(), world.tags(intent))
    world.deploy(kinds=at_the_end)

    down(world, intent)
    assert world.intent(intent).gate == "open"
    coast(world, HOUR)

    assert not node.alive
    assert alive(world, made) == made
    assert {call.operation for call in deletes(world)} == {"terminate_instances"}
    assert sorted(named(world, "left_behind")) == ids(made)
    [closed] = world.events("closed")
    # Nodes are members only through a cluster whose group was enabled at the opening.
    nodes = world.ec2().alive("instance") if at_opening == "all" else []
    assert sorted(closed["resources"]) == ids([*made, *nodes])
    assert "Every member is gone" not in closed["reason"]


def test_relaunch_does_not_widen_what_an_intent_may_lose():
    world = World()
    intent, _ = world.launch(ttl="8h")
    gateway = make.nat_gateway(world.ec2(), world.tags(intent))
    world.deploy(kinds="all")
    assert world.open(reuse=True) == intent

    down(world, intent)
    world.run(HOUR)

    assert gateway.alive


def test_report_mode_deletes_none_of_them():
    world = World(kinds="all", mode="report")
    _, made = ended_with(world, everything)
    coast(world, HOUR)
    assert alive(world, made) == made
    assert deletes(world) == []


@every_kind
def test_copied_tag_on_an_older_one_deletes_nothing(kind):
    world = World(kinds="all")
    _, old = ended_with(world, lambda r, tags: make.one(r, kind, tags, born=r.now() - DAY))
    coast(world, HOUR)
    assert old.alive == (kind != "target-group")  # That one shows no creation time, and is free.


@every_kind
def test_late_arrival_is_torn_down_after_the_intent_has_closed(kind):
    world = World(kinds="all")
    intent, _ = ended_with(world, lambda region, tags: region.instance(tags))
    world.run(20 * MINUTE)
    assert world.intent(intent).state == "closed"

    late = make.alone(world.ec2(), kind, world.tags(intent))
    coast(world, 30 * MINUTE)

    assert not late.alive
    assert late.id in named(world, "late_arrival")
    assert world.intent(intent).state == "closed"


@pytest.mark.parametrize("kinds", ["ec2", "all"])
@pytest.mark.parametrize(
    "denied",
    [*({name} for name in SERVICES), set(SERVICES)],
    ids=lambda names: "+".join(sorted(names)),
)
def test_denied_service_never_blocks_a_plain_clusters_name(kinds, denied):
    world = World(kinds=kinds)
    world.ec2().denied_services = denied
    intent, [node] = world.launch()

    down(world, intent)

    assert not node.alive
    assert world.intent(intent).gate == "open"
    assert world.open(ttl="1d") != intent
    coast(world, 2 * HOUR)
    assert world.intent(intent).state == "closed"
    assert world.events("teardown_failed") == []


@pytest.mark.parametrize("kind", GATE_HOLDERS)
def test_compute_holds_the_gate_until_it_is_going(kind):
    world = World(kinds="all")
    ready_at = world.clock.now() + 10 * MINUTE

    def build(region, tags):
        made = make.one(region, kind, tags, ready_at=ready_at, undeletable="InternalFailure")
        if kind == "eks-cluster":  # Alone, it runs nothing.
            make.node_group(region, made, tags, undeletable="InternalFailure")
        return made

    intent, _ = ended_with(world, build)
    world.run(8 * MINUTE)
    assert world.intent(intent).gate != "open"

    for each in world.ec2().resources.values():
        each.undeletable = None
    coast(world, 30 * MINUTE)
    assert world.intent(intent).gate == "open"


@pytest.mark.parametrize("kind", sorted(DELETABLE.keys() - GATE_HOLDERS))
def test_network_and_hosts_do_not_hold_the_gate(kind):
    world = World(kinds="all")
    intent, made = ended_with(world, lambda r, tags: make.one(r, kind, tags, undeletable="Broken"))
    assert made.alive
    assert world.intent(intent).gate == "open"


def test_known_member_holds_the_gate_while_its_service_cannot_be_read():
    world = World(kinds="all")
    intent = world.open(ttl="1d")
    endpoint = make.sagemaker(world.ec2(), "endpoint", world.tags(intent))
    world.up(intent)
    world.sweep_on_request()
    world.ec2().denied_services = {"sagemaker"}

    down(world, intent)
    world.run(2 * HOUR)
    assert world.intent(intent).gate == "shut"
    assert named(world, "teardown_failed") == {endpoint.id}

    world.ec2().denied_services = set()
    coast(world, HOUR)
    assert not endpoint.alive
    assert world.intent(intent).state == "closed"


def test_warning_says_what_else_will_be_lost():
    world = World(kinds="network,sagemaker")
    on_the_brink(world)
    [warning] = world.events("suspect")
    assert "NAT gateways" in warning["reason"]
    assert "notebooks stopped" in warning["reason"]
    assert "EKS" not in warning["reason"]


@pytest.mark.parametrize("kinds", ["ec2", "all"])
def test_steady_sweep_asks_no_other_service(kinds):
    world = World(kinds=kinds)
    intent, _ = world.launch(ttl="30d")
    everything(world.ec2(), world.tags(intent))
    world.run(30 * MINUTE)
    world.aws.calls.clear()

    world.run(20 * MINUTE)
    asked = {(c.service, c.operation) for c in world.aws.calls if c.service in SWEPT}
    assert asked == {("ec2", "describe_tags"), ("ec2", "describe_instance_status")}

    world.run(HOUR)
    assert len(world.aws.calls_to("get_resources")) == 1


def test_training_job_of_weeks_is_found_without_reading_the_whole_history():
    world = World(kinds="all")
    intent, region = world.open(forever=True), world.ec2()
    world.up(intent)
    job = make.sagemaker(region, "training-job", world.tags(intent))
    world.clock.sleep(20 * DAY)

    down(world, intent)
    world.sweep_on_request()

    assert not job.alive
    asked = [call.params["CreationTimeAfter"] for call in world.aws.calls_to("list_training_jobs")]
    assert min(asked) > world.clock.now() - 100 * DAY
