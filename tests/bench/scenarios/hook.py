"""What the hook of `run --auto-tag` adds to the life of a Python process."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from types import SimpleNamespace

from leaksweep.integrations import auto_tag
from leaksweep.tagger.hook import PACKAGE
from tests.bench.results import Result, number

LAUNCH = SimpleNamespace(id="bench", name="bench", account="1" * 12, regions=[], kinds=["ec2"])
PLAIN = "never imports botocore"
UNCACHED = "the same, where Python cannot cache the hook's bytecode"


def run(rig):
    plain = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    copy = shutil.copytree(
        Path(auto_tag.STARTUP).parent,
        rig.scratch / "tagger",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    with auto_tag.open_journal() as journal:
        hooked = plain | journal.environment(LAUNCH, plain)
        uncached = hooked | {"PYTHONPATH": str(copy / "startup"), "PYTHONDONTWRITEBYTECODE": "1"}
        rows = {
            PLAIN: _compare(rig, "sys", plain, hooked, f"{PACKAGE}.hook"),
            UNCACHED: _compare(rig, "sys", plain, uncached, f"{PACKAGE}.hook"),
            "imports boto3": _compare(rig, "sys, boto3", plain, hooked, f"{PACKAGE}.clients"),
        }
    result = Result(raw=rows)
    result.tables["hook"] = [["a process that", "ms without the hook", "ms that the hook adds"]] + [
        [name, *map(number, figures)] for name, figures in rows.items()
    ]
    added = max(rows[PLAIN][1], rows[UNCACHED][1])
    result.under("Time that `--auto-tag` adds to a process without botocore", added, 20, " ms")
    return result


def _compare(rig, modules, plain, hooked, proof):
    """Return the median without the hook, and the median difference of runs that take turns."""
    command = [sys.executable, "-c", f"import {modules}; print({proof!r} in sys.modules)"]
    pairs = [
        (_time(command, plain, b"False\n"), _time(command, hooked, b"True\n"))
        for _ in range(rig.size(101, 5))
    ]
    return median(before for before, _ in pairs), median(after - before for before, after in pairs)


def _time(command, env, expected):
    start = time.perf_counter()
    printed = subprocess.check_output(command, env=env)
    took = time.perf_counter() - start
    assert printed == expected, f"the process printed {printed!r}"
    return took * 1000
