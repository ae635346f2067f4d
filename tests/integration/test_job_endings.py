"""Each launcher reports its exit and obeys the stack: the real client and handlers, on fake AWS.

tests/action and tests/skypilot do the same for the two launchers that need other programs.
"""

import logging
import os
import tempfile
from contextlib import suppress

import pytest

from leaksweep import Client, Refused, TeardownFailed
from leaksweep.domain.basics.durations import HOUR, MINUTE
from leaksweep.integrations import process
from tests.fakes import REGION
from tests.support.cli import shell

LONG = "12h"  # A lease under which a job sends no heartbeat during a test, as if it were asleep.
ZONES = [f"{REGION}a", f"{REGION}b"]

# Each way in which a job's exit ends a cluster that nothing protects.
endings = pytest.mark.parametrize(
    ("launcher", "ttl", "fails"),
    [
        ("run", None, False),
        ("run", None, True),
        ("run", "2d", True),
        ("block", None, False),
        ("block", None, True),
        ("block", "2d", True),
    ],
)


@pytest.fixture
def sh(monkeypatch, capsys, tmp_path):
    with shell(monkeypatch, capsys, tmp_path, period="5m") as running:
        yield running


@pytest.fixture
def job(sh, monkeypatch, caplog):
    """Return a function that runs a job with one instance, and returns that and its warnings."""

    def run(launcher, ttl, fails, meanwhile=lambda node: None, **terms):
        nodes = []

        def work(intent_id):
            nodes.extend(sh.world.instances(intent_id))
            sh.world.run(5 * MINUTE)
            meanwhile(nodes[0])
            return 7 * fails

        terms |= {"lease": LONG} | ({"ttl": ttl} if ttl else {})
        if launcher == "run":
            monkeypatch.setattr(process, "run", lambda _, env, __: work(env["LEAKSWEEP_INTENT"]))
            flags = " ".join(f"--{name.replace('_', '-')} {each}" for name, each in terms.items())
            said = sh(f"run train {flags} --strict -- true", 7 * fails).err
        else:
            block = Client().launch if ttl else Client().lease
            with suppress(ConnectionError), block("train", **terms) as launch:
                if work(launch.id):
                    raise ConnectionError("ssh")
            said = "\n".join(r.message for r in caplog.records if r.levelno >= logging.WARNING)
        sh.world.run(30 * MINUTE)
        return nodes[0], said

    return run


@endings
def test_exit_ends_a_cluster_that_nothing_protects(job, caplog, launcher, ttl, fails):
    caplog.set_level(logging.INFO, "leaksweep")
    node, said = job(launcher, ttl, fails)
    assert not node.alive and "train has ended" in said + caplog.text
    assert "WARNING" not in said + caplog.text


@endings
def test_exit_leaves_a_held_cluster_running_and_says_so(job, launcher, ttl, fails):
    node, said = job(launcher, ttl, fails, lambda _: Client().hold("train", "2d"))
    assert node.state == "running" and "train stays: it is held" in said
    assert Client().status("train")["locked_by"] is None


@endings
def test_exit_honours_a_lifetime_that_was_given_meanwhile(job, launcher, ttl, fails):
    node, said = job(launcher, ttl, fails, lambda _: Client().lifetime("train", ttl="3d"))
    assert node.state == "running" and "train stays" in said


@endings
def test_exit_parks_a_cluster_that_asked_to_be_stopped(job, launcher, ttl, fails):
    node, said = job(launcher, ttl, fails, on_expiry="stop")
    assert node.state == "stopped" and Client().status("train")["parked"]
    assert "train is being stopped" in said


@endings
def test_exit_parks_an_idle_job_that_stopped_its_own_node(sh, job, launcher, ttl, fails):
    node, _ = job(launcher, ttl, fails, sh.world.ec2().stop, idle="2h")
    assert node.state == "stopped" and Client().status("train")["parked"]


@pytest.mark.parametrize("launcher", ["run", "block"])
def test_launcher_that_slept_through_a_stop_and_a_restart_ends_nothing(sh, job, launcher):
    def sleep(node):
        sh.world.run(1.5 * HOUR)
        assert node.state == "stopped"
        sh.world.ec2().start(node)
        sh.world.run(10 * MINUTE)

    node, said = job(launcher, "1h", True, sleep, on_expiry="stop")
    assert node.state == "running" and "train stays" in said


@endings
@pytest.mark.parametrize("how", ["report mode", "paused"])
def test_stack_that_may_not_delete_warns_and_keeps_the_jobs_own_result(
    sh, job, how, launcher, ttl, fails
):
    Client().pause() if how == "paused" else sh.world.deploy(mode="report")
    node, said = job(launcher, ttl, fails)
    assert node.state == "running" and f"{node.id} may still be running" in said


def test_launch_that_succeeds_says_that_its_cluster_stays(sh, job, caplog):
    caplog.set_level(logging.INFO, "leaksweep")
    node, said = job("block", "2d", False, on_expiry="stop")
    assert node.state == "running" and "train stays" in caplog.text and not said


def test_block_tells_its_code_what_became_of_the_cluster(sh):
    with Client().lease("kept", on_expiry="stop") as kept, Client().lease("gone") as gone:
        sh.world.instances(kept.id)
    assert (kept.outcome, kept.spared, kept.view["parked"]) == ("parked", True, True)
    assert (gone.outcome, gone.spared, gone.view["gate"]) == ("ended", False, "open")

    with Client().lease("taken") as taken:
        Client().down("taken")
    assert (taken.outcome, taken.lost.code) == ("too_late", "ended")


def test_heartbeat_that_arrives_after_the_exit_does_not_undo_the_parking(sh):
    client = Client()
    opened = client.open("train", on_expiry="stop")
    (node,) = sh.world.instances(opened["id"])
    sh.world.run(MINUTE)
    client.report_exit(opened["id"], opened["token"])
    for late in (client.renew, client.up):
        with suppress(Refused):
            late(opened["id"], opened["token"])
    sh.world.run(MINUTE)
    assert node.state == "stopped" and client.status("train")["parked"]


# Failover


def fail_over(sh, nodes, meanwhile=lambda: None, **terms):
    def provision(launch, zone):
        nodes.extend(sh.world.instances(launch.id))
        if zone == ZONES[0]:
            meanwhile()
            raise ConnectionError("ssh")

    Client().failover("train", ZONES, provision, ttl="1h", lease=LONG, **terms)


@pytest.mark.parametrize("on_expiry", ["terminate", "stop"])
def test_failover_ends_a_failed_try_and_goes_on(sh, on_expiry):
    fail_over(sh, nodes := [], on_expiry=on_expiry)
    assert [node.alive for node in nodes] == [False, True]


@pytest.mark.parametrize("why", ["held", "given a lifetime", "stopped", "report mode"])
def test_failover_stops_at_a_cluster_that_is_kept(sh, why):
    meanwhile = {
        "held": lambda: Client().hold("train"),
        "given a lifetime": lambda: Client().lifetime("train", ttl="2d"),
        "stopped": lambda: sh.world.run(1.5 * HOUR),
        "report mode": lambda: sh.world.deploy(mode="report"),
    }
    with pytest.raises(TeardownFailed) as caught:
        fail_over(sh, nodes := [], meanwhile[why], on_expiry="stop", keep_disks="off")
    sh.world.run(30 * MINUTE)
    assert (caught.value.code, type(caught.value.launch_error)) == ("gate_shut", ConnectionError)
    assert [node.alive for node in nodes] == [True]


def test_fail_of_a_held_cluster_is_a_shut_gate(sh):
    opened = sh("open train --ttl 1h --json").json
    (node,) = sh.world.instances(opened["id"])
    sh("hold train")
    answer = sh(f"fail {opened['id']} --token {opened['token']} --json", code=3).json
    assert (answer["error"]["code"], node.state) == ("gate_shut", "running")


# Tagging where it cannot work


def test_run_goes_on_where_it_cannot_tag_unless_tagging_was_asked_for(sh, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", os.devnull)
    assert "nothing is tagged for you" in sh("run a --strict -- false", code=1).err
    assert "nothing is tagged for you" not in sh("run b --strict --no-auto-tag -- true").err
    assert "needs a temporary file" in sh("run c --strict --auto-tag -- true", code=1).err
    assert Client().find("c") is None
