"""docs/terraform.md, with the real Terraform. It dials no instance, so it needs no namespace."""

import json
from pathlib import Path

import pytest

from tests.launchers.shell import OUTAGE, tool
from tests.support.docs import examples

PREFIX = tool("TERRAFORM_PREFIX", "terraform")
PROVIDER, GROUP_TAG = examples("terraform.md", "hcl")
(APPLY,) = examples("terraform.md", "sh", "The recipe")
NAME = "preview-42"
GROUP = Path(__file__).with_name("group.tf").read_text()
PREVIEW = Path(__file__).with_name("preview.tf").read_text()


def instance(name):
    return f"""
        resource "aws_instance" "{name}" {{
          ami           = "ami-12c6146b"
          instance_type = "m5.large"
        }}
    """


@pytest.fixture
def shell(shell):
    shell.add_to_path(PREFIX / "bin")
    shell.env["CHECKPOINT_DISABLE"] = "1"
    shell.write("provider.tf", PROVIDER)
    shell.write("main.tf", instance("app"))
    shell.run(f'terraform init -plugin-dir="{PREFIX}/plugins"')
    return shell


def billing(cloud):
    """Ask each service itself for all that costs money, whatever its tags."""
    ec2 = cloud.aws("ec2")
    instances = cloud.instances()
    gateways = ec2.describe_nat_gateways()["NatGateways"]
    balancers = cloud.aws("elbv2").describe_load_balancers()["LoadBalancers"]
    databases = cloud.aws("rds").describe_db_instances()["DBInstances"]
    found = {
        "instance": [i["InstanceId"] for i in instances if i["State"]["Name"] != "terminated"],
        "volume": [each["VolumeId"] for each in ec2.describe_volumes()["Volumes"]],
        "address": [each["AllocationId"] for each in ec2.describe_addresses()["Addresses"]],
        "gateway": [each["NatGatewayId"] for each in gateways if each["State"] != "deleted"],
        "balancer": [each["LoadBalancerArn"] for each in balancers],
        "database": [each["DBInstanceArn"] for each in databases],
    }
    return {kind: ids for kind, ids in found.items() if ids}


def recorded_types(folder):
    """Return the types of resource that `terraform destroy` would still know of."""
    state = folder / "terraform.tfstate"
    text = state.read_text() if state.exists() else ""
    return (
        {each["type"] for each in json.loads(text)["resources"] if each["instances"]}
        if text
        else set()
    )


def test_apply_killed_mid_launch_leaves_nothing_running(shell, cloud, stack):
    cloud.stall_launch()
    job = shell.start(APPLY)
    job.until(cloud.stalled.is_set, "RunInstances")
    job.kill()
    assert (cloud.states(), recorded_types(shell.home)) == (["running"], set())

    stack.wait_for_event("closed", name=NAME)
    assert billing(cloud) == {}


@pytest.mark.parametrize(
    ("kinds", "stays"),
    [("ec2", {"address", "gateway", "balancer", "database"}), ("all", {"address", "database"})],
)
def test_killed_apply_leaves_nothing_that_bills_unnamed(shell, cloud, stack, stays):
    shell.write("main.tf", PREVIEW)
    job = shell.start(APPLY)
    job.until(lambda: len(billing(cloud)) == 6, "one of each kind")
    job.kill()
    assert "aws_db_instance" not in recorded_types(shell.home)

    closed = stack.wait_for_event("closed", name=NAME)

    left = billing(cloud)
    assert left.keys() == stays
    ids = {each for of_a_kind in left.values() for each in of_a_kind}
    still_billing = closed["reason"].partition("Still billing:")[2].partition("Left at no")[0]
    assert [each for each in ids if each not in still_billing] == []
    assert ids <= set(stack.wait_for_event("left_behind", name=NAME)["resources"])
    shown = json.loads(stack.run("status", closed["intent"], "--json").stdout)["resources"]
    assert ids <= {each["id"] for each in shown if each["delete_command"]}
    assert stack.events("teardown_failed") == []


def test_applying_again_leaves_the_cluster_untouched_even_in_an_outage(shell, cloud, client):
    shell.run(APPLY)
    intent, live = client.status(NAME), cloud.running()
    assert list(live.values()) == [intent["id"]]

    assert "cannot reach leaksweep" in shell.run(APPLY, code=1, **OUTAGE)
    assert "No changes" in shell.run(APPLY)

    after = client.status(NAME)
    assert (after["state"], after["expires_at"] > intent["expires_at"]) == ("up", True)
    assert cloud.running() == live


def test_failed_second_apply_leaves_the_cluster_up(shell, cloud, client):
    shell.run(APPLY)
    live = cloud.running()
    shell.write("more.tf", instance("more"))
    cloud.refused.add("RunInstances")

    assert "UnauthorizedOperation" in shell.run(APPLY, code=1)
    assert (client.status(NAME)["state"], cloud.running()) == ("up", live)


def test_apply_outside_the_recipe_plans_to_drop_the_tag_and_adds_no_member(shell, cloud):
    shell.run(APPLY)
    ((node, intent),) = cloud.running().items()
    shell.write("more.tf", instance("more"))

    assert f'"{intent}" -> null' in shell.run("terraform apply -auto-approve -no-color")
    (added,) = (tag for each, tag in cloud.running().items() if each != node)
    assert not added


def test_existing_cluster_is_adopted_in_place(shell, cloud, client):
    shell.write("provider.tf", "")
    shell.run("terraform apply -auto-approve")
    (node,) = cloud.running()

    shell.run(f"leaksweep adopt {NAME} --instance {node} --ttl 8h --yes")
    intent = client.status(NAME)["id"]
    shell.write("provider.tf", PROVIDER)
    plan = shell.run(f"terraform plan -no-color -var leaksweep_intent={intent}")
    assert "No changes" in plan or "0 to add, 1 to change, 0 to destroy" in plan
    shell.run(APPLY)
    assert cloud.running() == {node: intent}

    shell.run(f"leaksweep down {NAME} --yes")
    assert cloud.states() == ["terminated"]


def test_default_tags_reach_what_is_in_the_state_already(shell, cloud):
    """This is why --auto-tag leaves Terraform alone."""
    shell.write("provider.tf", "")
    shell.run("terraform apply -auto-approve")
    (node,) = cloud.running()
    shell.run("env TF_AWS_DEFAULT_TAGS_leaksweep-intent=another terraform apply -auto-approve")
    assert cloud.running() == {node: "another"}


def test_default_tags_miss_an_auto_scaling_group(shell, cloud):
    shell.write("main.tf", GROUP)
    shell.run(APPLY)
    (group,) = cloud.aws("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"]
    assert (group["Tags"], list(cloud.running().values())) == ([], [None])


def test_auto_scaling_group_with_a_tag_of_its_own_is_torn_down(shell, cloud, stack, client):
    shell.write("main.tf", GROUP.replace("  launch_template {", f"{GROUP_TAG}launch_template {{"))
    shell.run(APPLY)
    assert list(cloud.running().values()) == [client.status(NAME)["id"]]

    shell.run(f"leaksweep down {NAME} --yes")
    stack.wait_for_event("closed", name=NAME)
    assert cloud.aws("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"] == []
    assert cloud.running() == {}


def test_auto_tag_leaves_terraform_alone(shell, cloud):
    shell.write("provider.tf", "")
    shell.run(APPLY)
    assert list(cloud.running().values()) == [None]
