"""An intent's own lease, and the pace of heartbeats: the real client and handlers, on fake AWS."""

import json
from datetime import timedelta

import pytest
from werkzeug import Request, Response

from leaksweep import Client, InvalidInput
from leaksweep.local.gateway import Gateway
from leaksweep.local.server import serving
from tests.fakes import REGION
from tests.fakes.world import World
from tests.support.cli import shell
from tests.support.local import eventually


@pytest.fixture
def sh(monkeypatch, capsys, tmp_path):
    with shell(monkeypatch, capsys, tmp_path) as running:
        yield running


def test_cluster_may_be_silent_for_its_own_lease_and_no_longer(sh):
    _, (patient,) = sh.launch("patient", "--lease 1h")
    _, (usual,) = sh.launch("usual", "")

    sh.world.run(3500)
    assert (patient.alive, usual.alive) == (True, False)
    sh.world.run(900)
    assert not patient.alive


def test_every_way_to_open_an_intent_takes_a_lease(sh):
    client = Client()
    client.open("open", lease="10m")
    with client.launch("launch", ttl="1h", lease=timedelta(minutes=11)):
        pass
    with client.lease("lease", lease="12m"):
        pass
    client.failover("failover", [REGION], lambda *_: None, ttl="1h", lease="13m")
    sh("run run --lease 14m --strict -- true")

    minutes = {each["name"]: each["lease_seconds"] / 60 for each in client.list(all=True)}
    assert minutes == {"open": 10, "launch": 11, "lease": 12, "failover": 13, "run": 14}


@pytest.mark.parametrize("lease", ["", "90", 90, "soon", "0s", timedelta(0)])
def test_bad_lease_needs_no_stack_to_be_refused(lease):
    with pytest.raises(InvalidInput, match=r"^lease "):
        Client(url="http://127.0.0.1:9").open("job", lease=lease)


def test_pace_follows_the_lease_of_the_latest_answer():
    world, renewals = World(lease="1d"), []

    def app(environ, start):
        if "members=false" in environ["QUERY_STRING"]:
            world.run(10)  # So that the gate opens, if the block fails.
        answer = Response.from_app(Gateway(world.services), environ, buffered=True)
        if Request(environ).path.endswith("/renew"):
            renewals.append(answer.status_code)
            answer.data = json.dumps(answer.json | {"lease_seconds": 1})
        return answer(environ, start)

    with serving(app) as url, Client(url=url).launch("job", forever=True) as launch:
        launch.record([])  # This sends the first heartbeat at once.
        eventually(lambda: renewals.count(200) >= 4, "heartbeats at the new pace")
