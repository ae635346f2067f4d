"""Runs the command line against the real handlers on the fake AWS, whose clock tests move."""

import json
import os
import pty
import select
import shlex
import signal
import subprocess
import sys
import termios
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import typer.main

from leaksweep.cli import aws as cli_aws
from leaksweep.cli.app import invoke
from leaksweep.client import transport
from leaksweep.cloud import clock
from leaksweep.local.gateway import Gateway
from leaksweep.local.server import serving
from tests.fakes import REGION, Aws, Clock
from tests.fakes.world import World

PATIENCE = 60  # Only a failing test waits this long.
_built_once = cache(typer.main.get_command)


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def line(self, text):
        """Return the first line of standard output that holds the text."""
        return next(line for line in self.out.splitlines() if text in line)


class Shell:
    """Call it with a command line, less the word `leaksweep`."""

    def __init__(self, world, capsys):
        self.world, self.aws, self._capsys = world, world.aws, capsys

    def __call__(self, line, code=0):
        self._capsys.readouterr()
        exit_code = invoke(shlex.split(line.strip().removeprefix("leaksweep ")))
        result = Result(exit_code, *self._capsys.readouterr())
        assert result.code == code, result
        return result

    def launch(self, name, flags="--ttl 1h", count=1):
        """Open an intent, create its instances and report `up`. Return its id and them."""
        opened = self(f"open {name} --region {REGION} {flags} --json").json
        nodes = self.world.instances(opened["id"], count)
        self(f"up {opened['id']} --token {opened['token']} --instance {ids(nodes)}")
        return opened["id"], nodes


def ids(resources):
    return ",".join(each.id for each in resources)


class Hurried:
    """Stands in for the module `time`. A pause counts towards a deadline, but takes no time."""

    def __init__(self):
        self._skipped = 0

    def sleep(self, seconds):
        self._skipped += seconds

    def monotonic(self):
        return time.monotonic() + self._skipped


@contextmanager
def shell(monkeypatch, capsys, tmp_path, **settings):
    world = World(Aws(Clock(float(int(time.time())))), **settings)

    def app(environ, start):
        if "members=false" in environ["QUERY_STRING"]:
            world.run(10)  # Time passes, and the worker works, while a caller waits at the gate.
        return Gateway(world.services)(environ, start)

    monkeypatch.setattr(cli_aws, "BotoClients", lambda *_: world.aws.clients)
    monkeypatch.setattr("leaksweep.restore.run.BotoClients", lambda *_: world.aws.clients)
    monkeypatch.setattr(clock, "SystemClock", lambda: world.clock)
    monkeypatch.setattr(transport, "time", Hurried())
    monkeypatch.setattr(typer.main, "get_command", _built_once)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with serving(app) as url:
        monkeypatch.setenv("LEAKSWEEP_URL", url)
        yield Shell(world, capsys)


class Terminal:
    """The command as a process of its own, on a pseudo-terminal."""

    def __init__(self, line, columns=80, **env):
        self._fd, far_end = pty.openpty()
        termios.tcsetwinsize(far_end, (50, columns))
        unset = ("COLUMNS", "NO_COLOR", "FORCE_COLOR")
        inherited = {name: value for name, value in os.environ.items() if name not in unset}
        self.process = subprocess.Popen(
            [sys.executable, "-m", "leaksweep", *shlex.split(line)],
            stdin=far_end,
            stdout=far_end,
            stderr=far_end,
            env={**inherited, "TERM": "xterm-256color", "PYTHONUTF8": "1", **env},
            # A test run in a shell's background ignores Ctrl-C, and its children inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        os.close(far_end)
        self._received = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._fd)

    @property
    def screen(self):
        return self._received.decode(errors="replace").replace("\r\n", "\n")

    def expect(self, text):
        while text not in self.screen:
            assert self._read(), f"it ended without {text!r}: {self.screen}"

    def type(self, text):
        os.write(self._fd, text.encode())

    def finish(self):
        while self._read():
            pass
        return self.process.wait(PATIENCE)

    def _read(self):
        assert select.select([self._fd], [], [], PATIENCE)[0], f"it hangs: {self.screen}"
        try:
            more = os.read(self._fd, 65536)
        except OSError:  # How Linux says that the far end is closed.
            return False
        self._received += more
        return bool(more)
