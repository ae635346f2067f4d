"""The hardware and versions that a result was measured on."""

import os
import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

from tests.bench.endpoints import OFFLINE


def describe(rig):
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    processor = f"{model[1]} ({platform.machine()})" if model else platform.machine()
    ministack, python = _versions(rig.lambda_python[0], "ministack")
    custodian, custodian_python = _versions(rig.custodian_python, "c7n")
    botocore = next(rig.artifact.glob("botocore-*.dist-info")).stem.removeprefix("botocore-")
    return {
        "machine": f"{os.cpu_count()} cores of {processor}, {memory:.0f} GiB, Linux",
        "leaksweep": f"the built artifact, with botocore {botocore}, on Python {python}",
        "Cloud Custodian": f"{custodian}, on Python {custodian_python}",
        "emulators": f"moto {version('moto')}, ministack {ministack}",
    }


def _versions(python, package):
    code = (
        "import importlib.metadata as m, platform;"
        f"print(m.version('{package}'), platform.python_version())"
    )
    return subprocess.check_output([python, "-I", "-c", code], env=OFFLINE, text=True).split()
