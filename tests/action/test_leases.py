"""Heartbeats last as long as the job and no longer, with the sweeper as the clock."""

import re
import signal

import pytest

from tests.support.local import FAST, eventually, local_stack

SHORT = "4s"


@pytest.fixture(scope="module")
def stack():
    with local_stack(**FAST) as running:
        yield running


def outlive_a_lease(stack, client):
    """Wait until the sweeper has ended an intent that has a short lease and is never renewed."""
    canary = client.open("canary", lease=SHORT)
    stack.wait_for_event("ended", intent=canary["id"])
    client.wait_at_gate(canary["id"])


def test_cluster_lives_across_steps_and_ends_however_the_job_ends(stack, client, job):
    jobs = passes, fails, killed = [job(lease=SHORT).started() for _ in range(3)]
    nodes = [stack.launch(each.intent)[0] for each in jobs]

    # They differ in nothing that the action can see, like the jobs of a matrix.
    names = {each.outputs["name"] for each in jobs}
    assert len(names) == 3
    assert all(re.fullmatch(r"gh-shop-gpu-tests-8123456789-2-[0-9a-f]{8}", name) for name in names)
    printed = passes.run('echo "$LEAKSWEEP_INTENT $TF_VAR_leaksweep_intent"').log
    assert printed.split() == [passes.intent] * 2

    # A later step switches to another owner's credentials, and to another stack.
    switch = "AWS_ACCESS_KEY_ID=other\nLEAKSWEEP_URL=http://127.0.0.1:9"
    assert passes.run(f'echo "{switch}" >> "$GITHUB_ENV"').code == 0
    assert passes.signal(signal.SIGTERM) == 2
    outlive_a_lease(stack, client)
    assert stack.states(nodes) == ["running"] * 3
    assert [client.status(each.intent)["state"] for each in jobs] == ["up"] * 3

    assert fails.signal(signal.SIGKILL, matching="python") == 1
    killed.worker.kill()  # The machine lives on, and nothing kills the job's other processes.
    outlive_a_lease(stack, client)
    assert stack.states(nodes[:2]) == ["running"] * 2

    passed = passes.post()
    assert (passed.code, passed.commands) == (0, [])
    assert fails.run("exit 7").code == 7
    failed = fails.post()
    assert failed.code == 0 and "was killed, and restarted (at " in failed.warnings
    assert stack.states(nodes[:2]) == ["terminated"] * 2
    assert "its job finished" in client.status(passes.intent)["reason"]
    assert "the job's status is failure" in client.status(fails.intent)["reason"]

    eventually(lambda: stack.states(nodes[2:]) == ["terminated"])
    assert client.status(killed.intent)["ended_by"] == "sweeper"
    assert [each.processes() for each in jobs] == [{}] * 3


def test_unseen_runner_is_outlived_only_until_the_job_timeout(stack, client, job):
    # As in a container, the step's parent is not the runner, and may exit while the job lives.
    alive = job(worker="wrapper")
    assert "heartbeats go on for up to 5d" in alive.main().log
    alive.worker.kill()
    limited = job(worker="wrapper", job_timeout="1s", lease="1s")
    opening = limited.main()
    stack.wait_for_event("ended", intent=limited.intent)
    eventually(lambda: not limited.processes())
    assert len(alive.processes()) == 2

    step = limited.post()
    assert "job-timeout had passed" in opening.warnings + step.warnings
    assert step.code == 1 and "was ended by sweeper" in step.errors
