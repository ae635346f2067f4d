"""`leaksweep run`, started by a parent that ignores or blocks signals."""

import contextlib
import os
import signal
import subprocess
import sys

import boto3
import pytest

from leaksweep import Client
from tests.support.local import LEAKSWEEP, PATIENCE, local_stack

IGNORE_SIGCHLD = "signal.signal(signal.SIGCHLD, signal.SIG_IGN)"


@pytest.fixture(scope="module")
def stack():
    with local_stack("--no-schedule") as running:
        yield running


@pytest.fixture
def wrap(stack):
    """Run `setup`, and then become `leaksweep run` with the Python program `job` as its command."""
    processes = []

    def start(setup, name, job, **env):
        parent = f"import os, signal, sys; {setup}; os.execv(sys.argv[1], sys.argv[1:])"
        command = [sys.executable, "-uc", f"import os, signal, subprocess, sys\n{job}"]
        process = subprocess.Popen(
            [sys.executable, "-c", parent, *LEAKSWEEP, "run", name, "--forever", "--", *command],
            env=stack.env | env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        processes.append(process)
        return process

    yield start
    for process in processes:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def test_failure_is_seen_and_torn_down_although_sigchld_was_ignored(stack, wrap):
    job = "print(os.environ['LEAKSWEEP_INTENT']); input(); sys.exit(7)"
    process = wrap(IGNORE_SIGCHLD, "failing", job)
    intent = process.stdout.readline().strip()
    ids = stack.launch(intent)
    print(file=process.stdin, flush=True)

    assert process.wait(PATIENCE) == 7
    assert stack.states(ids) == ["terminated"]
    client = Client(url=stack.url, session=boto3.Session("local", "local"))
    (story,) = client.explain(intent)
    assert "up" not in [entry["event"] for entry in story["history"]]


def test_death_by_signal_is_seen_without_an_intent_although_sigchld_was_ignored(wrap):
    job = "os.kill(os.getpid(), signal.SIGKILL)"
    process = wrap(IGNORE_SIGCHLD, "outage", job, LEAKSWEEP_URL="http://127.0.0.1:9")
    assert process.wait(PATIENCE) == 128 + signal.SIGKILL


def test_command_sees_its_own_children_fail_although_sigchld_was_ignored(wrap):
    process = wrap(IGNORE_SIGCHLD, "nested", "print(subprocess.call(['sh', '-c', 'exit 5']))")
    assert process.stdout.readline() == "5\n"


def test_blocked_signal_stays_blocked_for_the_command_and_is_passed_on(wrap):
    block = "signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGTERM, signal.SIGCHLD])"
    job = (
        "print(*sorted(each.name for each in signal.pthread_sigmask(signal.SIG_BLOCK, [])))\n"
        "signal.sigwait([signal.SIGTERM]); sys.exit(9)"
    )
    process = wrap(block, "blocked", job)
    assert process.stdout.readline() == "SIGCHLD SIGTERM\n"
    process.terminate()
    assert process.wait(PATIENCE) == 9


def test_ignored_signal_stays_ignored_unless_the_command_handles_it(wrap):
    ignore = "[signal.signal(each, signal.SIG_IGN) for each in (signal.SIGHUP, signal.SIGTERM)]"
    job = (
        "signal.signal(signal.SIGTERM, lambda *_: sys.exit(8))\n"
        "print(signal.getsignal(signal.SIGHUP).name); input()"
    )
    process = wrap(ignore, "nohup", job)
    assert process.stdout.readline() == "SIG_IGN\n"
    process.send_signal(signal.SIGHUP)
    process.terminate()
    assert process.wait(PATIENCE) == 8
