"""Finds or makes a Python that has leaksweep's dependencies, and runs the main step with it.

Whichever `python3` the runner has runs this file, so it must work on releases older than 3.11.
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

HERE = Path(__file__).resolve().parent
STEP = str(HERE / "step.py")

_RECENT = "import sys; assert sys.version_info >= (3, 11)"
_EQUIPPED = (
    f"{_RECENT}; from importlib.util import find_spec; "
    "assert all(map(find_spec, ['boto3', 'rich', 'typer']))"
)


class CannotInstall(Exception):
    """The message names the cause and the next step."""


def main() -> None:
    # Only this user can read the folder, and the runner removes it after the job.
    folder = Path(tempfile.mkdtemp(prefix="leaksweep-", dir=os.environ.get("RUNNER_TEMP")))
    python = _installed() or _install(folder)
    os.execv(python, [python, "-E", STEP, "main", str(folder)])


def _installed() -> str | None:
    """Return the interpreter of the `leaksweep` command, if the job has that command."""
    command = shutil.which("leaksweep")
    if not command:
        return None
    return _first([str(Path(command).resolve().with_name("python")), sys.executable], _EQUIPPED)


def _install(folder: Path) -> str:
    """Make an environment of the Action's own, which no later `pip install` can disturb."""
    names = [sys.executable, *(f"python3.{minor}" for minor in range(14, 10, -1))]
    base = _first(filter(None, map(shutil.which, names)), _RECENT)
    if not base:
        raise CannotInstall("Python 3.11 or later was not found: run actions/setup-python first")
    scripts = folder / "venv/bin"
    python = str(scripts / "python")
    print("leaksweep: installing its dependencies", flush=True)
    _run([base, "-I", "-m", "venv", str(scripts.parent)], "make a virtual environment")
    pip = [python, "-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    pip += ["--no-input", "--no-compile", "--only-binary=:all:", "--require-hashes"]
    _run([*pip, "--requirement", str(HERE / "requirements.txt")], "install its dependencies")
    if not shutil.which("leaksweep"):
        _record_version(scripts.parent)
        _offer_command(python, folder / "bin")
    return python


def _record_version(venv: Path) -> None:
    """Write what `leaksweep --version` reads, since the code runs from the checkout."""
    project = (HERE.parents[1] / "pyproject.toml").read_text(encoding="utf-8")
    version = re.findall(r'^version = "(.+)"', project, re.MULTILINE)[0]
    record = next(venv.glob("lib/*/site-packages")) / f"leaksweep-{version}.dist-info"
    record.mkdir()
    fields = f"Metadata-Version: 2.1\nName: leaksweep\nVersion: {version}\n"
    (record / "METADATA").write_text(fields)


def _offer_command(python: str, folder: Path) -> None:
    """Put `leaksweep` on the PATH of later steps, in a folder that holds no `python` or `pip`."""
    script = Path(python).with_name("leaksweep")
    script.write_text(f'#!/bin/sh\nexec {shlex.join([python, "-E", STEP, "cli"])} "$@"\n')
    script.chmod(0o755)
    folder.mkdir()
    (folder / "leaksweep").symlink_to(script)
    with open(os.environ["GITHUB_PATH"], "a", encoding="utf-8") as file:
        print(folder, file=file)


def _first(interpreters: Iterable[str], check: str) -> str | None:
    for python in filter(os.path.exists, interpreters):
        done = subprocess.run([python, "-E", "-P", "-c", check], capture_output=True)
        if done.returncode == 0:
            return python
    return None


def _run(command: list[str], purpose: str) -> None:
    if subprocess.run(command).returncode:
        raise CannotInstall(
            f"leaksweep could not {purpose}, for the reason that is printed above: correct that, "
            "or install leaksweep in an earlier step"
        )


if __name__ == "__main__":
    try:
        main()
    except (CannotInstall, OSError) as error:
        print(f"::error title=leaksweep::{' '.join(str(error).replace('%', '%25').split())}")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
