"""Faults that the simulation found, each reduced to one scene."""

from leaksweep.service.status import queries
from tests.fakes.world import ALERTS_TOPIC, World, caller
from tests.protocol.record.test_terms import group_with_an_older_instance
from tests.protocol.scenes import MINUTE, deletes, down

MEMBER = "222222222222"


def resolved(world):
    return [event["resolves"] for event in world.events("resolved")]


def test_stray_that_is_kept_with_its_group_is_not_resolved_until_it_has_gone(world):
    intent, _, old = group_with_an_older_instance(world)
    world.run(2 * MINUTE)
    assert world.events("stray")[0]["resources"] == [old.id]

    down(world, intent)
    world.run(20 * MINUTE)
    assert resolved(world) == []

    world.ec2().terminate(old)
    world.run(5 * MINUTE)
    assert resolved(world) == ["stray"]


def test_warning_that_went_out_while_its_account_was_not_swept_still_gets_its_grace():
    world = World(accounts=MEMBER)
    world.launch(by=caller(MEMBER))
    mend = world.aws.fail("publish", times=None, where=lambda c: ALERTS_TOPIC in c.params.values())
    world.run(4 * MINUTE)
    world.faults.lost_messages = 1
    world.run(10 * MINUTE)

    mend()
    world.run(MINUTE)
    world.faults.lost_messages = 0
    world.run(10 * MINUTE)

    (warning,), (delete, *_) = world.alerts("suspect"), deletes(world)
    assert round((delete.time - warning.time) / MINUTE) == 5


def test_claim_outlasts_reads_that_show_nothing(world):
    first, (shared,) = world.launch("first", ttl="8h")
    second = world.open("second", forever=True)
    world.up(second, [shared])
    world.run(2 * MINUTE)
    world.faults.empty_reads = 1
    for _ in range(3):
        queries.refresh(world.services, caller(), second)
        world.run(MINUTE)
    world.faults.empty_reads = 0

    down(world, first)
    world.run(10 * MINUTE)

    assert shared.alive
