"""test_adding_a_kind.py runs these with the documented kind changed into one that has instances."""

import pytest

from tests.protocol.scenes import KEEP, MINUTE, kinds
from tests.stack.added_kind.kafka import ended_with_kafka


def with_broker(tagged, volume_tags=None, **options):
    world, intent, cluster = ended_with_kafka(**options)
    broker = world.ec2().instance(
        world.tags(intent) if tagged else {}, volume_tags=volume_tags or {}
    )
    cluster.tags["broker"] = broker.id
    return world, intent, broker


@pytest.mark.parametrize("tagged", [True, False])
def test_kept_volume_of_its_instance_spares_it(tagged):
    world, _, broker = with_broker(tagged, KEEP)

    world.run(20 * MINUTE)

    assert world.aws.calls_to("delete_cluster") == []
    assert broker.alive
    assert "kept" in kinds(world)


def test_its_instances_wait_for_its_steps_and_use_up_no_attempt():
    world, intent, broker = with_broker(tagged=True, creating=20 * MINUTE)

    world.run(19 * MINUTE)
    assert broker.alive
    assert (world.intent(intent).gate, world.intent(intent).ended.attempts.failures) == (
        "waiting",
        0,
    )
    world.run(15 * MINUTE)

    assert not broker.alive
    assert (world.intent(intent).state, world.alerts()) == ("closed", [])


def test_id_that_is_used_again_after_a_delete_is_a_late_arrival():
    world, intent, first = ended_with_kafka()
    world.aws.kafka.shows_deleted = True
    world.run(20 * MINUTE)
    assert world.intent(intent).state == "closed"

    first.born, first.gone_at = world.clock.now(), float("inf")
    world.run(15 * MINUTE)

    assert len(world.aws.calls_to("delete_cluster")) == 2
