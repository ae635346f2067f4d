"""The functions get bytecode, which halves a cold start, wherever they are built."""

import subprocess
from pathlib import Path

import pytest

from infra import artifact, runtime


@pytest.fixture
def compilers(monkeypatch, tmp_path):
    """Build on a machine without Lambda's Python, and return what each step compiles with."""
    used = []
    monkeypatch.setattr(artifact, "ROOT", tmp_path)
    monkeypatch.setattr(runtime, "find", lambda: None)
    monkeypatch.setattr(artifact.shutil, "copytree", lambda *_, **__: None)
    monkeypatch.setattr(artifact.models, "trim", lambda *_: None)
    monkeypatch.setattr(artifact, "_dependencies", lambda _, python: used.append(python))
    monkeypatch.setattr(artifact, "_add_bytecode", lambda _, __, python: used.append(python))
    return used


def test_build_fetches_the_python_that_it_needs_for_bytecode(compilers, monkeypatch, tmp_path):
    monkeypatch.setattr(runtime, "install", lambda *_: Path("fetched"))
    artifact.build(tmp_path / "artifact", "uv")
    assert compilers == [Path("fetched")] * 2


def test_build_that_cannot_fetch_it_warns_and_goes_on(compilers, monkeypatch, tmp_path, capsys):
    def offline(*_):
        raise subprocess.CalledProcessError(1, "uv")

    monkeypatch.setattr(runtime, "install", offline)
    artifact.build(tmp_path / "artifact", "uv")
    assert compilers == [None] * 2 and "has no bytecode" in capsys.readouterr().err
