"""Earlier commits of this repository, for what compares the working tree with one."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def export(commit, target):
    """Put the commit's files in a directory that exists."""
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, stdout=subprocess.PIPE)
    if archive.returncode:
        raise SystemExit(f"git cannot export {commit!r}: check the name, or fetch it")
    subprocess.run(["tar", "-x", "-C", target], input=archive.stdout, check=True)
