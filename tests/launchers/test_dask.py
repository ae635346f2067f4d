"""dask-cloudprovider's recipes in docs/launchers.md, with the real library."""

import pytest

from tests.launchers.shell import OUTAGE, tool
from tests.support.docs import examples
from tests.support.local import IMAGE

pytestmark = pytest.mark.usefixtures("isolated")

PYTHON = tool("DASK_PYTHON", "dask/bin/python")
(AUTO_TAG,) = examples("launchers.md", "sh", "dask-cloudprovider")
(ATTACHED,) = examples("launchers.md", "python", "dask-cloudprovider")
ATTACH = "python attached.py"
NAME = "dask-etl"
RECIPES = [pytest.param(AUTO_TAG, id="auto-tag"), pytest.param(ATTACH, id="attach")]

# What the docs leave to the reader.
PRELUDE = """
import sys

settings = dict(n_workers=2, region="us-east-1", security=False, ami={image!r},
                security_groups=[{group!r}])

def work(cluster):
    print("working", flush=True)
    sys.stdin.read()
"""
UNCHANGED = """
from dask_cloudprovider.aws import EC2Cluster

with EC2Cluster(**settings) as cluster:
    work(cluster)
"""


@pytest.fixture
def shell(shell, cloud):
    (group,) = cloud.aws("ec2").describe_security_groups()["SecurityGroups"]
    prelude = PRELUDE.format(image=IMAGE, group=group["GroupId"])
    shell.write("etl.py", prelude + UNCHANGED)
    shell.write("attached.py", prelude + ATTACHED)
    shell.write(
        "narrow.py", prelude + "import boto3\n" + ATTACHED.replace("attach()", "attach(boto3)")
    )
    shell.install("python", f'exec "{PYTHON}" "$@"')
    # isolated.sh routes the instances' addresses here, so this is every cluster's scheduler.
    scheduler = shell.start(f'"{PYTHON.with_name("dask")}" scheduler --no-dashboard')
    scheduler.until(lambda: "Scheduler at" in scheduler.output, "the scheduler")
    return shell


def working(shell, recipe):
    job = shell.start(recipe)
    job.until(lambda: "working" in job.output, "the cluster")
    return job


@pytest.mark.parametrize("recipe", RECIPES)
def test_killed_mid_launch_leaves_nothing_running(shell, cloud, stack, recipe):
    cloud.stall_launch(2)
    job = shell.start(recipe)
    job.until(lambda: cloud.stalled.is_set() and len(cloud.running()) == 3, "the workers")
    job.kill()
    assert cloud.states() == ["running"] * 3

    stack.wait_for_event("torn_down", name=NAME)
    assert cloud.states() == ["terminated"] * 3


@pytest.mark.parametrize(
    ("recipe", "code", "launched"), [(AUTO_TAG, 0, 6), (ATTACH, 1, 3)], ids=["auto-tag", "attach"]
)
def test_running_again_leaves_the_live_cluster_untouched_even_in_an_outage(
    shell, cloud, client, recipe, code, launched
):
    working(shell, recipe)
    live = cloud.running()
    assert list(live.values()) == [client.status(NAME)["id"]] * 3

    second = shell.start(recipe)
    assert second.finish() != 0
    assert NAME in second.output
    assert len(cloud.instances()) == 3

    assert "cannot reach leaksweep" in shell.run(recipe, code=code, **OUTAGE)
    assert (cloud.running(), len(cloud.instances())) == (live, launched)


@pytest.mark.parametrize("recipe", RECIPES)
def test_script_that_finishes_ends_its_intent(shell, cloud, client, recipe):
    shell.run(recipe)
    assert (cloud.states(), client.status(NAME)["gate"]) == (["terminated"] * 3, "open")


def test_attaching_boto3_alone_misses_the_cluster(shell, cloud):
    working(shell, "python narrow.py")
    assert list(cloud.running().values()) == [None] * 3
