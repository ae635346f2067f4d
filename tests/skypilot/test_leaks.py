"""Four ways in which SkyPilot leaks, each without the plugin and with it."""

import pytest

from leaksweep.local.aws import ec2_error
from tests.support.local import eventually

both = pytest.mark.parametrize("plugin", [False, True], ids=["without", "with"])
RUNNING, TERMINATED = ["running"] * 2, ["terminated"] * 2


def refuse(call):
    return ec2_error(403, "UnauthorizedOperation", "A policy denies this call")


def assert_leaked(cloud, client, name, nodes=2):
    client.sweep()
    assert (cloud.states(name), client.find(name)) == (["running"] * nodes, None)


@both
def test_launcher_dies_just_after_run_instances_and_ec2_lags(sky, cloud, stack, client, plugin):
    name = f"vanished-{plugin:d}"

    def die(call):
        answer = call()
        sky.kill()
        return answer

    cloud.visibility.lag(name)
    cloud.faults["RunInstances"] = die
    assert sky("launch", name, plugin).error == "killed"
    # On this answer, SkyPilot's status refresh drops its record of the cluster.
    assert (sky("refresh", name, plugin).nodes, cloud.states(name)) == ([], RUNNING)
    cloud.visibility.catch_up(name)
    if plugin:
        eventually(lambda: cloud.states(name) == TERMINATED)
        assert stack.wait_for_event("torn_down", name=name)
    else:
        assert_leaked(cloud, client, name)


@both
def test_provisioning_fails_while_ec2_hides_the_nodes(sky, cloud, stack, client, plugin):
    name = f"hidden-{plugin:d}"
    cloud.visibility.lag(name)
    result = sky("launch", name, plugin)
    assert (result.fails_over, cloud.states(name)) == (not plugin, RUNNING)
    cloud.visibility.catch_up(name)
    if plugin:
        escalation = stack.wait_for_event("teardown_failed", name=name)
        assert set(escalation["resources"]) == set(cloud.nodes(name))
        eventually(lambda: cloud.states(name) == TERMINATED)
    else:
        assert_leaked(cloud, client, name)


@both
def test_provisioning_fails_and_terminate_is_denied(sky, cloud, stack, client, plugin):
    name = f"denied-{plugin:d}"
    cloud.faults.update(CreateTags=refuse, TerminateInstances=refuse)
    result = sky("launch", name, plugin)
    assert (result.fails_over, cloud.states(name)) == (False, RUNNING)
    if plugin:
        assert "could not be deleted" in result.error and "CreateTags" in result.error
        assert stack.wait_for_event("teardown_failed", name=name)
        assert "is blocked by" in sky("launch", name).error
    cloud.faults.clear()
    if plugin:
        assert stack.wait_for_event("resolved", name=name)
        assert cloud.states(name) == TERMINATED
    else:
        assert_leaked(cloud, client, name)


@both
def test_run_instances_commits_and_then_answers_500(sky, cloud, stack, client, plugin):
    name = f"doubled-{plugin:d}"

    def commit_and_fail(call):
        cloud.faults.clear()
        call()
        return ec2_error(500, "InternalError", "An internal error has occurred")

    cloud.faults["RunInstances"] = commit_and_fail
    assert sky("launch", name, plugin).error is None
    if plugin:
        report = stack.wait_for_event("surplus_nodes", name=name)
        assert "2 nodes planned, 4 found" in report["reason"]
        assert cloud.states(name) == ["running"] * 4
    else:
        assert_leaked(cloud, client, name, 4)
