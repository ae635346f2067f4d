"""docs/ray.md, with the real `ray up` and the real autoscaler."""

import json

import pytest
import yaml

from tests.launchers.cloud import PROFILE, intent_of
from tests.launchers.shell import OUTAGE, tool
from tests.support.docs import examples
from tests.support.local import IMAGE

pytestmark = pytest.mark.usefixtures("isolated")

RAY = tool("RAY_CLI", "ray/bin/ray")
(ADDITIONS,) = map(yaml.safe_load, examples("ray.md", "yaml"))
(UP,) = examples("ray.md", "sh")
NAME = "ray-train"
HEAD, WORKER = "ray.head.default", "ray.worker.default"
PLAIN_UP = "ray up --yes cluster.yaml"


def cluster_file(*additions, name="train"):
    node = {"InstanceType": "m5.large", "ImageId": IMAGE, "IamInstanceProfile": {"Name": PROFILE}}
    config = {
        "cluster_name": name,
        "provider": {"type": "aws", "region": "us-east-1"},
        "auth": {"ssh_user": "ubuntu"},
        "docker": {},
        "head_node_type": HEAD,
        "available_node_types": {
            HEAD: {"resources": {}, "node_config": dict(node)},
            WORKER: {"resources": {}, "node_config": dict(node), "min_workers": 2},
        },
    }
    for addition in additions:
        config = merged(config, addition)
    return json.dumps(config)


def merged(base, addition):
    if not (isinstance(base, dict) and isinstance(addition, dict)):
        return addition
    return base | {key: merged(base.get(key), value) for key, value in addition.items()}


@pytest.fixture
def shell(shell):
    shell.stub_remote_access()
    # What Ray copies to the head's home lands in ours, where `autoscale` reads it.
    shell.install(
        "rsync",
        'for last; do source=$target target=$last; done; cp "$source" ~/"${target##*/}" || true',
    )
    shell.install("ray", f'RAY_USAGE_STATS_ENABLED=0 exec "{RAY}" "$@"')
    shell.write("cluster.yaml.in", cluster_file(ADDITIONS))
    return shell


def autoscale(shell, cloud):
    """Stand in for the head: run Ray there, outside any `leaksweep run`, until it has workers."""
    (head,) = cloud.running()
    job = shell.start(
        "ray start --head --block --node-ip-address=127.0.0.1 --include-dashboard=false "
        "--object-store-memory=100000000 --autoscaling-config=$HOME/ray_bootstrap_config.yaml",
        RAY_enable_autoscaler_v2="1",
        RAY_CLOUD_INSTANCE_ID=head,
        RAY_NODE_TYPE_NAME=HEAD,
        RAY_TMPDIR=str(shell.home),
    )
    job.until(lambda: len(cloud.running()) == 3, "two workers")
    job.kill()


def test_killed_mid_launch_leaves_nothing_running(shell, cloud, stack):
    cloud.stall_launch()
    job = shell.start(UP)
    job.until(cloud.stalled.is_set, "RunInstances")
    job.kill()
    assert cloud.states() == ["running"]

    stack.wait_for_event("torn_down", name=NAME)
    assert cloud.states() == ["terminated"]


def test_launching_again_leaves_the_cluster_untouched_even_in_an_outage(shell, cloud, client):
    shell.run(UP)
    autoscale(shell, cloud)
    intent, live = client.status(NAME), cloud.running()
    assert list(live.values()) == [intent["id"]] * 3

    assert "cannot reach leaksweep" in shell.run(UP, code=1, **OUTAGE)
    shell.run(UP)
    shell.run(PLAIN_UP)
    after = client.status(NAME)
    assert (after["state"], after["expires_at"] > intent["expires_at"]) == ("up", True)
    assert cloud.running() == live

    shell.run(f"leaksweep down {NAME} --yes")
    assert cloud.states() == ["terminated"] * 3


def test_head_outlives_a_change_of_the_intents_id(shell, cloud):
    shell.run(UP)
    live = cloud.running()
    assert "untagged" in shell.run(UP.replace(" --strict", ""), **OUTAGE)
    assert cloud.running() == live


def test_tag_in_the_heads_node_config_gets_the_head_replaced(shell, cloud):
    """This is why the recipe leaves the head to automatic tagging."""
    on_the_head = {"available_node_types": {HEAD: ADDITIONS["available_node_types"][WORKER]}}
    shell.write("cluster.yaml.in", cluster_file(ADDITIONS, on_the_head))
    without_the_hook = UP.replace(" --strict", " --no-auto-tag --strict")
    shell.run(without_the_hook)
    live = cloud.running()
    shell.run(UP)
    assert cloud.running() == live

    shell.run(without_the_hook.replace(" --strict", ""), **OUTAGE)
    assert cloud.states() == ["running", "terminated"]
    assert cloud.running().keys().isdisjoint(live)


def test_existing_cluster_is_adopted_and_keeps_its_head(shell, cloud, client):
    shell.write("cluster.yaml", cluster_file())
    shell.run(PLAIN_UP)
    (head,) = cloud.running()

    shell.run(f"leaksweep adopt {NAME} --instance {head} --ttl 12h --yes")
    shell.run(UP)
    intent = client.status(NAME)["id"]
    assert cloud.running() == {head: intent}

    autoscale(shell, cloud)
    assert list(cloud.running().values()) == [intent] * 3


def test_workers_without_the_tag_are_not_covered(shell, cloud, client):
    shell.write("cluster.yaml.in", cluster_file())
    shell.run(UP)
    autoscale(shell, cloud)
    assert list(cloud.running().values()) == [client.status(NAME)["id"], None, None]


def test_key_pair_and_security_group_go_with_the_cluster(shell, cloud, stack, client):
    shell.run(UP)
    first = client.status(NAME)["id"]
    assert made_by_ray(cloud) == {"ray-autoscaler_us-east-1": first, "ray-autoscaler-train": first}

    shell.run(f"ray down --yes cluster.yaml; leaksweep down {NAME} --yes")
    stack.wait_for_event("closed", name=NAME)
    assert (cloud.states(), made_by_ray(cloud)) == (["terminated"], {})

    shell.run(UP)
    second = client.status(NAME)["id"]
    assert list(cloud.running().values()) == [second]
    assert made_by_ray(cloud) == dict.fromkeys(
        ["ray-autoscaler_1_us-east-1", "ray-autoscaler-train"], second
    )


def test_key_pair_stays_while_another_cluster_uses_it(shell, cloud, stack):
    shell.run(UP)
    ours = cloud.running()
    shell.write("other.yaml", cluster_file(name="other"))
    other_up = "ray up --yes --no-config-cache other.yaml"
    shell.run(other_up)
    theirs = {node: tag for node, tag in cloud.running().items() if node not in ours}

    shell.run(f"leaksweep down {NAME} --yes")
    stack.wait_for_event("closed", name=NAME)
    assert "ray-autoscaler_us-east-1" in made_by_ray(cloud)
    shell.run(other_up)  # With another key, Ray would replace that cluster's head.
    assert cloud.running() == theirs


def made_by_ray(cloud):
    ec2 = cloud.aws("ec2")
    keys = {each["KeyName"]: each for each in ec2.describe_key_pairs()["KeyPairs"]}
    groups = {each["GroupName"]: each for each in ec2.describe_security_groups()["SecurityGroups"]}
    return {name: intent_of(each) for name, each in (keys | groups).items() if name != "default"}
