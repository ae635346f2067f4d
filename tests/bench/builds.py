"""The versions of leaksweep that can be measured: the working tree's, or a commit's."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.bench import tools
from tests.bench.endpoints import ROOT
from tests.support.commits import export


@dataclass(frozen=True)
class Build:
    name: str
    artifact: Path
    template: Path


def of_working_tree():
    artifact = tools.find("ARTIFACT", "build/artifact")
    return Build("the working tree", artifact, ROOT / "template.yaml")


def of_commit(revision):
    """Export the commit, and build it with its own code and pins. The result is kept."""
    commit = _resolve(revision)
    home = ROOT / "build/commits" / commit
    source, unfinished, artifact = home / "source", home / "unfinished", home / "artifact"
    if not artifact.exists():
        print(f"Building {commit} in {home}", flush=True)
        shutil.rmtree(home, ignore_errors=True)
        source.mkdir(parents=True)
        export(commit, source)
        uv = tools.find("UV", ".tools/uv/bin/uv")
        # -E keeps the working tree's `infra` out of reach, should PYTHONPATH name it.
        command = [sys.executable, "-E", "-m", "infra.artifact", "--uv", uv, unfinished]
        if subprocess.run(command, cwd=source, check=False).returncode:
            raise SystemExit(f"{commit} did not build with its own infra.artifact: see above")
        unfinished.rename(artifact)
    return Build(commit, artifact, source / "template.yaml")


def _resolve(revision):
    command = ["git", "rev-parse", "--verify", "--quiet", "--short=12", f"{revision}^{{commit}}"]
    answer = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    if answer.returncode:
        raise SystemExit(f"git knows no commit {revision!r}: check the name, or fetch it")
    return answer.stdout.strip()
