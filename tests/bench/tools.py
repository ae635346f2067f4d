"""Finds what `make bench` installs and builds."""

import os
from pathlib import Path

from tests.bench.endpoints import ROOT


def find(variable, default):
    path = Path(os.environ.get(variable, ROOT / default)).absolute()
    if not path.exists():
        raise SystemExit(f"{path} is missing: `make bench` builds it, or set {variable}")
    return path
