"""The programs that `make e2e` installs, and how to run and wait for things."""

import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
UV = ROOT / ".tools/uv/bin/uv"
SAM = os.environ.get("SAM_CLI", ROOT / ".tools/sam/bin/sam")
MINISTACK_PYTHON = os.environ.get("MINISTACK_PYTHON", ROOT / ".tools/ministack/bin/python")

# With these, a request for any host but this one fails on loopback.
LOOPBACK_ONLY = {
    **dict.fromkeys(("http_proxy", "https_proxy"), "http://127.0.0.1:9"),
    "no_proxy": "127.0.0.1",
}


def run(*command, env=None, cwd=ROOT, expect=0):
    done = subprocess.run(
        command,
        env={**os.environ, **(env or {})},
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == expect, f"{command}\n{done.stdout}\n{done.stderr}"
    return done


def wait_for(what, check, patience=60):
    """Return the first true result. `patience` only keeps a broken run from hanging."""
    deadline = time.monotonic() + patience
    while not (result := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(1)
    return result
