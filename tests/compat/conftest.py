"""The previous release, exported from git."""

import importlib
import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.support.commits import ROOT, export

COMMIT = "1d790c1"
PACKAGE = "leaksweep_previous"


@pytest.fixture(scope="session")
def previous_tree(tmp_path_factory):
    """A directory with that commit's files, unchanged."""
    ask = ["git", "cat-file", "-e", f"{COMMIT}^{{commit}}"]
    if not shutil.which("git") or subprocess.run(ask, cwd=ROOT, capture_output=True).returncode:
        pytest.skip(
            f"git cannot find commit {COMMIT}: use a full clone, or `git fetch --unshallow`"
        )
    tree = tmp_path_factory.mktemp("previous")
    export(COMMIT, tree)
    return tree


@pytest.fixture(scope="session")
def previous(previous_tree, tmp_path_factory):
    """That commit's code under another package name, so that both releases can share one fake AWS.

    Only its import statements are changed.
    """
    folder = tmp_path_factory.mktemp("renamed")
    package = shutil.copytree(previous_tree / "functions" / "leaksweep", folder / PACKAGE)
    shutil.copy(previous_tree / "tests" / "fakes" / "world.py", package)
    for file in package.rglob("*.py"):
        source = file.read_text()
        file.write_text(re.sub(r"(?m)^( *(?:from|import) )leaksweep\b", rf"\1{PACKAGE}", source))

    def load(name):
        return importlib.import_module(f"{PACKAGE}.{name}")

    sys.path.insert(0, str(folder))
    yield SimpleNamespace(
        World=load("world").World,
        launch=load("service.launch"),
        operations=load("service.operations"),
        queries=load("service.queries"),
        views=load("handlers.views"),
    )
    sys.path.remove(str(folder))
