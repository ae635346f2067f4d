"""A user's shell, with a home of its own, in which the tests run recipes."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

PATIENCE = 600  # Only a failing test waits this long. SkyPilot is slow to start on a busy machine.
OUTAGE = {"LEAKSWEEP_URL": "http://127.0.0.1:9"}
_STEERING = ("DASK_", "RAY_", "SKY", "TF_")
_TOOLS = Path(__file__).parents[2] / ".tools"


def tool(variable, default):
    """Return the path that the Makefile exports, or else its default under .tools."""
    return Path(os.environ.get(variable, _TOOLS / default))


class Job:
    """A script in a process session of its own, as a CI runner starts one."""

    def __init__(self, script, folder, env, log):
        self._log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(
                ["sh", "-ec", script],
                cwd=folder,
                env=env,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def until(self, condition, what):
        """Wait for the condition, and fail if the job ends first."""
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self.process.poll() is None, f"the job ended before {what}"
            assert time.monotonic() < deadline, f"gave up waiting for {what}"
            time.sleep(0.2)

    def finish(self, typed=""):
        self.process.communicate(typed.encode(), timeout=PATIENCE)
        return self.process.returncode

    def kill(self):
        kill_session(self.process.pid)
        self.process.stdin.close()
        self.process.wait()


def kill_session(session):
    """Kill all its processes. They are stopped first, so that none can react to another's death."""
    stopped = set()
    while more := _members(session) - stopped:
        _signal(more, signal.SIGSTOP)
        stopped |= more
    _signal(stopped, signal.SIGKILL)


def _members(session):
    members = set()
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(ProcessLookupError):
            if os.getsid(int(entry.name)) == session:
                members.add(int(entry.name))
    return members


def _signal(processes, number):
    for process in processes:
        with suppress(ProcessLookupError):
            os.kill(process, number)


class Shell:
    def __init__(self, home, env):
        self.home, self._jobs = home, []
        self.env = {name: value for name, value in env.items() if not name.startswith(_STEERING)}
        self.env |= {"HOME": str(home), "TMPDIR": str(home)}
        self.add_to_path(Path(sys.executable).parent)
        self.add_to_path(home / "bin")

    def add_to_path(self, folder):
        self.env["PATH"] = f"{folder}{os.pathsep}{self.env['PATH']}"

    def write(self, name, text):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def install(self, name, script):
        """Put a shell script on the PATH."""
        self.write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)

    def stub_remote_access(self):
        """An emulated instance has no SSH server, so every command on one just succeeds."""
        for name in ("ssh", "rsync", "socat", "nc"):
            self.install(name, "exit 0")

    def start(self, script, **env):
        log = self.home / f"job-{len(self._jobs)}.log"
        self._jobs.append(Job(script, self.home, self.env | env, log))
        return self._jobs[-1]

    def run(self, script, code=0, typed="", **env):
        """Run the script, check its exit code, and return what it wrote to either stream."""
        job = self.start(script, **env)
        assert job.finish(typed) == code, job.output
        return job.output

    def close(self):
        for job in self._jobs:
            if job.process.poll() is None:
                job.kill()
            print(f"$ {job.process.args[-1]}\n{job.output}")  # pytest shows it after a failure.
