"""Karpenter, EMR and the like replace a node that is terminated, and name no parent."""

import pytest

from tests.protocol.scenes import HOUR, MINUTE, alive, coast, down, kinds, operate

SIGNS = {
    "Karpenter": {"karpenter.sh/nodepool": "gpu", "eks:eks-cluster-name": "prod"},
    "EMR": {"aws:elasticmapreduce:job-flow-id": "j-123"},
    "AWS Batch": {"AWSBatchServiceTag": "batch", "AmazonECSManaged": ""},
}


class Controller:
    def __init__(self, world, name="Karpenter", delay=60, by_fleet=False):
        self.ec2, self.delay, self.by_fleet = world.ec2(), delay, by_fleet
        self.intent = world.open()
        self.tags = world.tags(self.intent) | SIGNS[name]
        self.running, self.nodes = True, []
        self.ec2.watchers.append(self._replace)
        self.launch()
        world.up(self.intent, self.nodes)

    def launch(self, _=None):
        if self.running and self.by_fleet:
            self.nodes += self.ec2.fleet(self.tags, type="instant", child_tags=self.tags).children
        elif self.running:
            self.nodes.append(self.ec2.instance(self.tags))

    def _replace(self, gone):
        if gone in self.nodes:
            self.ec2._after(self.delay, self.launch, gone)


def escalated(world, **options):
    controller = Controller(world, **options)
    down(world, controller.intent)
    world.run(15 * MINUTE)
    return controller


@pytest.mark.parametrize("by_fleet", [False, True])
@pytest.mark.parametrize("delay", [0.5, 60, 8 * MINUTE])
@pytest.mark.parametrize("name", SIGNS)
def test_controller_that_replaces_a_node_is_named_once_and_not_fought(world, name, delay, by_fleet):
    controller = escalated(world, name=name, delay=delay, by_fleet=by_fleet)
    coast(world, 2 * HOUR)

    assert len(controller.nodes) <= 3
    (alert,) = world.events("teardown_failed")
    assert name in alert["reason"]
    assert world.intent(controller.intent).gate == "shut"
    assert len(world.alerts()) <= 3


def test_nodes_whose_controller_has_gone_are_removed_without_an_alert(world):
    controller = Controller(world)
    controller.running = False
    unseen = world.ec2().instance(controller.tags, lag=3 * MINUTE)

    down(world, controller.intent)
    world.run(20 * MINUTE)

    assert alive(world, [*controller.nodes, unseen]) == []
    assert world.events("teardown_failed") == []


def test_node_that_was_launched_after_the_end_but_before_any_kill_is_removed(world):
    controller = Controller(world)
    operate(world, "pause")
    down(world, controller.intent)
    world.run(10 * MINUTE)
    controller.launch()
    controller.running = False

    operate(world, "resume")
    operate(world, "approve", controller.intent)
    world.run(MINUTE)

    assert alive(world, controller.nodes) == []


def test_late_arrival_that_is_not_the_controllers_is_still_removed(world):
    controller = escalated(world)
    plain = world.instances(controller.intent)

    world.run(20 * MINUTE)

    assert alive(world, plain) == []


def test_escalation_lasts_while_nodes_come_and_go_and_resolves_once_they_have_gone(world):
    controller = escalated(world, delay=3 * MINUTE)
    before = len(world.events())
    for _ in range(4):
        world.ec2().terminate(controller.nodes[-1])
        world.run(8 * MINUTE)
    assert kinds(world)[before:] == []

    controller.running = False
    world.ec2().terminate(controller.nodes[-1])
    world.run(10 * MINUTE)

    assert kinds(world)[before:] == ["resolved", "torn_down", "closed"]


def test_retry_removes_the_nodes_once_their_controller_has_gone(world):
    controller = escalated(world)
    controller.running = False

    operate(world, "retry", controller.intent)
    world.run(10 * MINUTE)

    assert alive(world, controller.nodes) == []
    assert kinds(world)[-3:] == ["resolved", "torn_down", "closed"]


def test_retry_while_the_controller_runs_kills_once_and_resolves_nothing(world):
    controller = escalated(world)

    operate(world, "retry", controller.intent)
    world.run(30 * MINUTE)

    assert len(controller.nodes) == 3
    assert (len(world.events("teardown_failed")), world.events("resolved")) == (1, [])


def test_replacement_after_an_abandon_pages_nobody_again(world):
    controller = escalated(world)
    operate(world, "abandon", controller.intent)

    world.ec2().terminate(controller.nodes[-1])
    world.run(20 * MINUTE)

    assert world.intent(controller.intent).state == "closed"
    assert len(world.events("teardown_failed")) == 1
