"""`leaksweep run`, as real processes against `leaksweep local`."""

import json
import os
import pty
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import boto3
import pytest
from werkzeug import Request, Response

from leaksweep import Client
from leaksweep.local import server
from tests.support.local import FAST, IMAGE, LEAKSWEEP, PATIENCE, eventually, local_stack

# Prints its intent and process id, and exits with the code that it is then given.
JOB = ["sh", "-c", 'echo "$LEAKSWEEP_INTENT" $$; read code; exit "$code"']
# Knows nothing of leaksweep, and prints the id of its instance.
LAUNCH = [
    sys.executable,
    "-c",
    f"import boto3; reply = boto3.client('ec2').run_instances(ImageId='{IMAGE}', MinCount=1, "
    "MaxCount=1); print(reply['Instances'][0]['InstanceId'])",
]


@pytest.fixture(scope="module")
def stack():
    with local_stack(**FAST | {"lease": "4s"}) as running:
        yield running


@pytest.fixture(scope="module")
def client(stack):
    return Client(url=stack.url, session=boto3.Session("local", "local"))


class Job:
    """A wrapped command. The test launches on its behalf, with the id that it was given."""

    def __init__(self, process, errors):
        self.process, self._errors = process, errors

    def started(self, stack, count=1):
        line = self.process.stdout.readline()
        assert line, self.stderr
        self.intent, self.child = line.split()[0], int(line.split()[1])
        self.instances = stack.launch(self.intent, count) if count else []
        return self

    def tell(self, code):
        print(code, file=self.process.stdin, flush=True)

    def wait(self):
        return self.process.wait(PATIENCE)

    @property
    def stderr(self):
        return self._errors.read_text()


@pytest.fixture
def wrap(spawn):
    def start(name, *flags, command=JOB, **env):
        return Job(*spawn([*LEAKSWEEP, "run", name, *flags, "--", *command], env))

    return start


def test_cluster_lives_while_the_job_does_and_ends_however_the_job_ends(stack, client, wrap):
    jobs = [wrap(name) for name in ("killed", "terminated", "finished")]
    killed, terminated, finished = (job.started(stack) for job in jobs)
    everything = [each for job in jobs for each in job.instances]

    # The clock is the sweeper's: it outlives, twice in a row, an intent that is never renewed.
    for _ in range(2):
        canary = client.open("canary")
        stack.wait_for_event("ended", intent=canary["id"])
        client.wait_at_gate(canary["id"])
    assert stack.states(everything) == ["running"] * 3
    assert [client.status(job.intent)["state"] for job in jobs] == ["up"] * 3

    killed.process.kill()
    terminated.process.terminate()
    finished.tell(0)
    assert (terminated.wait(), finished.wait()) == (128 + signal.SIGTERM, 0)
    assert stack.states(terminated.instances + finished.instances) == ["terminated"] * 2
    assert finished.stderr.startswith("leaksweep: finished has ended")
    assert finished.stderr.count("\n") == 1
    eventually(lambda: stack.states(killed.instances) == ["terminated"])
    assert client.status("killed")["ended_by"] == "sweeper"


def test_with_a_ttl_success_stays_up_and_a_failed_rerun_does_not_end_it(stack, client, wrap):
    first, failing = wrap("kept", "--ttl=1h"), wrap("failing", "--forever")
    first.started(stack).tell(0)
    failing.started(stack).tell(7)
    assert (first.wait(), failing.wait()) == (0, 7)
    assert stack.states(first.instances + failing.instances) == ["running", "terminated"]

    refused = wrap("kept")
    assert (refused.wait(), refused.process.stdout.read()) == (3, "")
    assert "kept is already up" in refused.stderr
    for code in (5, 0):
        again = wrap("kept", "--reuse").started(stack, 0)
        again.tell(code)
        assert (again.wait(), again.intent) == (code, first.intent)
    assert (client.status("kept")["state"], stack.states(first.instances)) == ("up", ["running"])


def test_unchanged_program_is_tagged_unless_that_is_turned_off(stack, wrap):
    jobs = wrap("tagged", command=LAUNCH), wrap("untagged", "--no-auto-tag", command=LAUNCH)
    assert [job.wait() for job in jobs] == [0, 0]
    nodes = [job.process.stdout.read().strip() for job in jobs]
    assert stack.states(nodes) == ["terminated", "running"]


def test_command_that_holds_its_cluster_and_fails_leaves_it_running(stack, wrap):
    script = f"{shlex.join(LAUNCH)}; {shlex.join(LEAKSWEEP)} hold held --for 2d >&2; exit 1"
    job = wrap("held", "--ttl=2d", "--auto-tag", command=["sh", "-c", script])
    assert job.wait() == 1 and "leaksweep: held stays: it is held" in job.stderr
    assert stack.states(job.process.stdout.read().split()) == ["running"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def test_interrupted_command_parks_a_cluster_that_asked_to_be_stopped(stack, client, wrap, number):
    job = wrap(number.name, "--on-expiry=stop").started(stack)
    job.process.send_signal(number)
    assert job.wait() == 128 + number
    eventually(lambda: stack.states(job.instances) != ["running"])
    assert stack.states(job.instances) == ["stopped"] and client.status(job.intent)["parked"]


def test_streams_and_arguments_pass_through_and_an_unused_tag_is_reported(wrap):
    script = 'cat; echo "$1" "$TF_VAR_leaksweep_intent"; echo oops >&2; exit 9'
    job = wrap("plain", command=["sh", "-c", script, "sh", "--json $(x) *"])
    out, _ = job.process.communicate("in\n", PATIENCE)
    assert job.wait() == 9
    assert out.startswith("in\n--json $(x) * main-")
    assert job.stderr.startswith("oops\n") and "WARNING: EC2 shows nothing with" in job.stderr


def test_command_and_its_children_are_stopped_when_the_intent_ends(stack, client, wrap):
    script = 'sleep 600 & echo "$LEAKSWEEP_INTENT" $!; wait'
    job = wrap("ended", command=["sh", "-c", script]).started(stack)
    client.down("ended", wait=False)
    assert job.wait() == 3
    assert "the command was stopped: too late: ended was ended by" in job.stderr
    if Path("/proc").exists():
        assert job.process.communicate(timeout=PATIENCE)[0] == ""  # `sleep` held the pipe.


def test_failed_teardown_outranks_the_commands_exit_code(stack, wrap):
    job = wrap("stuck").started(stack)
    protect = {"InstanceId": job.instances[0], "DisableApiTermination": {"Value": True}}
    stack.ec2.modify_instance_attribute(**protect)
    job.tell(1)
    assert job.wait() == 3
    assert "the command exited with 1" in job.stderr
    assert f"{job.instances[0]} may still be running" in job.stderr


def test_outage_runs_the_command_untagged_unless_strict(wrap):
    command = ["sh", "-uc", 'echo "[$LEAKSWEEP_INTENT]"; exit 6']
    with server.listen() as silent:  # It takes connections, and never answers.
        hung = wrap("a", command=command, LEAKSWEEP_URL=server.url_of(silent), LEAKSWEEP_INTENT="x")
        strict = wrap("b", "--strict", command=command, LEAKSWEEP_URL="http://127.0.0.1:9")
        assert (hung.wait(), hung.process.stdout.read()) == (6, "[]\n")
    assert "did not answer within 15s. Launching a untagged" in hung.stderr
    assert (strict.wait(), strict.process.stdout.read()) == (1, "")
    assert "cannot reach leaksweep" in strict.stderr


def test_cold_start_does_not_cost_a_job_its_intent(stack, wrap):
    delays = [5]

    @Request.application
    def cold(request):
        time.sleep(delays.pop() if delays else 0)
        body = json.loads(request.data) if request.data else None
        answer = stack.transport().call(request.method, request.path, body, request.args.to_dict())
        return Response(json.dumps(answer))

    with server.serving(cold) as url:
        job = wrap("cold", command=["printenv", "LEAKSWEEP_INTENT"], LEAKSWEEP_URL=url)
        assert job.wait() == 0
    assert job.process.stdout.read().startswith("main-") and "untagged" not in job.stderr


def test_missing_program_opens_nothing(client, wrap):
    job = wrap("typo", command=["no-such-program"])
    assert (job.wait(), client.find("typo")) == (2, None)
    assert "cannot run 'no-such-program'" in job.stderr


def test_ctrl_c_reaches_the_command_once_and_goes_through_the_gate(stack):
    counter = (
        "import os, signal, sys\n"
        "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGUSR1])\n"
        "print(os.environ['LEAKSWEEP_INTENT'], flush=True)\n"
        "count = 0\n"
        "while signal.sigwait([signal.SIGINT, signal.SIGUSR1]) == signal.SIGINT:\n"
        "    count += 1\n"
        "    print('interrupted', flush=True)\n"
        "sys.exit(10 + count)"
    )
    # login_tty makes the pty the controlling terminal, as in a user's shell.
    login = "import os, sys; os.login_tty(int(sys.argv[1])); os.execv(sys.argv[2], sys.argv[2:])"
    master, terminal = pty.openpty()
    wrapper = [*LEAKSWEEP, "run", "typed", "--ttl=1h", "--", sys.executable, "-c", counter]
    command = [sys.executable, "-c", login, str(terminal), *wrapper]
    process = subprocess.Popen(command, env=stack.env, pass_fds=[terminal])
    os.close(terminal)
    try:
        with open(master, "r+b", buffering=0) as screen:
            ids = stack.launch(screen.readline().decode().strip())
            screen.write(b"\x03")
            assert b"interrupted" in screen.readline()
            process.send_signal(signal.SIGUSR1)  # It is passed on after any second SIGINT.
            assert process.wait(PATIENCE) == 11
    finally:
        process.kill()
    assert stack.states(ids) == ["terminated"]
