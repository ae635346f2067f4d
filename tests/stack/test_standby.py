"""Heartbeats last as long as the launcher's process does. Real processes, on `leaksweep local`."""

import contextlib
import json
import os
import signal
import sys
import textwrap
import urllib.error
import urllib.request
from pathlib import Path

import boto3
import pytest
from werkzeug import Request, Response

from leaksweep import Client
from leaksweep.local import server
from leaksweep.local.signature import scope_of
from tests.support.local import FAST, PATIENCE, eventually, local_stack

pytestmark = pytest.mark.skipif(not Path("/proc/self").exists(), reason="needs /proc")

SECRET = "a-secret-that-must-stay-in-memory"
PRELUDE = """
import ctypes, datetime, os, signal, sys, time
import boto3, botocore.credentials, botocore.session, leaksweep

def wait(library=ctypes.CDLL):
    "Wait in a native call until the test writes a byte."
    library(None).read(0, ctypes.create_string_buffer(1), 1)

def hold_the_gil():
    wait(ctypes.PyDLL)

session = None
"""
BLOCK = """
with leaksweep.Client(session=session).{call} as block:
    print(block.id, flush=True)
{body}
"""


@pytest.fixture(scope="module")
def stack():
    with local_stack(**FAST | {"lease": "4s", "breaker": 100}) as running:
        yield running


@pytest.fixture(scope="module")
def client(stack):
    return Client(url=stack.url, session=boto3.Session("local", "local"))


class Launcher:
    """A Python program in a block. The test launches on its behalf."""

    def __init__(self, process, errors):
        self.process, self._errors = process, errors

    def started(self, stack):
        self.intent = self.says()
        self.instances = stack.launch(self.intent)
        return self

    def says(self):
        line = self.process.stdout.readline()
        assert line, self.stderr
        return line.strip()

    def go_on(self):
        print(file=self.process.stdin, flush=True)

    @property
    def stderr(self):
        return self._errors.read_text()

    @property
    def standbys(self):
        """The ids of the living processes that were started as its standby."""
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                line = (entry / "cmdline").read_bytes()
                if b"standby_process" in line and b"\0%d\0" % self.process.pid in line:
                    found.append(int(entry.name))
        return found


@pytest.fixture
def start(spawn):
    def launcher(name, body="hold_the_gil()", setup="", call="lease({!r})", **env):
        body = textwrap.indent(textwrap.dedent(body), "    ")
        code = PRELUDE + textwrap.dedent(setup) + BLOCK.format(call=call.format(name), body=body)
        return Launcher(*spawn([sys.executable, "-c", code], env))

    return launcher


def finish(*launchers):
    for each in launchers:
        each.go_on()
    return [each.process.wait(PATIENCE) for each in launchers]


def assert_they_outlive_silence(stack, client, *launchers):
    """The clock is the sweeper's: twice in a row, it ends an intent that is never renewed."""
    for _ in range(2):
        canary = client.open("canary")
        stack.wait_for_event("ended", intent=canary["id"])
        client.wait_at_gate(canary["id"])
    states = {
        client.status(each.intent)["name"]: stack.states(each.instances) for each in launchers
    }
    assert states == {name: ["running"] for name in states}


def test_cluster_outlives_a_native_call_that_holds_the_gil(stack, client, start):
    launchers = [
        start("leased"),
        start("launched", call="launch({!r}, ttl='1h')"),
        start("no-sigchld", setup="signal.signal(signal.SIGCHLD, signal.SIG_IGN)"),
        start("stopped", "wait()"),
        start(
            "interrupted",
            setup="signal.signal(signal.SIGINT, print); signal.siginterrupt(signal.SIGINT, False)",
        ),
    ]
    leased, launched, no_sigchld, stopped, interrupted = (each.started(stack) for each in launchers)
    stopped.process.send_signal(signal.SIGSTOP)
    os.killpg(interrupted.process.pid, signal.SIGINT)

    assert_they_outlive_silence(stack, client, *launchers)

    stopped.process.send_signal(signal.SIGCONT)
    assert finish(*launchers) == [0] * 5
    assert [(each.stderr, each.standbys) for each in launchers] == [("", [])] * 5
    assert (client.status("launched")["state"], *stack.states(launched.instances)) == (
        "up",
        "running",
    )
    assert stack.states(leased.instances + no_sigchld.instances) == ["terminated"] * 2


def test_heartbeats_stop_when_the_process_is_killed_though_its_fork_lives(stack, client, start):
    body = """
        if not (child := os.fork()):
            time.sleep(600)
        print(child, flush=True)
        hold_the_gil()
    """
    alone, forked = start("alone").started(stack), start("forked", body).started(stack)
    child = int(forked.says())
    expiry = client.status("forked")["expires_at"]
    eventually(lambda: client.status("forked")["expires_at"] > expiry, "the standby to take over")
    assert len(alone.standbys) == len(forked.standbys) == 1

    for each in (alone, forked):
        each.process.kill()  # Nothing waits for it, so it stays a zombie.

    eventually(lambda: stack.states(alone.instances + forked.instances) == ["terminated"] * 2)
    assert [client.status(name)["ended_by"] for name in ("alone", "forked")] == ["sweeper"] * 2
    assert alone.standbys == forked.standbys == []
    assert "State:\tS" in Path(f"/proc/{child}/status").read_text()


def test_intent_that_ended_during_the_native_call_is_reported_afterwards(stack, client, start):
    body = """
        hold_the_gil()
        while not block.lost:
            time.sleep(0.1)
        print(block.lost.code, flush=True)
    """
    launcher = start("lost", body).started(stack)
    client.down("lost")
    eventually(lambda: not launcher.standbys, "the standby to give up")
    assert (*finish(launcher), launcher.says()) == (0, "ended")
    assert launcher.stderr.startswith("WARNING: lost is no longer this launch's")


def test_thread_alone_serves_where_no_standby_can_run(stack, client, start, tmp_path):
    host, broken = tmp_path / "web-server", tmp_path / "python-broken"
    host.write_text(f"#!/bin/sh\ntouch {tmp_path}/started\n")
    broken.write_text("#!/bin/sh\nexit 1\n")
    for program in (host, broken):
        program.chmod(0o755)
    setups = {
        "frozen": "sys.frozen = True",
        "embedded": f"sys.executable = '{host}'",
        "nameless": "sys.executable = None",
        "missing": f"sys.executable = '{tmp_path}/python'",
        "broken": f"sys.executable = '{broken}'; signal.signal(signal.SIGPIPE, signal.SIG_DFL)",
    }
    launchers = [start(name, "wait()", setup) for name, setup in setups.items()]

    assert_they_outlive_silence(stack, client, *(each.started(stack) for each in launchers))

    assert finish(*launchers) == [0] * 5
    assert [each.stderr.count("only a thread sends heartbeats") for each in launchers] == [1] * 5
    assert not (tmp_path / "started").exists()


def test_standby_that_was_killed_is_replaced_and_none_is_left_behind(stack, start):
    setup = """
        import atexit

        @atexit.register
        def count_children():
            try:
                print(os.waitpid(-1, os.WNOHANG))
            except ChildProcessError:
                print("no children")
    """
    launcher = start("replaced", "wait()", setup).started(stack)
    (first,) = launcher.standbys
    os.kill(first, signal.SIGKILL)
    eventually(lambda: set(launcher.standbys) - {first}, "another standby")
    assert (*finish(launcher), launcher.says(), launcher.stderr) == (0, "no children", "")


class Gatekeeper:
    """Stands before the stack, and refuses every session token but those in `valid`."""

    def __init__(self, url):
        self.valid, self.seen, self._url = {"first"}, set(), url

    def __call__(self, environ, start):
        request = Request(environ)
        body, token = request.get_data(), request.headers["X-Amz-Security-Token"]
        if token not in self.valid:
            return Response('{"Message": "expired"}', 403)(environ, start)
        self.seen.add((scope_of(request).access_key, token))
        url = self._url + request.full_path
        onward = urllib.request.Request(url, body or None, dict(request.headers))
        try:
            answer = urllib.request.urlopen(onward)
        except urllib.error.HTTPError as refusal:
            answer = refusal
        with answer:
            return Response(answer.read(), answer.status)(environ, start)


def test_standby_signs_with_the_sessions_credentials_as_they_refresh(
    stack, client, start, tmp_path
):
    def issue(token):
        keys = {"AccessKeyId": "from-profile", "SecretAccessKey": SECRET, "SessionToken": token}
        issued.write_text(json.dumps({"Version": 1, "Expiration": "2999-01-01T00:00:00Z", **keys}))

    issued, config = tmp_path / "issued.json", tmp_path / "config"
    config.write_text(f"[profile work]\ncredential_process = cat {issued}\n")
    issue("first")
    # These credentials are always about to expire, so botocore refreshes them at each use.
    by_callback = """
        token = "first"

        def fetch():
            soon = datetime.datetime.now(datetime.UTC) + datetime.timedelta(minutes=5)
            keys = {"access_key": "from-callback", "secret_key": "s", "token": token}
            return keys | {"expiry_time": soon.isoformat()}

        core = botocore.session.get_session()
        core._credentials = botocore.credentials.DeferredRefreshableCredentials(fetch, "mine")
        session = boto3.Session(botocore_session=core)
    """
    refresh_then_hold = """
        token = "second"
        wait()
        print("holding", flush=True)
        hold_the_gil()
    """
    gate = Gatekeeper(stack.url)
    gate.valid.add("second")
    with server.serving(gate) as url:
        env = {"LEAKSWEEP_URL": url, "AWS_CONFIG_FILE": str(config)}
        profile = start("profile", setup="session = boto3.Session(profile_name='work')", **env)
        callback = start("callback", refresh_then_hold, by_callback, **env)
        profile.started(stack), callback.started(stack)
        eventually(lambda: ("from-callback", "second") in gate.seen)
        expiry = client.status("callback")["expires_at"]
        eventually(lambda: client.status("callback")["expires_at"] > expiry)
        callback.go_on()
        assert callback.says() == "holding"
        issue("second")
        gate.valid.remove("first")

        assert_they_outlive_silence(stack, client, profile, callback)

    assert ("from-profile", "second") in gate.seen
    (standby,) = profile.standbys
    for name in ("cmdline", "environ"):
        assert SECRET.encode() not in Path(f"/proc/{standby}/{name}").read_bytes()
