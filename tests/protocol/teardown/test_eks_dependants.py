"""What depends on an EKS cluster shares its fate, also while the cluster cannot be read."""

import pytest

from tests.fakes.services import make
from tests.fakes.world import World
from tests.protocol.scenes import HOUR, KEEP, alive, coast, deletes, down, named, paged

NODE = {"aws:eks:cluster-name": "ml"}
DEPENDANTS = {
    "node of Karpenter": lambda r, tags: r.instance(tags | NODE),
    "self-managed group": lambda r, tags: r.group(tags, 2, child_tags=tags | NODE),
    "volume": lambda r, tags: r.create("volume", tags | {"ebs.csi.aws.com/cluster-name": "ml"}),
    "balancer": lambda r, tags: make.classic_balancer(
        r, tags | {"kubernetes.io/cluster/ml": "owned"}
    ),
}
every_dependant = pytest.mark.parametrize("what", DEPENDANTS)


@pytest.fixture
def world():
    return World(kinds="all")


def launch(world, what, more_tags=None, **options):
    intent, region = world.open(delete=["volumes"]), world.ec2()
    tags = world.tags(intent)
    cluster = make.eks_cluster(region, tags | (more_tags or {}), name="ml", **options)
    return intent, cluster, DEPENDANTS[what](region, tags)


def end(world, intent):
    down(world, intent)
    coast(world, 2 * HOUR)


@every_dependant
def test_dependant_goes_with_its_cluster(world, what):
    intent, *made = launch(world, what)
    end(world, intent)
    assert alive(world, made) == []
    assert world.intent(intent).state == "closed"
    assert paged(world) == []


@every_dependant
def test_dependant_stays_with_a_kept_cluster(world, what):
    intent, _, dependant = launch(world, what, KEEP)
    end(world, intent)
    assert deletes(world) == []
    assert any(each.endswith(dependant.id) for each in named(world, "kept"))
    assert paged(world) == []


@every_dependant
def test_dependant_stays_with_a_protected_cluster(world, what):
    intent, *_ = launch(world, what, protected=True)
    end(world, intent)
    assert deletes(world) == []


@every_dependant
def test_dependant_waits_while_its_cluster_cannot_be_read(world, what):
    intent, *_ = launch(world, what, KEEP)
    world.ec2().denied_services = {"eks"}
    end(world, intent)
    assert deletes(world) == []


@every_dependant
def test_taking_eks_out_of_the_setting_spares_the_dependants_too(world, what):
    intent, *_ = launch(world, what, KEEP)
    world.deploy(kinds="network")
    end(world, intent)
    assert deletes(world) == []
    assert world.intent(intent).state == "closed"


@every_dependant
def test_kept_cluster_of_another_name_spares_nothing(world, what):
    intent, _, dependant = launch(world, what)
    make.eks_cluster(world.ec2(), world.tags(intent) | KEEP, name="ml-2")
    end(world, intent)
    assert not dependant.alive


def test_taking_emr_out_of_the_setting_spares_its_nodes_too(world):
    intent = world.open()
    make.emr_cluster(world.ec2(), world.tags(intent), 3)
    world.deploy(kinds="ec2")
    end(world, intent)
    assert deletes(world) == []


def test_untagged_hyperpod_cluster_keeps_its_eks_cluster(world):
    intent, cluster, _ = launch(world, "node of Karpenter")
    make.reported(world.ec2(), "hyperpod-cluster", uses=(cluster,))
    end(world, intent)
    assert deletes(world) == []
    assert cluster.id in named(world, "kept")


def test_cluster_waits_while_hyperpod_cannot_be_read(world):
    intent, *_ = launch(world, "node of Karpenter")
    world.ec2().denied_services = {"sagemaker"}
    end(world, intent)
    assert deletes(world) == []
    assert "hyperpod-cluster could not be read" in world.intent(intent).ended.attempts.last_error


def test_region_without_hyperpod_holds_nothing_up(world):
    intent, cluster, _ = launch(world, "node of Karpenter")
    world.ec2().has_hyperpod = False
    end(world, intent)
    assert not cluster.alive
