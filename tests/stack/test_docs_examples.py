"""Runs the examples in the docs, as they are written, against `leaksweep local`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import boto3
import pytest

from leaksweep import Client
from tests.support.docs import examples
from tests.support.local import PATIENCE, local_stack

ROOT = Path(__file__).parents[2]
AWS_CLI = Path(os.environ.get("AWS_CLI", ROOT / ".tools/awscli/bin/aws"))


@pytest.fixture(scope="module")
def stack():
    with local_stack("--no-schedule") as running:
        yield running


@pytest.fixture(scope="module")
def client(stack):
    return Client(url=stack.url, session=boto3.Session("local", "local"))


def run(stack, *command, first_on_path=(), cwd=None):
    folders = [*first_on_path, Path(sys.executable).parent, AWS_CLI.parent, os.environ["PATH"]]
    env = stack.env | {"PATH": os.pathsep.join(map(str, folders))}
    how = {"env": env, "cwd": cwd, "capture_output": True, "text": True, "timeout": 2 * PATIENCE}
    done = subprocess.run(command, **how)
    assert done.returncode == 0, done.stderr
    return done.stdout


def states(stack, intent):
    """Ask EC2 about whatever bears the intent's tag."""
    filters = [{"Name": "tag:leaksweep-intent", "Values": [intent["id"]]}]
    found = stack.ec2.describe_instances(Filters=filters)["Reservations"]
    return [each["State"]["Name"] for reservation in found for each in reservation["Instances"]]


def test_uninstalling_lists_and_deletes_only_this_deployments_snapshots(stack):
    ec2, ours = stack.ec2, {"leaksweep-undo": f"team-{'a' * 20}", "leaksweep-cluster": "train 7"}
    volume = ec2.create_volume(AvailabilityZone="us-east-1a", Size=9)["VolumeId"]

    def tagged(made, tags):
        ec2.create_tags(Resources=[made], Tags=[{"Key": k, "Value": v} for k, v in tags.items()])
        return made

    others = [{"leaksweep-undo": f"team-2-{'a' * 20}"}, {"leaksweep-intent": f"team-{'a' * 20}"}]
    due, kept, *spared = (
        tagged(ec2.create_snapshot(VolumeId=volume)["SnapshotId"], tags)
        for tags in (ours, ours | {"leaksweep-keep": ""}, *others)
    )
    _, image = (
        tagged(ec2.register_image(Name=f"image-{n}")["ImageId"], tags)
        for n, tags in enumerate((ours, others[0]))
    )
    listing, deleting = examples("deploy.md", "sh", "Uninstalling")

    script = f"DEPLOYMENT=team REGIONS='eu-west-1 us-east-1'\n{listing}{deleting}"
    printed = run(stack, "bash", "-ec", script).splitlines()

    listed = {line for line in printed if "snap-" in line}
    assert listed == {f"us-east-1\t{each}\ttrain 7\t9" for each in (due, kept)}
    left = ec2.describe_snapshots(Filters=[{"Name": "volume-id", "Values": [volume]}])["Snapshots"]
    assert {each["SnapshotId"] for each in left} == {kept, *spared}
    assert [each["ImageId"] for each in ec2.describe_images(Owners=["self"])["Images"]] == [image]


def test_python_examples(stack, client):
    printed = run(stack, sys.executable, "-c", "\n".join(examples("python.md", "python")))
    assert {line.split()[0] for line in printed.splitlines()} >= {"etl", "train-7", "train-8"}
    made = (each for each in client.list(all=True) if each["name"].startswith(("ci", "etl", "tr")))
    assert sorted((each["name"], states(stack, each)) for each in made) == [
        ("ci-1234", ["terminated"] * 2),
        ("etl", ["terminated"] * 4),
        ("train-7", ["running"] * 2),
        ("train-8", ["running"] * 2),
        ("train-8", ["terminated"] * 2),
    ]
    notebook = client.status("notebook")
    assert (notebook["keep_stopped"], notebook["hold_reason"]) == ("3d", "paper deadline")


@pytest.mark.parametrize("number", [0, 1], ids=["auto-tag", "explicit"])
def test_aws_cli_under_run(stack, client, tmp_path, number):
    (tmp_path / "tests.sh").write_text("#!/bin/sh\necho tested under $LEAKSWEEP_INTENT\n")
    (tmp_path / "tests.sh").chmod(0o755)
    script = examples("launchers.md", "sh", "AWS CLI")[number]
    _, intent_id = run(stack, "sh", "-c", script, cwd=tmp_path).split("tested under ")
    assert states(stack, client.status(intent_id.strip())) == ["terminated"] * 2


def test_aws_cli_step_by_step_fails_over(stack, client, tmp_path):
    flaky = tmp_path / "aws"  # In the first zone it launches, and then fails.
    flaky.write_text(f'#!/bin/sh\n"{AWS_CLI}" "$@" && case "$*" in *us-east-1a*) exit 254; esac\n')
    flaky.chmod(0o755)
    *_, script = examples("launchers.md", "sh", "AWS CLI")
    run(stack, "sh", "-c", script, first_on_path=[tmp_path])
    tries = [each for each in client.list(all=True) if each["name"] == "dev-box"]
    outcomes = sorted((each["state"], states(stack, each)) for each in tries)
    assert outcomes == [("tearing_down", ["terminated"]), ("up", ["running"])]


@pytest.mark.skipif(not all(map(shutil.which, ["curl", "openssl"])), reason="needs curl, openssl")
def test_curl(stack, client):
    (script,) = examples("api.md", "sh")
    assert json.loads(run(stack, "sh", "-c", script))["id"] == client.status("by-curl")["id"]
