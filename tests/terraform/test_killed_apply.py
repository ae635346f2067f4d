"""Real Terraform under `leaksweep run`, killed mid-apply. `make terraform` runs this."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.local import FAST, LEAKSWEEP, PATIENCE, eventually, local_stack

PREFIX = Path(os.environ["TERRAFORM_PREFIX"])
TERRAFORM = PREFIX / "bin/terraform"


def billing(stack):
    """Ask each service itself for all that costs money, whatever its tags."""
    ec2 = stack.ec2
    instances = [i for r in ec2.describe_instances()["Reservations"] for i in r["Instances"]]
    gateways = ec2.describe_nat_gateways()["NatGateways"]
    balancers = stack.aws("elbv2").describe_load_balancers()["LoadBalancers"]
    databases = stack.aws("rds").describe_db_instances()["DBInstances"]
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


def kill_mid_apply(stack, folder):
    """Kill the whole job, as a CI runner does, once one of each kind exists."""
    shutil.copy(Path(__file__).with_name("main.tf"), folder)
    env = stack.env | {"HOME": str(folder), "CHECKPOINT_DISABLE": "1"}
    init = [TERRAFORM, "init", f"-plugin-dir={PREFIX / 'plugins'}"]
    subprocess.run(init, cwd=folder, env=env, check=True, timeout=PATIENCE)
    apply = [*LEAKSWEEP, "run", "preview", "--strict", "--", TERRAFORM, "apply", "-auto-approve"]
    job = subprocess.Popen(
        apply, cwd=folder, env=env, stdin=subprocess.DEVNULL, start_new_session=True
    )
    try:
        eventually(lambda: len(billing(stack)) == 6 or job.poll() is not None, "the apply")
        assert job.poll() is None, "the apply ended before it could be killed"
    finally:
        session = subprocess.run(["pgrep", "-s", str(job.pid)], capture_output=True, text=True)
        for pid in session.stdout.split():
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        job.wait()


@pytest.mark.parametrize(
    ("kinds", "stays"),
    [("ec2", {"address", "gateway", "balancer", "database"}), ("all", {"address", "database"})],
)
def test_nothing_that_bills_is_left_unnamed(tmp_path, kinds, stays):
    with local_stack(**FAST | {"lease": "15s"}, kinds=kinds) as stack:
        kill_mid_apply(stack, tmp_path)
        assert "aws_db_instance" not in recorded_types(tmp_path)

        closed = stack.wait_for_event("closed", name="preview")

        left = billing(stack)
        assert left.keys() == stays
        ids = {each for of_a_kind in left.values() for each in of_a_kind}
        still_billing = closed["reason"].partition("Still billing:")[2].partition("Left at no")[0]
        assert [each for each in ids if each not in still_billing] == []
        assert ids <= set(stack.wait_for_event("left_behind", name="preview")["resources"])
        shown = json.loads(stack.run("status", closed["intent"], "--json").stdout)["resources"]
        assert ids <= {each["id"] for each in shown if each["delete_command"]}
        assert stack.events("teardown_failed") == []
