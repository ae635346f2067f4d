"""Runs a job's steps as GitHub's runner does, going by what action.yml says."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
ACTION = ROOT / "infra/action"
MANIFEST = yaml.safe_load((ACTION / "action.yml").read_text())
AWS_CLI = Path(os.environ.get("AWS_CLI", ROOT / ".tools/awscli/bin/aws"))
NODE = shutil.which("node")
PYTHON = Path(sys.executable).resolve()  # It is outside the virtual environment.
WITH_LEAKSWEEP = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


@dataclass
class Step:
    code: int
    log: str

    @property
    def commands(self):
        """The workflow commands in the log, in both of the forms that the runner reads."""
        found = []
        for line in re.split(r"[\r\n]", self.log):
            if match := re.match(r"\s*::([a-z-]+).*?::(.*)", line) or re.search(
                r"##\[([a-z-]+).*?\](.*)", line
            ):
                text = match[2].replace("%0D", "\r").replace("%0A", "\n").replace("%25", "%")
                found.append((match[1], text))
        return found

    @property
    def warnings(self):
        return "\n".join(text for command, text in self.commands if command == "warning")

    @property
    def errors(self):
        return "\n".join(text for command, text in self.commands if command == "error")


class Job:
    """One job that uses the action once. It never kills the job's processes before `close`."""

    def __init__(self, folder, env, inputs, worker="Runner.Worker"):
        self.folder, self.inputs = folder, inputs
        self.temp, self.workspace = folder / "temp dir", folder / "workspace"
        self.temp.mkdir(parents=True)
        self.workspace.mkdir()
        self.status, self.state, self.outputs = "success", {}, {}
        self.env = {
            **env,
            "GITHUB_REPOSITORY": "example/shop",
            "GITHUB_JOB": "gpu-tests",
            "GITHUB_RUN_ID": "8123456789",
            "GITHUB_RUN_ATTEMPT": "2",
            "RUNNER_TEMP": str(self.temp),
            "RUNNER_TRACKING_ID": f"github_{uuid.uuid4()}",
        }
        (folder / worker).symlink_to(PYTHON)
        self.worker = subprocess.Popen(
            [folder / worker, "-I", Path(__file__).with_name("worker.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    @property
    def intent(self):
        return self.outputs["intent"]

    def main(self):
        return self._action("main")

    def started(self):
        step = self.main()
        assert step.code == 0, step.log
        return self

    def post(self):
        assert MANIFEST["runs"]["post-if"] == "always()"
        return self._action("post")

    def run(self, script, **env):
        return self._step([shutil.which("bash"), "--noprofile", "--norc", "-ec", script], env)

    def processes(self):
        """Return the command line of each process that the job's steps have left, by its id."""
        mark, found = self.env["RUNNER_TRACKING_ID"].encode(), {}
        for each in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if mark in (each / "environ").read_bytes():
                    found[int(each.name)] = (each / "cmdline").read_text().replace("\0", " ")
        return found

    def signal(self, number, matching=""):
        """Signal those of the job's own processes that match, and return how many there were."""
        chosen = [pid for pid, line in self.processes().items() if matching in line]
        for pid in chosen:
            with suppress(ProcessLookupError):
                os.kill(pid, number)
        return len(chosen)

    def close(self):
        self.worker.kill()
        self.worker.communicate()
        self.signal(signal.SIGKILL)

    def _action(self, stage):
        assert set(self.inputs) <= set(MANIFEST["inputs"])
        defaults = {name: each.get("default", "") for name, each in MANIFEST["inputs"].items()}
        env = {
            f"INPUT_{name.upper()}": value.replace("${{ job.status }}", self.status)
            for name, value in (defaults | self.inputs).items()
        }
        env |= {f"STATE_{name}": value for name, value in self.state.items()}
        return self._step([NODE, str(ACTION / MANIFEST["runs"][stage])], env)

    def _step(self, command, env):
        files = {name: self.folder / name for name in ("ENV", "OUTPUT", "STATE", "PATH")}
        for file in files.values():
            file.write_text("")
        env = self.env | env | {f"GITHUB_{name}": str(file) for name, file in files.items()}
        request = {"args": command, "env": env, "cwd": str(self.workspace)}
        print(json.dumps(request), file=self.worker.stdin, flush=True)
        step = Step(*json.loads(self.worker.stdout.readline()))
        print(step.log)  # pytest shows it when a test has failed.
        for name, values in (("ENV", self.env), ("OUTPUT", self.outputs), ("STATE", self.state)):
            values.update(line.split("=", 1) for line in files[name].read_text().splitlines())
        for line in files["PATH"].read_text().splitlines():
            self.env["PATH"] = f"{line}{os.pathsep}{self.env['PATH']}"
        assert set(self.outputs) <= set(MANIFEST["outputs"])
        if step.code and self.status == "success":
            self.status = "failure"
        return step
