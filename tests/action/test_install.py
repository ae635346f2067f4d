"""A runner that has no leaksweep. The other tests' runner has it installed."""

import re
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.action.runner import ACTION, PYTHON, ROOT


@pytest.fixture
def bare(tmp_path):
    """An environment whose PATH has Python, and nothing else."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to(PYTHON)
    return {"PATH": str(tmp_path / "bin"), "PYTHONPATH": ""}


def test_action_installs_what_it_needs_and_offers_the_command(stack, job, bare):
    fresh = job(bare).started()
    nodes = stack.launch(fresh.intent)
    step = fresh.run(
        'leaksweep --version; leaksweep status "$LEAKSWEEP_INTENT"; command -v python3'
    )
    assert step.code == 0 and fresh.outputs["name"] in step.log
    assert step.log.startswith(f"leaksweep {version('leaksweep')}\n")
    assert step.log.endswith(f"{bare['PATH']}/python3\n")
    fresh.env["PATH"] = ""  # The post step does not look for Python again.
    assert (fresh.post().code, stack.states(nodes)) == (0, ["terminated"])


def test_installed_leaksweep_is_used_without_a_download(job):
    installed = job().started()
    assert Path(installed.state["python"]).parent == Path(sys.executable).parent.resolve()
    assert not list(installed.temp.glob("*/venv"))


def test_missing_python_is_named(job, tmp_path):
    without = job({"PATH": str(tmp_path)})
    step = without.main()
    assert step.code == 1 and "needs Python 3.11 or later" in step.errors
    assert without.post().code == 0


def test_pins_are_those_that_the_tests_run_with():
    def pins(file):
        return set(re.findall(r"^[\w.-]+==\S+", file.read_text(), re.MULTILINE))

    own = pins(ACTION / "requirements.txt")
    assert own and own <= pins(ROOT / "infra/requirements/dev.txt"), "run `make pins`"
