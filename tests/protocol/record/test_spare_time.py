"""Most heartbeats write nothing, and each still buys a full lease (P2)."""

import pytest

from tests.fakes.world import World
from tests.protocol.scenes import MINUTE, alive

LEASE, SPARE = 2 * MINUTE, 96


def beat(world, intent, after):
    """Renew after a pause, and tell whether that wrote."""
    world.clock.advance(after)
    world.aws.calls.clear()
    world.renew(intent)
    return any(call.writes for call in world.aws.calls)


def left(world, intent):
    return world.intent(intent).overdue_at - world.clock.now()


@pytest.mark.parametrize("pause", [30, 31.5])
def test_one_heartbeat_in_four_writes(world, pause):
    intent, _ = world.launch()

    assert [beat(world, intent, pause) for _ in range(12)] == [True, False, False, False] * 3


@pytest.mark.parametrize("pause", [0.3, 7, 30, 48.2, 95.5, 96.5, 119])
def test_every_heartbeat_leaves_a_full_lease_and_at_most_the_spare_time_more(world, pause):
    intent, _ = world.launch()

    for _ in range(20):
        beat(world, intent, pause)
        assert LEASE <= left(world, intent) < LEASE + SPARE + 1


def test_heartbeat_that_wrote_nothing_gets_its_lease_and_grace_and_then_ends(world):
    intent, nodes = world.launch()
    world.run(30)
    assert beat(world, intent, 0)
    world.run(SPARE - 1)
    assert not beat(world, intent, 0)

    world.run(LEASE + 5 * MINUTE - 1)
    assert world.intent(intent).live
    world.run(2 * MINUTE + 3)
    assert alive(world, nodes) == []


def test_launch_that_is_not_up_gets_no_spare_time(world):
    intent = world.open()

    beat(world, intent, 30)

    assert world.intent(intent).lifetime.expires_at - world.clock.now() < LEASE + 1


@pytest.mark.parametrize(
    ("lease", "grace", "spare"), [(120, 150, 50), (120, 60, 0), (300, 3600, 100), (1800, 3600, 0)]
)
def test_spare_time_is_short_beside_the_grace_and_is_given_only_if_it_saves_a_write(
    lease, grace, spare
):
    world = World(lease=f"{lease}s", grace=f"{grace}s")
    intent, _ = world.launch()

    beat(world, intent, 30)

    assert lease + spare <= left(world, intent) < lease + spare + 1


def test_raised_lease_is_bought_by_the_next_heartbeat(world):
    intent, _ = world.launch()
    beat(world, intent, 30)
    world.deploy(lease="4m")

    assert beat(world, intent, 1)
    assert left(world, intent) >= 4 * MINUTE
