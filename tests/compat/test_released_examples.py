"""A program that follows the released docs works with today's client and stack."""

import subprocess
import sys

import boto3

from leaksweep import Client
from tests.support.commits import ROOT
from tests.support.docs import code_blocks
from tests.support.local import PATIENCE, local_stack

RELEASE = "2264999"


def test_released_python_examples_run_unchanged():
    show = ["git", "show", f"{RELEASE}:docs/python.md"]
    program = "\n".join(code_blocks(subprocess.check_output(show, cwd=ROOT, text=True), "python"))

    with local_stack("--no-schedule") as stack:
        subprocess.run([sys.executable, "-c", program], env=stack.env, check=True, timeout=PATIENCE)

        client = Client(url=stack.url, session=boto3.Session("local", "local"))
        made = [
            (each["name"], stack.states([node["id"] for node in each["instances"]]))
            for each in (client.status(one["id"], refresh=True) for one in client.list(all=True))
        ]
        notebook = client.status("notebook")

    assert sorted(made) == [
        ("ci-1234", ["terminated"] * 2),
        ("etl", ["terminated"] * 4),
        ("notebook", ["running"] * 2),
        ("train-7", ["running"] * 2),
        ("train-8", ["running"] * 2),
        ("train-8", ["terminated"] * 2),
    ]
    assert (notebook["keep_stopped"], notebook["hold_reason"]) == ("3d", "paper deadline")
