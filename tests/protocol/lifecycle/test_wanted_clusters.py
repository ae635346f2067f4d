"""A cluster that somebody wants is never torn down (P1, P2)."""

import pytest

from leaksweep.domain.basics.errors import BadInput, Forbidden, Refused
from leaksweep.service.lifecycle import launch
from tests.fakes.world import LAUNCHER, OPERATOR, caller
from tests.protocol.scenes import (
    HOUR,
    MINUTE,
    alive,
    deletes,
    down,
    extend,
    hold,
    ids,
    kinds,
    on_the_brink,
)

RESCUES = {
    "renewal": lambda world, intent: world.renew(intent),
    "extension": lambda world, intent: extend(world, intent, "1h"),
    "hold": hold,
}


def test_cluster_on_the_brink_is_ended_by_the_next_sweep(world):
    _, nodes = on_the_brink(world)
    world.run(1)
    assert alive(world, nodes) == []


@pytest.mark.parametrize("rescue", RESCUES)
def test_rescue_that_lands_between_the_sweeps_read_and_its_write_saves_the_cluster(world, rescue):
    intent, nodes = on_the_brink(world)
    world.aws.on("transact_write_items", lambda _: RESCUES[rescue](world, intent))

    world.run(30)

    assert world.intent(intent).state == "up"
    assert world.intent(intent).suspicion is None
    assert alive(world, nodes) == nodes


@pytest.mark.parametrize("rescue", RESCUES)
def test_rescue_of_an_ended_intent_is_too_late(world, rescue):
    intent, _ = on_the_brink(world)
    world.sweep()

    with pytest.raises(Refused, match="too late"):
        RESCUES[rescue](world, intent)


def test_renewal_gives_the_next_silence_a_full_grace(world):
    intent, nodes = on_the_brink(world)
    assert world.renew(intent).intent.suspicion is None

    world.run(6 * MINUTE)

    assert alive(world, nodes) == nodes
    assert kinds(world) == ["suspect", "resolved", "suspect"]


def test_extension_also_covers_a_launch_whose_lock_has_lapsed(world):
    intent = world.open(ttl="8h")
    nodes = world.instances(intent)
    world.run(4 * MINUTE)

    extend(world, intent, "1h")
    world.run(HOUR)

    assert alive(world, nodes) == nodes


def test_doubled_extension_counts_once(world):
    intent, _ = world.launch(ttl="1h")
    before = world.intent(intent).lifetime.expires_at

    extend(world, intent, "2h", token="same")
    extend(world, intent, "2h", token="same")

    assert world.intent(intent).lifetime.expires_at == before + 2 * HOUR


def test_held_intent_is_never_ended_and_release_starts_grace_anew(world):
    intent, nodes = on_the_brink(world)
    hold(world, intent)
    world.run(HOUR)
    launch.release(world.services, LAUNCHER, intent)

    world.run(5 * MINUTE)
    assert alive(world, nodes) == nodes
    world.run(2 * MINUTE)
    assert alive(world, nodes) == []


def test_wrapper_leaves_a_held_cluster_up(world):
    intent, _ = world.launch()
    hold(world, intent)

    assert launch.down(world.services, LAUNCHER, intent, unless_held=True).intent.state == "up"


def test_emptiness_never_ends_an_intent(world):
    intent, nodes = world.launch(forever=True)
    world.run(MINUTE)
    world.ec2().terminate(nodes[0])
    world.run(2 * HOUR)

    new = world.instances(intent, 2)
    world.run(20 * MINUTE)

    assert world.intent(intent).state == "up"
    assert alive(world, new) == new


def test_owner_is_warned_once_before_the_ttl_and_heartbeats_do_not_extend_it(world):
    intent, nodes = world.launch(ttl="1h")
    began = world.clock.now()

    world.run(64 * MINUTE, renewing=[intent])
    assert [alert.time - began for alert in world.alerts("expiring")] == [45 * MINUTE]
    assert alive(world, nodes) == nodes
    world.run(2 * MINUTE)

    assert alive(world, nodes) == []


def test_message_for_a_live_intent_deletes_nothing(world):
    intent, _ = world.launch()

    world.services.queues.teardown(LAUNCHER.account, [intent])
    world.drain()

    assert deletes(world) == []


def test_empty_table_deletes_nothing_and_reports_strays(world):
    _, nodes = world.launch(count=2)
    world.aws.table.restore([])

    world.run(HOUR)

    assert deletes(world) == []
    (stray,) = world.events("stray")
    assert set(stray["resources"]) >= set(ids(nodes))


def test_only_the_owner_or_an_operator_may_change_an_intent(world):
    intent, _ = world.launch(forever=True)

    with pytest.raises(Forbidden):
        world.down(intent, by=caller(role="other"))
    with pytest.raises(Forbidden):
        world.open(by=caller(role="other"), reuse=True)

    assert world.down(intent, by=OPERATOR).intent.state == "tearing_down"


def test_replayed_open_returns_the_same_intent_and_another_is_busy(world):
    intent = world.open(token="one")

    assert world.open(token="one") == intent
    with pytest.raises(Refused, match=f"being launched by .*leaksweep down {intent}"):
        world.open(token="two")


def test_open_that_loses_the_race_for_the_name_is_refused(world):
    world.aws.on("transact_write_items", lambda _: world.open(token="winner"))

    with pytest.raises(Refused, match="being launched"):
        world.open(token="loser")


def test_write_that_landed_and_was_sent_again_is_not_taken_for_a_lost_race(world):
    world.faults.resent_writes = True

    intent, _ = world.launch()

    assert world.renew(intent).intent.state == "up"


def test_failed_relaunch_leaves_the_cluster_up_and_alerts(world):
    intent, nodes = world.launch(forever=True)
    assert world.open(reuse=True, token="joiner") == intent

    failed = world.fail(intent, token="joiner")
    world.run(20 * MINUTE)

    assert (failed.intent.state, failed.intent.gate) == ("up", None)
    assert alive(world, nodes) == nodes
    assert len(world.alerts("relaunch_failed")) == 1


def test_lapsed_relaunch_frees_the_lock_and_its_holder_can_then_write_nothing(world):
    intent, nodes = world.launch(forever=True)
    world.open(reuse=True, token="slow")
    with pytest.raises(Refused, match="being launched"):
        world.open(reuse=True, token="eager")
    world.run(20 * MINUTE)
    assert len(world.alerts("relaunch_failed")) == 1

    world.open(reuse=True, token="next")

    before = world.aws.table.items()
    for write in (world.renew, world.up, world.fail):
        with pytest.raises(Refused, match="does not hold the lock"):
            write(intent, token="slow")
    assert world.aws.table.items() == before
    assert alive(world, nodes) == nodes


def test_openers_heartbeats_go_on_through_a_relaunch_and_its_fail_ends_nothing(world):
    intent, nodes = world.launch()
    world.open(reuse=True, token="joiner")

    world.run(20 * MINUTE, renewing=[intent])

    assert alive(world, nodes) == nodes
    with pytest.raises(Refused):
        world.fail(intent)


def test_relaunch_in_progress_defers_the_end_of_an_expired_cluster(world):
    intent, nodes = on_the_brink(world)
    world.open(reuse=True, token="joiner")

    for _ in range(10):
        world.renew(intent, token="joiner")
        world.run(MINUTE)

    assert alive(world, nodes) == nodes


def test_surplus_nodes_are_reported_and_not_deleted(world):
    intent, _ = world.launch(count=2, nodes=2, forever=True)
    world.instances(intent, 2)

    world.run(20 * MINUTE)

    assert [len(event["resources"]) for event in world.events("surplus_nodes")] == [4]
    assert deletes(world) == []


def test_intent_that_is_up_with_nothing_tagged_is_reported_once(world):
    empty, grouped = world.open("empty", forever=True), world.open("grouped", forever=True)
    world.ec2().group(world.tags(grouped))
    world.up(empty)
    world.up(grouped)

    world.run(30 * MINUTE)

    assert [event["intent"] for event in world.events("no_members")] == [empty]


def test_instance_that_its_owner_terminated_does_not_hold_a_later_gate(world):
    intent, nodes = world.launch(count=2, forever=True)
    world.run(MINUTE)
    world.ec2().terminate(nodes[0])
    world.run(70 * MINUTE)

    down(world, intent)

    assert world.intent(intent).gate == "open"


def test_launcher_that_returns_just_after_its_ttl_ran_out_gets_a_full_grace(world):
    intent = world.open(ttl="6m")
    nodes = world.instances(intent)
    world.run(6 * MINUTE + 30)

    world.renew(intent)
    world.run(4 * MINUTE)

    assert alive(world, nodes) == nodes


def test_extensions_cannot_add_up_past_the_longest_lifetime(world):
    intent, _ = world.launch(ttl="3000d")
    with pytest.raises(BadInput, match="at most 3650d"):
        extend(world, intent, "3000d")
