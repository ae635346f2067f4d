"""A running client outlasts a lowered lease: the real client and handlers, in real time."""

import time
from types import SimpleNamespace

from leaksweep import Client
from leaksweep.local.gateway import Gateway
from leaksweep.local.server import serving
from tests.fakes import Aws
from tests.fakes.world import World
from tests.support.local import eventually


def test_lowering_the_stacks_lease_under_a_running_client_kills_nothing():
    clock = SimpleNamespace(skipped=0, sleep=time.sleep, advance=time.sleep)
    clock.now = lambda: time.time() + clock.skipped
    world = World(Aws(clock), period="1s", lease="40s", grace="1s")

    def app(environ, start):
        if "members=false" in environ["QUERY_STRING"]:
            world.drain()  # The worker works while the block waits at the gate.
        return Gateway(world.services)(environ, start)

    with serving(app) as url, Client(url=url).lease("train") as job:
        (node,) = world.instances(job.id)
        job.record([node.id])
        eventually(lambda: world.intent(job.id).state == "up")
        world.deploy(lease="1s")
        # Skip to the heartbeat at which the last one under the old setting runs out.
        expiry, clock.skipped = world.intent(job.id).lifetime.expires_at, 40
        job.record([])
        eventually(lambda: world.intent(job.id).lifetime.expires_at > expiry)
        # The clock is the sweeper's: it ends a silent intent that is opened under the new lease.
        _, (canary,) = world.launch("canary")
        eventually(lambda: world.run(1) or not canary.alive, "the canary's teardown")

        assert node.alive
        assert world.events("suspect", job.id) == []
