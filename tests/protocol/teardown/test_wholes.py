"""An EKS cluster, an EMR cluster or an endpoint goes with all its parts, or stays with them all."""

import pytest

from tests.fakes.services import make
from tests.fakes.world import World
from tests.protocol.scenes import (
    DAY,
    HOUR,
    KEEP,
    MINUTE,
    alive,
    coast,
    deletes,
    down,
    ended_with,
    named,
    paged,
)

FOREIGN = {"leaksweep-intent": "main-2-0123456789abcdefghij"}


@pytest.fixture
def world():
    return World(kinds="all")


def eks(region, tags, takes=0, **options):
    """Return a cluster, a node group, its nodes and two Fargate profiles."""
    cluster = make.eks_cluster(region, tags, delete_takes=takes, name="ml", **options)
    group = make.node_group(region, cluster, tags, 2, node_tags=tags, delete_takes=takes)
    profiles = [make.fargate_profile(region, cluster, tags, delete_takes=takes) for _ in range(2)]
    return [cluster, group, *make.nodes_of(group), *profiles]


def operations(world):
    return [call.operation for call in deletes(world) if not call.error]


def test_eks_goes_part_by_part_and_no_node_is_terminated(world):
    intent, made = ended_with(world, lambda region, tags: eks(region, tags, 20 * MINUTE))
    world.run(5 * MINUTE)
    assert world.intent(intent).gate == "waiting"

    world.run(30 * MINUTE)
    assert world.intent(intent).gate == "open"
    assert made[0].alive

    coast(world, HOUR)
    assert alive(world, made) == []
    profiles = ["delete_fargate_profile"] * 2
    assert operations(world) == ["delete_nodegroup", *profiles, "delete_cluster"]
    assert world.intent(intent).state == "closed"
    assert paged(world) == []


REASONS_TO_STAY = {
    "kept group": lambda r, made, tags: make.node_group(r, made[0], tags | KEEP),
    "foreign group": lambda r, made, tags: make.node_group(r, made[0], FOREIGN),
    "untagged group": lambda r, made, tags: make.node_group(r, made[0]),
    "older group": lambda r, made, tags: make.node_group(r, made[0], tags, born=r.now() - DAY),
    "kept profile": lambda r, made, tags: make.fargate_profile(r, made[0], tags | KEEP),
    "kept cluster": lambda r, made, tags: r.tag(made[0], KEEP),
    "kept node": lambda r, made, tags: r.tag(made[2], KEEP),
    "kept Auto Scaling group": lambda r, made, tags: r.tag(made[1].children[0], KEEP),
    "kept node of Karpenter": lambda r, made, tags: r.instance(
        {"aws:eks:cluster-name": "ml"} | KEEP
    ),
    "HyperPod": lambda r, made, tags: make.reported(r, "hyperpod-cluster", tags, uses=made[:1]),
}


@pytest.mark.parametrize("why", REASONS_TO_STAY)
def test_eks_cluster_stays_whole(world, why):
    intent, region = world.open(), world.ec2()
    made = eks(region, world.tags(intent))
    REASONS_TO_STAY[why](region, made, world.tags(intent))

    down(world, intent)
    coast(world, HOUR)

    assert deletes(world) == []
    assert world.intent(intent).state == "closed"
    assert made[0].id in named(world, "kept") & named(world, "closed")


def test_protected_eks_cluster_keeps_its_node_groups(world):
    _, made = ended_with(world, lambda region, tags: eks(region, tags, protected=True))
    coast(world, HOUR)
    assert deletes(world) == []
    assert made[1].id in named(world, "teardown_failed")


def test_nothing_of_an_eks_cluster_goes_while_a_part_cannot_be_read(world):
    intent, region = world.open(), world.ec2()
    made = eks(region, world.tags(intent))
    make.node_group(region, made[0], world.tags(intent) | KEEP, name="kept")
    world.aws.fail("describe_nodegroup", times=None, where=lambda call: "kept" in str(call.params))

    down(world, intent)
    coast(world, HOUR)

    assert deletes(world) == []


def test_our_node_group_goes_from_a_shared_cluster_and_the_rest_stays(world):
    region = world.ec2()
    shared = eks(region, {})
    _, ours = ended_with(world, lambda region, tags: make.node_group(region, shared[0], tags))
    world.run(HOUR)
    assert alive(world, [ours, *make.nodes_of(ours), *shared]) == shared


def test_emr_cluster_is_terminated_as_one_and_never_node_by_node(world):
    intent, cluster = ended_with(
        world, lambda region, tags: make.emr_cluster(region, tags, 3, delete_takes=20 * MINUTE)
    )
    world.run(HOUR)
    assert operations(world) == ["terminate_job_flows"]
    assert alive(world, cluster.children) == []
    assert world.intent(intent).state == "closed"


def test_emr_cluster_with_a_kept_node_stays(world):
    intent = world.open()
    cluster = make.emr_cluster(world.ec2(), world.tags(intent), 3)
    world.ec2().tag(cluster.children[0], KEEP)
    down(world, intent)
    world.run(HOUR)
    assert deletes(world) == []


def test_nodes_wait_while_emr_cannot_be_read(world):
    world.ec2().denied_services = {"emr"}
    intent, _ = ended_with(world, lambda region, tags: make.emr_cluster(region, tags, 3))
    world.run(HOUR)
    assert deletes(world) == []
    assert world.intent(intent).gate == "shut"


def endpoint(region, tags, component_tags):
    whole = make.sagemaker(region, "endpoint", tags)
    options = {"parent": whole, "delete_takes": 10 * MINUTE}
    return [whole] + [
        make.sagemaker(region, "inference-component", each, **options)
        for each in (tags, component_tags)
    ]


def test_endpoint_goes_after_its_components(world):
    _, made = ended_with(world, lambda region, tags: endpoint(region, tags, tags))
    world.run(HOUR)
    assert alive(world, made) == []
    assert [call.error for call in deletes(world)] == [None] * 3
    assert paged(world) == []


@pytest.mark.parametrize("tags_of_one", [KEEP, FOREIGN, {}], ids=["kept", "foreign", "untagged"])
def test_endpoint_stays_whole(world, tags_of_one):
    ended_with(world, lambda region, tags: endpoint(region, tags, tags_of_one))
    coast(world, HOUR)
    assert deletes(world) == []


@pytest.mark.parametrize("kinds", ["ec2", "all"])
def test_what_the_controllers_made_is_named_as_uncovered_and_stays(kinds):
    world = World(kinds=kinds)
    region, intent = world.ec2(), world.open()
    make.node_group(
        region, make.eks_cluster(region, world.tags(intent), name="ml"), world.tags(intent)
    )

    def leavings(cluster):
        owned = {f"kubernetes.io/cluster/{cluster}": "owned"}
        return [
            make.balancer(region, {"elbv2.k8s.aws/cluster": cluster}),
            make.classic_balancer(region, owned),
            region.create("volume", {"ebs.csi.aws.com/cluster-name": cluster}),
            region.instance({"karpenter.sh/nodepool": "gpu", "aws:eks:cluster-name": cluster}),
        ]

    left, _ = leavings("ml"), leavings("ml-2")
    down(world, intent)
    world.run(HOUR)

    assert named(world, "uncovered") == {each.id for each in left}
    assert alive(world, left) == left
    assert "Every member is gone" not in world.events("closed")[0]["reason"]


def test_nodes_that_no_member_accounts_for_are_named_as_uncovered():
    world = World()
    region, intent = world.ec2(), world.open()
    cluster = make.eks_cluster(region, world.tags(intent), name="ml", auto_mode=True)
    make.node_group(region, cluster, world.tags(intent))
    make.node_group(region, cluster, KEEP)
    nodes = [*make.nodes_of(make.node_group(region, cluster)), auto_mode_node(region)]

    down(world, intent)
    world.run(HOUR)

    assert named(world, "uncovered") == {each.id for each in nodes}


def auto_mode_node(region):
    return region.instance({"aws:eks:cluster-name": "ml"}, managed_by="eks.amazonaws.com")


def test_live_auto_mode_nodes_are_covered_by_a_cluster_that_will_be_deleted(world):
    region, intent = world.ec2(), world.open()
    make.eks_cluster(region, world.tags(intent), name="ml", auto_mode=True)
    world.instances(intent)
    auto_mode_node(region)
    volume = region.create("volume", {"ebs.csi.aws.com/cluster-name": "ml"})
    world.up(intent)
    world.run(3 * HOUR, renewing=[intent])
    assert named(world, "uncovered") == {volume.id}
