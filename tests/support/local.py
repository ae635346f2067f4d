"""Runs `leaksweep local` as a process, on a free port, for the length of a test or a module.

    with local_stack(**FAST) as stack:
        intent = json.loads(stack.run("open", "web", "--json").stdout)
        ids = stack.launch(intent["id"])
        stack.wait_for_event("torn_down", name="web")
        assert stack.states(ids) == ["terminated"]

Starting takes seconds, so share one stack between tests and give each its own names.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import boto3
import botocore.session

from leaksweep.client.transport import Transport

T = TypeVar("T")

LEAKSWEEP = [sys.executable, "-m", "leaksweep"]
FAST = {"period": "1s", "lease": "3s", "grace": "2s", "recheck": "1s", "backoff": "1s"}
IMAGE = "ami-12c6146b"
PATIENCE = 90  # Only a failing test waits this long.


def eventually(condition: Callable[[], T], what: str = "the condition") -> T:
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return result


class LocalStack:
    def __init__(self, process: subprocess.Popen[bytes], folder: Path) -> None:
        self.process = process
        self._folder = folder

    @property
    def stdout(self) -> str:
        return (self._folder / "stdout").read_text()

    @property
    def stderr(self) -> str:
        return (self._folder / "stderr").read_text()

    @cached_property
    def exports(self) -> dict[str, str]:
        """The variables that it printed."""
        lines = (line for line in self.stdout.splitlines() if line.startswith("export "))
        return dict(shlex.split(line)[1].split("=", 1) for line in lines)

    @property
    def env(self) -> dict[str, str]:
        """A whole environment for a process that uses the stack."""
        return {**os.environ, **self.exports}

    @property
    def url(self) -> str:
        return self.exports["LEAKSWEEP_URL"]

    def run(self, *arguments: str, **env: str) -> subprocess.CompletedProcess[str]:
        """Run a leaksweep command against it."""
        return subprocess.run(
            [*LEAKSWEEP, *arguments],
            env=self.env | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )

    def transport(self, key: str = "", token: str | None = None) -> Transport:
        """Sign calls to either API. Each access key is an owner."""
        session = botocore.session.get_session()
        session.set_credentials(key or self.exports["AWS_ACCESS_KEY_ID"], "local", token)
        return Transport(self.url, session)

    def aws(self, service: str, region: str = "us-east-1", **keys: str) -> Any:
        own = f"AWS_ENDPOINT_URL_{service.upper().replace('AUTOS', 'AUTO_S')}"
        url = self.exports.get(own, self.exports["AWS_ENDPOINT_URL"])
        return boto3.client(service, region, endpoint_url=url, **keys)

    @cached_property
    def ec2(self) -> Any:
        return self.aws("ec2")

    def launch(self, intent_id: str, count: int = 1, ec2: Any = None) -> list[str]:
        """Run instances that bear the intent's tag, and return their ids."""
        tags = [{"Key": "leaksweep-intent", "Value": intent_id}]
        reply = (ec2 or self.ec2).run_instances(
            ImageId=IMAGE,
            MinCount=count,
            MaxCount=count,
            TagSpecifications=[{"ResourceType": "instance", "Tags": tags}],
        )
        return [each["InstanceId"] for each in reply["Instances"]]

    def states(self, ids: Sequence[str], ec2: Any = None) -> list[str]:
        found = (ec2 or self.ec2).describe_instances(InstanceIds=list(ids))["Reservations"]
        states = {i["InstanceId"]: i["State"]["Name"] for each in found for i in each["Instances"]}
        return [states[each] for each in ids]

    @cached_property
    def _dynamodb(self) -> Any:
        return self.aws("dynamodb")

    def items(self) -> list[dict[str, Any]]:
        """Everything in the table."""
        pages = self._dynamodb.get_paginator("scan").paginate(TableName="leaksweep")
        return [item for page in pages for item in page["Items"]]

    def events(self, kind: str | None = None, **fields: Any) -> list[dict[str, Any]]:
        """What the events topic's subscriber has received, of this kind and with these fields."""
        *lines, _unfinished = (self._folder / "events").read_text().split("\n")
        wanted = fields | ({"kind": kind} if kind else {})
        return [e for e in map(json.loads, lines) if all(e[k] == v for k, v in wanted.items())]

    def wait_for_event(self, kind: str, **fields: Any) -> dict[str, Any]:
        return eventually(lambda: self.events(kind, **fields), f"a {kind} event with {fields}")[0]

    def stop(self) -> int:
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()


@contextmanager
def local_stack(
    *flags: str, env: Mapping[str, str] | None = None, **settings: object
) -> Iterator[LocalStack]:
    """`flags` are the command's, such as "--no-schedule". `env` adds to its environment.

    On an emulator of the test's own, which has some 40 regions, it watches one unless told.
    """
    if any(flag.startswith("--ec2-endpoint") for flag in flags):
        settings.setdefault("regions", "us-east-1")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [*LEAKSWEEP, "local", "--port=0", f"--events={folder / 'events'}", *flags]
        command += [f"--set={setting}={value}" for setting, value in settings.items()]
        with (folder / "stdout").open("w") as out, (folder / "stderr").open("w") as err:
            process = subprocess.Popen(
                command, stdout=out, stderr=err, env={**os.environ, **(env or {})}
            )
        stack = LocalStack(process, folder)
        try:
            eventually(lambda: "is ready" in stack.stdout or process.poll() is not None, "start-up")
            assert process.poll() is None, stack.stderr
            yield stack
        finally:
            stack.stop()
            print(stack.stderr, file=sys.stderr)  # pytest shows it when a test has failed.
