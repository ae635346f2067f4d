"""A handler in a process of its own, which starts on the first invocation and then stays warm."""

import json
import os
import select
import subprocess
import time

from tests.bench.endpoints import HERE, OFFLINE
from tests.bench.usage import Usage

_OVERRUN = 60  # Seconds past its timeout after which a handler counts as hung.


class Function:
    def __init__(self, python, directory, handler, env, timeout, log):
        """`python` is the interpreter with its options."""
        self._command = [*python, HERE / "inside/runtime.py", directory, handler]
        self._env, self.timeout, self.log = OFFLINE | env, timeout, log
        self._process = None
        log.write_text("")

    def invoke(self, event, shift=0, timeout=None, skip=None):
        """Return the result and the usage. A cold invocation's includes the interpreter's start.

        With `skip`, which moves the other clocks, its pauses count as time but do not take any.
        """
        timeout = timeout or self.timeout
        request = json.dumps({"event": event, "shift": shift, "timeout": timeout})
        logged, began = self.log.stat().st_size, time.perf_counter()
        if self._process is None:
            self._start()
        reply, skipped = self._tell(request, timeout), 0
        while pause := reply.get("pause"):
            (skip or time.sleep)(pause)
            skipped += pause if skip else 0
            reply = self._tell(pause if skip else 0, timeout)
        wall = time.perf_counter() - began + skipped
        assert wall < self.timeout, f"{self._command[-1]} overran its timeout, with {wall:.0f} s"
        logged = self.log.stat().st_size - logged
        return reply["result"], Usage(wall, reply["cpu"], reply["peak"], logged)

    def _tell(self, text, timeout):
        print(text, file=self._process.stdin, flush=True)
        answered = select.select([self._replies], [], [], timeout + _OVERRUN)[0]
        line = answered and self._replies.readline()
        assert line, f"{self._command[-1]} died or hung:\n{self.log.read_text()[-3000:]}"
        return json.loads(line)

    def stop(self):
        """The next invocation is a cold one."""
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._replies.close()
            self._process = None

    def metrics(self):
        """Return the names of the metrics that it has logged."""
        lines = self.log.read_text().splitlines()
        records = (json.loads(line)["_aws"] for line in lines if '"CloudWatchMetrics"' in line)
        groups = (group for record in records for group in record["CloudWatchMetrics"])
        return {metric["Name"] for group in groups for metric in group["Metrics"]}

    def _start(self):
        ours, theirs = os.pipe()
        with self.log.open("a") as output:
            self._process = subprocess.Popen(
                [*self._command, str(theirs)],
                env=self._env,
                cwd=self.log.parent,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                pass_fds=[theirs],
                text=True,
            )
        os.close(theirs)
        self._replies = os.fdopen(ours)
