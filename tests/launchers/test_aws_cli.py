"""The AWS CLI's recipes in docs/launchers.md, with both of its versions."""

import pytest

from tests.launchers.shell import OUTAGE, tool
from tests.support.docs import examples

AUTO_TAG, EXPLICIT, STEP_BY_STEP = examples("launchers.md", "sh", "AWS CLI")
VERSIONS = {"1": tool("AWS_CLI", "awscli/bin/aws"), "2": tool("V2_AWS_CLI", "awscli2/bin/aws")}
UNDER_RUN = [pytest.param(AUTO_TAG, id="auto-tag"), pytest.param(EXPLICIT, id="explicit")]


@pytest.fixture(params=VERSIONS, ids="v{}".format)
def shell(shell, request):
    shell.install("aws", f'exec "{VERSIONS[request.param]}" "$@"')
    assert shell.run("aws --version").startswith(f"aws-cli/{request.param}.")
    shell.write("tests.sh", "#!/bin/sh\necho testing; cat\n").chmod(0o755)  # Until stdin closes.
    return shell


@pytest.mark.parametrize("recipe", [*UNDER_RUN, pytest.param(STEP_BY_STEP, id="step-by-step")])
def test_killed_mid_launch_leaves_nothing_running(shell, cloud, stack, recipe):
    cloud.stall_launch()
    job = shell.start(recipe)
    job.until(cloud.stalled.is_set, "RunInstances")
    job.kill()

    stack.wait_for_event("torn_down")
    assert set(cloud.states()) == {"terminated"}


@pytest.mark.parametrize("recipe", UNDER_RUN)
def test_running_again_leaves_the_live_cluster_untouched_even_in_an_outage(
    shell, cloud, client, recipe
):
    first = shell.start(recipe)
    first.until(lambda: "testing" in first.output, "its tests")
    live = cloud.running()
    assert list(live.values()) == [client.status("smoke-test")["id"]] * 2

    shell.run(recipe, code=3)  # The name is busy.
    assert cloud.running() == live
    assert "untagged" in shell.run(recipe, **OUTAGE)
    assert {node: tag for node, tag in cloud.running().items() if tag} == live

    assert first.finish() == 0
    assert not any(cloud.running().values())
    assert cloud.states() == ["running", "running", "terminated", "terminated"]


@pytest.mark.parametrize("lease", ["2m"])  # The default. This recipe sends no heartbeats.
def test_step_by_step_again_leaves_the_cluster_untouched_even_in_an_outage(shell, cloud, client):
    shell.run(STEP_BY_STEP)
    live = cloud.running()
    assert list(live.values()) == [client.status("dev-box")["id"]]

    assert "cannot reach leaksweep" in shell.run(STEP_BY_STEP, code=1, **OUTAGE)
    shell.run(STEP_BY_STEP, code=3)  # The name exists.
    assert (client.status("dev-box")["state"], cloud.running()) == ("up", live)
