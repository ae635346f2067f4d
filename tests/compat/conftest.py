"""The released commits, exported from git. `first` wrote format 1, and `second` format 2."""

import importlib
import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.support.commits import ROOT, export


def released(commit, tmp_path_factory):
    """Yield that commit's code under another package name, so that two can share one fake AWS.

    Only its import statements are changed.
    """
    ask = ["git", "cat-file", "-e", f"{commit}^{{commit}}"]
    if not shutil.which("git") or subprocess.run(ask, cwd=ROOT, capture_output=True).returncode:
        pytest.skip(
            f"git cannot find commit {commit}: use a full clone, or `git fetch --unshallow`"
        )
    tree, name = tmp_path_factory.mktemp("release"), f"leaksweep_{commit}"
    export(commit, tree)
    package = shutil.copytree(tree / "functions" / "leaksweep", tree / "renamed" / name)
    shutil.copy(tree / "tests" / "fakes" / "world.py", package)
    for file in package.rglob("*.py"):
        source = file.read_text()
        file.write_text(re.sub(r"(?m)^( *(?:from|import) )leaksweep\b", rf"\1{name}", source))

    def load(module):
        return importlib.import_module(f"{name}.{module}")

    sys.path.insert(0, str(package.parent))
    yield SimpleNamespace(
        load=load,
        World=load("world").World,
        launch=load("service.launch"),
        queries=load("service.queries"),
        views=load("handlers.views"),
    )
    sys.path.remove(str(package.parent))


@pytest.fixture(scope="session")
def first(tmp_path_factory):
    yield from released("1d790c1", tmp_path_factory)


@pytest.fixture(scope="session")
def second(tmp_path_factory):
    yield from released("2264999", tmp_path_factory)
