import contextlib
import os
import signal
import subprocess

import pytest


@pytest.fixture
def spawn(stack, tmp_path):
    """Start a command against the stack. Return its process, and the file that has its stderr."""
    processes = []

    def start(command, env):
        errors = tmp_path / f"{len(processes)}.err"
        with errors.open("w") as file:
            process = subprocess.Popen(
                command,
                env=stack.env | env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=file,
                text=True,
                start_new_session=True,
                # A test run in a shell's background ignores Ctrl-C, and its children inherit that.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        processes.append(process)
        return process, errors

    yield start
    for process in processes:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
