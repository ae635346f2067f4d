"""Stands in for Runner.Worker: it is the parent of each step, which it reads as a line of JSON."""

import json
import subprocess
import sys

for line in sys.stdin:
    done = subprocess.run(
        **json.loads(line),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,  # Like the runner, this waits until nothing holds the pipe open.
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    print(json.dumps([done.returncode, done.stdout]), flush=True)
