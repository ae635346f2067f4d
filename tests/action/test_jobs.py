"""The action's main and post steps, as real processes against `leaksweep local`."""

import json
import shutil
import signal
import sys
from pathlib import Path

import pytest

from leaksweep.local import server
from tests.support.local import IMAGE, eventually

NOWHERE = "http://127.0.0.1:9"
# Knows nothing of leaksweep, and prints the id of its instance.
LAUNCH = (
    f"""{sys.executable} -c "import boto3; print(boto3.client('ec2').run_instances("""
    f"""ImageId='{IMAGE}', MinCount=1, MaxCount=1)['Instances'][0]['InstanceId'])" """
)


def test_with_a_ttl_only_success_stays_up_and_a_failed_rerun_ends_nothing(stack, client, job):
    first, cancelled = job(name="kept", ttl="1h").started(), job(forever="true").started()
    nodes = stack.launch(first.intent) + stack.launch(cancelled.intent)
    cancelled.status = "cancelled"
    assert "kept stays: it is wanted until" in first.post().log
    assert (first.status, cancelled.post().code) == ("success", 0)
    assert stack.states(nodes) == ["running", "terminated"]

    refused = job(name="kept")
    assert "kept is already up" in refused.main().errors
    assert (refused.status, refused.outputs, refused.post().code) == ("failure", {}, 0)

    again = job(name="kept", reuse="true").started()
    assert again.outputs == first.outputs | {"joined": "true"} != first.outputs
    again.run("false")
    assert again.post().code == 0
    view = client.status("kept")
    assert (view["state"], stack.states(nodes[:1])) == ("up", ["running"])
    assert client.open("kept", reuse=True)["joined"]  # The lock was given back.


def test_unchanged_steps_are_tagged_unless_that_is_turned_off(stack, job):
    tagged = job({"PYTHONPATH": "/own"}).started()
    inherited = {name: tagged.env.get(name, "") for name in ("PYTHONPATH", "LEAKSWEEP_AUTO_TAG")}
    untagged = job(inherited, auto_tag="false").started()  # As a second use in one job.
    nodes = tagged.run(LAUNCH).log.split() + untagged.run(LAUNCH).log.split()
    assert tagged.env["PYTHONPATH"].endswith(":/own")

    assert tagged.signal(signal.SIGKILL, matching="python")
    nodes += tagged.run(LAUNCH).log.split()
    assert (tagged.post().code, untagged.post().code) == (0, 0)
    nodes += tagged.run(f"{LAUNCH} 2>/dev/null").log.split()  # As an earlier action's post step.
    assert stack.states(nodes) == ["terminated", "running", "terminated", "running"]
    assert "leaksweep-intent" not in str(stack.ec2.describe_instances(InstanceIds=nodes[1::2]))


@pytest.mark.parametrize("ttl", ["", "1h"])
def test_held_cluster_stays_up(stack, client, job, ttl):
    held = job(ttl=ttl).started()
    nodes = stack.launch(held.intent)
    client.hold(held.intent)
    held.run("false")
    step = held.post()
    assert step.code == 0 and "stays: it is held" in step.warnings
    assert stack.states(nodes) == ["running"]


@pytest.mark.parametrize(("ttl", "status"), [("", "success"), ("1h", "cancelled")])
def test_cluster_that_asked_to_be_stopped_is_parked(stack, job, ttl, status):
    parked = job(ttl=ttl, on_expiry="stop").started()
    nodes, parked.status = stack.launch(parked.intent), status
    step = parked.post()
    assert step.code == 0 and "keeps its EBS volumes" in step.warnings
    eventually(lambda: stack.states(nodes) != ["running"])
    assert stack.states(nodes) == ["stopped"]


def test_paused_stack_only_warns_of_what_still_runs(stack, client, job):
    waiting = job().started()
    (node,) = stack.launch(waiting.intent)
    client.pause()
    try:
        step = waiting.post()
    finally:
        client.resume()
    assert step.code == 0 and f"{node} may still be running" in step.warnings


def test_failed_teardown_fails_the_post_step(stack, job):
    stuck = job().started()
    (node,) = stack.launch(stuck.intent)
    stack.ec2.modify_instance_attribute(InstanceId=node, DisableApiTermination={"Value": True})
    step = stuck.post()
    assert step.code == 1 and f"{node} may still be running" in step.errors
    stack.ec2.modify_instance_attribute(InstanceId=node, DisableApiTermination={"Value": False})


def test_intent_that_was_ended_under_the_job_fails_the_post_step(client, job):
    ended = job(ttl="1h").started()
    client.down(ended.intent, wait=False)
    step = ended.post()
    assert step.code == 1 and "the job lost its cluster while it ran" in step.errors


def test_post_step_tears_down_by_itself_if_the_keeper_is_gone(stack, job):
    alone = job().started()
    nodes = stack.launch(alone.intent)
    eventually(lambda: not alone.signal(signal.SIGKILL))
    assert alone.post().code == 0
    assert stack.states(nodes) == ["terminated"]


def test_job_that_lost_its_temporary_files_keeps_its_keeper_and_fails_clearly(job):
    wiped = job().started()
    shutil.rmtree(wiped.temp)
    step = wiped.post()
    assert step.code == 1 and "a step removed" in step.errors
    assert len(wiped.processes()) == 2


def test_outage_lets_the_job_go_on_untagged_unless_strict(job):
    with server.listen() as silent:  # It takes connections, and never answers.
        env = {"LEAKSWEEP_URL": server.url_of(silent), "LEAKSWEEP_INTENT": "inherited"}
        hung = job(env, name="a", reuse="true", strict="")
        step = hung.main()
        assert step.code == 0 and "did not answer within 15s. Launching a untagged" in step.warnings
        assert "always set `strict: true`" in step.warnings
        assert hung.run('set -u; echo "[$LEAKSWEEP_INTENT$TF_VAR_leaksweep_intent]"').log == "[]\n"
        assert (hung.intent, hung.post().code, hung.processes()) == ("", 0, {})

    strict = job({"LEAKSWEEP_URL": NOWHERE}, strict="true")
    step = strict.main()
    assert step.code == 1 and "cannot reach leaksweep" in step.errors
    assert "LEAKSWEEP_INTENT" not in strict.env and strict.post().log == ""


def test_token_is_in_one_private_file_and_nowhere_else(job, relay):
    secret = job({"LEAKSWEEP_URL": relay.url}, ttl="1h", lease="4s")
    opening = secret.main()
    token = relay.bodies[0]["token"]
    files = [each for each in secret.folder.rglob("*") if each.is_file() and not each.is_symlink()]
    (file,) = [each for each in files if token in each.read_text()]
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    environments = [Path(f"/proc/{pid}/environ").read_text() for pid in secret.processes()]
    shown = [opening.log, secret.processes(), environments, secret.env, secret.state]
    assert len(environments) == 2 and token not in json.dumps(shown)

    # `leaksweep run` prints the token here, and so does this stack's error.
    relay.failing = f"no luck with {token}"
    step = secret.post()
    assert step.code == 1 and "could not be recorded" in step.errors and "with ***" in step.errors
    assert step.errors.endswith(f"unless you run `leaksweep hold {secret.intent}`")
    assert token not in step.log and not file.exists()


def test_unconfirmed_teardown_only_warns_after_a_success_without_strict(job, relay):
    env = {"LEAKSWEEP_URL": relay.url}

    def without_strict():
        started = job(env, strict="false").started()
        return started if started.intent else None  # On a slow machine, it may meet an outage.

    jobs = [eventually(without_strict), job(env).started(), eventually(without_strict)]
    jobs[2].run("false")
    relay.failing, relay.status = "down\n::add-mask::x %0A ##[error]y", 409
    lenient, *others = (each.post() for each in jobs)
    assert lenient.code == 0 and "The sweeper takes over once its lease" in lenient.warnings
    assert [command for command, _ in lenient.commands] == ["warning"]
    assert r"down\n::add-mask::x %0A" in lenient.warnings
    assert all(step.code == 1 and "could not be confirmed" in step.errors for step in others)
