"""A block whose cluster leaksweep stops keeps its disks: the real client and handlers."""

from contextlib import suppress
from datetime import timedelta

import pytest

from leaksweep import Client, TeardownFailed, Unreachable
from leaksweep.domain.basics.durations import HOUR
from leaksweep.integrations import process
from tests.fakes import REGION
from tests.support.cli import shell
from tests.support.local import eventually

LONG = "12h"  # A lease under which the block's own thread sends no heartbeat during a test.


@pytest.fixture
def sh(monkeypatch, capsys, tmp_path):
    with shell(monkeypatch, capsys, tmp_path, period="5m", keep_stopped="1h") as running:
        yield running


def until_stopped(world, intent_id):
    (node,) = world.instances(intent_id)
    world.run(1.5 * HOUR)
    assert node.state == "stopped"
    return node


def test_every_way_to_open_an_intent_takes_the_arguments(sh):
    client = Client()
    asked = {"on_expiry": "stop", "keep_stopped": timedelta(days=2), "idle": timedelta(hours=1)}
    views = [client.open("open", **asked)]
    with client.launch("launch", ttl="1h", **asked) as one, client.lease("lease", **asked) as two:
        views += [one.view, two.view]
    views.append(client.failover("over", [REGION], lambda each, _: each.view, ttl="1h", **asked))

    found = [(v["on_expiry"], v["keep_stopped"], v["idleness"]["after"]) for v in views]
    assert found == [("stop", "2d", "1h")] * 4


@pytest.mark.parametrize("code", [0, 255])
def test_run_leaves_a_parked_cluster_parked(sh, monkeypatch, code):
    nodes = []

    def command(_, environment, __):
        nodes.append(until_stopped(sh.world, environment["LEAKSWEEP_INTENT"]))
        return code

    monkeypatch.setattr(process, "run", command)
    said = sh(f"run train --ttl 1h --on-expiry stop --lease {LONG} --strict -- true", code).err
    assert "train is stopped, and keeps its EBS volumes" in said
    assert nodes[0].state == "stopped" and Client().status("train")["parked"]


@pytest.mark.parametrize("fails", [False, True])
def test_idle_stop_of_a_lease_never_leads_to_a_termination(sh, caplog, fails):
    with suppress(ConnectionError), Client().lease("train", idle="30m", lease="2h") as job:
        (node,) = sh.world.instances(job.id)
        job.record([node.id])
        eventually(lambda: sh.world.intent(job.id).state == "up")
        sh.world.run(1.5 * HOUR)
        job.record([])  # This sends a heartbeat at once.
        eventually(lambda: "because it was idle" in caplog.text)
        if fails:
            raise ConnectionError("ssh")
    assert job.spared and "keeps its EBS volumes" in caplog.text

    sh.world.run(3 * HOUR)  # Past its lease, and then the stack's keep_stopped.
    assert node.state == "stopped" and sh.world.intent(job.id).live


def test_stop_that_only_a_heartbeat_heard_of_still_spares_a_failed_job(sh, caplog):
    with (
        pytest.raises(ConnectionError),
        Client().lease("train", on_expiry="stop", lease="1h") as job,
    ):
        node = until_stopped(sh.world, job.id)
        job.record([])  # This sends a heartbeat at once, which unparks it.
        eventually(lambda: "Its instances were stopped" in caplog.text)
        sh.world.ec2().start(node)
        assert Client().status("train", refresh=True)["instances"][0]["state"] == "running"
        raise ConnectionError("ssh")
    assert job.spared and sh.world.intent(job.id).live


def test_cluster_is_kept_although_an_extension_has_unparked_it(sh):
    client = Client()
    with (
        pytest.raises(ConnectionError),
        client.launch("train", ttl="1h", on_expiry="stop", lease=LONG) as launch,
    ):
        node = until_stopped(sh.world, launch.id)
        assert client.extend("train", "1h")["stop"] is None
        raise ConnectionError("ssh")
    assert (launch.spared, node.state) == (True, "stopped")


def test_exit_that_cannot_be_reported_ends_nothing(sh, monkeypatch):
    def unanswered(*_, **__):
        raise Unreachable("no answer")

    client = Client()
    monkeypatch.setattr(client, "report_exit", unanswered)
    with pytest.raises(TeardownFailed), client.launch("train", ttl="1h") as launch:
        (node,) = sh.world.instances(launch.id)
        raise ConnectionError("ssh")
    sh.world.drain()
    assert node.alive


def test_relaunch_logs_that_the_instances_were_stopped(sh, caplog):
    sh.launch("train", "--ttl 1h --on-expiry stop")
    sh.world.run(1.5 * HOUR)
    with Client().launch("train", ttl="1h", reuse=True) as launch:
        assert not launch.view["parked"]
    assert caplog.text.count("Its instances were stopped") == 1
