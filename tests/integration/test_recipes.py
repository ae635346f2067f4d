"""The recipes for launchers that replace live nodes when a tag changes.

The launchers are stubs here, so that CI runs this. tests/launchers has the real ones.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.docs import examples
from tests.support.local import PATIENCE


@pytest.fixture
def during_an_outage(tmp_path):
    for launcher in ("ray", "terraform", "envsubst"):
        (tmp_path / launcher).write_text(f"#!/bin/sh\necho {launcher} ran\n")
        (tmp_path / launcher).chmod(0o755)
    (tmp_path / "cluster.yaml.in").touch()
    path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "LEAKSWEEP_URL": "http://127.0.0.1:9"}
    how = {"env": env, "cwd": tmp_path, "capture_output": True, "text": True, "timeout": PATIENCE}
    return lambda script: subprocess.run(["sh", "-c", script], **how)


@pytest.mark.parametrize("page", ["ray.md", "terraform.md"])
def test_recipe_never_starts_its_launcher_without_an_intent(during_an_outage, page):
    scripts = examples(page, "sh", "The recipe")
    assert scripts
    for script in scripts:
        done = during_an_outage(script)
        assert (done.returncode, done.stdout) == (1, "")
        assert "cannot reach leaksweep" in done.stderr


@pytest.mark.parametrize(("flags", "warned"), [("--reuse", True), ("", False)])
def test_reuse_without_an_intent_warns_before_live_nodes_can_be_replaced(
    during_an_outage, flags, warned
):
    done = during_an_outage(f"leaksweep run dev {flags} -- ray up 2>&1")
    before, ran, _ = " ".join(done.stdout.split()).partition("ray ran")
    assert (done.returncode, ran) == (0, "ray ran")
    assert ("replaces live nodes" in before and "--strict" in before) == warned
