"""What AWS would refuse to delete is explained at once, and what it would not refuse goes."""

import pytest

from tests.fakes.services import make
from tests.fakes.world import World
from tests.protocol.scenes import MINUTE, alive, deletes, ended_with, named, paged


def test_eks_capability_pages_at_once_with_the_command_that_removes_it():
    world, states = World(kinds="eks"), {"argo": "ACTIVE", "ack": "DELETING", "kro": "DEGRADED"}
    intent, cluster = ended_with(
        world, lambda region, tags: make.eks_cluster(region, tags, name="ml", capabilities=states)
    )
    world.run(3 * MINUTE)

    [page] = world.events("teardown_failed")
    command = "aws eks delete-capability --region us-east-1 --cluster-name ml --capability-name"
    assert f"{command} argo && {command} kro" in page["reason"]

    states.clear()
    world.run(30 * MINUTE)
    assert not cluster.alive and world.intent(intent).state == "closed"


def test_eks_capability_that_is_being_deleted_is_waited_for():
    world, states = World(kinds="eks"), {"argo": "DELETING"}
    _, cluster = ended_with(world, lambda r, tags: make.eks_cluster(r, tags, capabilities=states))
    world.run(20 * MINUTE)
    states.clear()
    world.run(10 * MINUTE)
    assert not cluster.alive and paged(world) == []


@pytest.mark.parametrize("level", ["prevent-force-deletion", "prevent-all-deletion"])
def test_group_with_deletion_protection_is_explained_and_keeps_its_nodes(level):
    world, facts = World(), {"DeletionProtection": level}
    _, group = ended_with(world, lambda r, tags: r.group(tags, child_tags=tags, facts=facts))
    world.run(5 * MINUTE)

    [page] = world.events("teardown_failed")
    assert "has AWS's deletion protection turned on" in page["reason"]
    assert deletes(world) == []

    facts["DeletionProtection"] = "none"
    world.run(10 * MINUTE)
    assert alive(world, [group, *group.children]) == []


@pytest.mark.parametrize(
    ("state", "free"), [("assessing", True), ("delayed", True), ("scheduled", False)]
)
def test_future_reservation_is_cancelled_while_that_is_free(state, free):
    world = World()
    _, reservation = ended_with(
        world, lambda r, tags: r.create("capacity-reservation", tags, state=state, committed=True)
    )
    world.run(30 * MINUTE)
    assert reservation.alive != free
    assert (reservation.id in named(world, "left_behind")) != free
    assert paged(world) == []
