"""The previous release's client, against today's stack."""

import json
import re
import subprocess
import sys

import boto3
import pytest

from leaksweep import Client
from tests.support.local import IMAGE, PATIENCE, local_stack

ONE = {"ImageId": IMAGE, "MinCount": 1, "MaxCount": 1}


@pytest.fixture(scope="module")
def stack(previous_tree):
    with local_stack("--no-schedule") as running:
        yield running


@pytest.fixture(scope="module")
def python(stack, previous_tree):
    """Run Python with the previous release in place of this one, and return what it prints."""

    def run(*arguments, code=0):
        env = stack.env | {"PYTHONPATH": str(previous_tree / "functions")}
        done = subprocess.run(
            [sys.executable, *arguments], env=env, capture_output=True, text=True, timeout=PATIENCE
        )
        assert done.returncode == code, done.stderr
        assert "unexpected" not in done.stderr
        return done.stdout

    assert run("-c", "import leaksweep; print(leaksweep.__file__)").startswith(str(previous_tree))
    return run


def test_previous_python_client_runs_the_examples_of_its_own_docs(stack, python, previous_tree):
    page = (previous_tree / "docs" / "python.md").read_text()
    python("-c", "\n".join(re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)))

    def states(intent):
        return stack.states(
            [each["id"] for each in Client(url=stack.url).status(intent)["instances"]]
        )

    intents = Client(url=stack.url).list(all=True)
    made = (each for each in intents if each["name"].startswith(("ci", "etl", "train")))
    assert sorted((each["name"], states(each["id"])) for each in made) == [
        ("ci-1234", ["terminated"] * 2),
        ("etl", ["terminated"] * 4),
        ("train-7", ["running"] * 2),
        ("train-8", ["running"] * 2),
        ("train-8", ["terminated"] * 2),
    ]


def test_previous_command_line_takes_a_cluster_through_its_life(stack, python):
    def leaksweep(line, code=0):
        return python("-m", "leaksweep", *line.split(), code=code)

    opened = json.loads(leaksweep("open web --ttl 1h --json"))
    (node,) = stack.launch(opened["id"])
    leaksweep(f"renew {opened['id']} --token {opened['token']}")
    leaksweep(f"up {opened['id']} --token {opened['token']} --instance {node}")
    leaksweep("open web", code=3)
    assert (
        leaksweep("run web --reuse --strict -- printenv LEAKSWEEP_INTENT").strip() == opened["id"]
    )
    for line in ("extend web 1h", "hold web", "release web", "pause", "resume --yes", "sweep"):
        leaksweep(line)
    assert "web" in leaksweep("status")
    assert node in leaksweep("status web --refresh")
    assert "extended" in leaksweep(f"explain {node}")
    leaksweep("down web --yes")
    assert stack.states([node]) == ["terminated"]

    (node,) = (i["InstanceId"] for i in stack.ec2.run_instances(**ONE)["Instances"])
    assert "Tagged 1 instance." in leaksweep(f"adopt found --forever --instance {node}")

    failed = json.loads(leaksweep("open doomed --json"))
    (node,) = stack.launch(failed["id"])
    leaksweep(f"fail {failed['id']} --token {failed['token']} --instance {node}")
    assert stack.states([node]) == ["terminated"]


def test_previous_client_reads_and_renews_an_intent_with_its_own_lease(stack, python):
    opened = Client(url=stack.url, session=boto3.Session("local", "local")).open(
        "patient", lease="1h"
    )
    renew = ["renew", opened["id"], "--token", opened["token"], "--json"]
    assert json.loads(python("-m", "leaksweep", *renew))["lease_seconds"] == 3600
