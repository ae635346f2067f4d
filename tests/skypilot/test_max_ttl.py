"""The plugin on a stack that limits lifetimes. Its handlers run in this process."""

import pytest

from leaksweep import Client
from leaksweep.local.gateway import Gateway
from leaksweep.local.server import serving
from tests.fakes.world import World


@pytest.fixture(scope="module")
def world():
    return World(max_ttl="1d")


@pytest.fixture(scope="module")
def url(world):
    with serving(lambda *request: Gateway(world.services)(*request)) as address:
        yield address


@pytest.fixture
def launch(sky, url):
    def run(name, labels=None, ever_up=False, **parameters):
        parameters |= {"url": url, "strict": True}
        return sky("launch", name, parameters=parameters, nodes=1, labels=labels, ever_up=ever_up)

    return run


def test_limit_is_the_default_ttl_and_only_stops_the_cluster(launch, url):
    said = launch("limited").log
    view = Client(url=url).status("limited")
    assert (view["lifetime"], view["on_expiry"], view["state"]) == ("ttl", "stop", "up")
    assert "MaxTtl of 1d" in said and f"After {view['expires_at']} it is stopped" in said


def test_chosen_ttl_is_kept_within_the_limit_and_refused_past_it(launch, url, cloud):
    assert "MaxTtl" not in launch("short", ttl="2h", idle="1h").log
    view = Client(url=url).status("short")
    assert (view["on_expiry"], view["idleness"]["after"]) == ("terminate", "1h")

    refused = launch("endless", {"leaksweep-ttl": "forever"})
    assert "MaxTtl is 1d" in refused.error and not refused.fails_over
    assert cloud.states("endless") == []


def test_new_controller_gets_no_intent(launch, url, cloud):
    name = "sky-jobs-controller-3c4d"
    assert "It gets no intent" in launch(name, ttl="2h").log
    assert (cloud.states(name), Client(url=url).find(name)) == (["running"], None)


def test_cluster_from_before_the_limit_keeps_its_lifetime(launch, url, world):
    world.deploy(max_ttl="none")
    assert launch("older").error is None
    world.deploy(max_ttl="1d")

    again = launch("older", ever_up=True)
    view = Client(url=url).status("older")
    assert again.error is None and "MaxTtl" not in again.log
    assert (view["lifetime"], view["on_expiry"]) == ("forever", "terminate")
