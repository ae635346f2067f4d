"""test_adding_a_kind.py runs these against a copy of the source that has the documented kind."""

import pytest

from leaksweep.cloud.calls import OutOfTime
from leaksweep.handlers import views
from leaksweep.service.status import queries
from tests.fakes.world import LAUNCHER, World
from tests.protocol.scenes import HOUR, KEEP, MINUTE, alive, down, kinds
from tests.stack.added_kind.kafka import AwsWithKafka, ended_with_kafka


def shown(world, intent):
    found = views.full(world.services, world.record(intent))["resources"]
    return {each["id"]: (each["kind"], each["state"]) for each in found}


def test_it_is_listed_deleted_without_paging_and_confirmed():
    world, intent, cluster = ended_with_kafka()
    second = world.aws.kafka.create(world.tags(intent))  # On the listing's second page.

    world.drain()
    assert world.intent(intent).gate == "open"
    world.run(9 * MINUTE)
    assert shown(world, intent)[cluster.id] == ("kafka-cluster", "deleting")
    assert world.intent(intent).state == "tearing_down"
    world.run(4 * MINUTE)

    assert world.aws.kafka.alive() == []
    assert len(world.aws.calls_to("delete_cluster")) == 2
    assert shown(world, intent) == dict.fromkeys(
        (cluster.id, second.id), ("kafka-cluster", "absent")
    )
    assert kinds(world) == ["ended", "torn_down", "closed"]
    assert world.alerts() == []
    (found,) = queries.find_any(world.services, LAUNCHER, cluster.id, None).records
    assert found.intent.id == intent


@pytest.mark.parametrize(
    ("alert", "options"),
    [("kept", {"extra_tags": KEEP}), ("left_behind", {"delete": ()}), ("stray", {"age": HOUR})],
)
def test_it_is_spared_and_reported_like_any_other_kind(alert, options):
    world, intent, cluster = ended_with_kafka(**options)

    world.run(20 * MINUTE)

    assert world.aws.calls_to("delete_cluster") == []
    assert [event["resources"] for event in world.events(alert)] == [[cluster.id]]
    assert world.intent(intent).state == "closed"


def test_untagged_one_and_a_live_intents_are_left_alone():
    world, _, _ = ended_with_kafka()
    live = world.open("live", forever=True, delete=["kafka"])
    world.up(live)
    wanted = [world.aws.kafka.create(tags) for tags in ({}, world.tags(live))]

    world.run(20 * MINUTE)

    assert world.aws.kafka.alive() == wanted


def test_step_that_outlasts_grace_is_waited_for():
    world, _, _ = ended_with_kafka(creating=20 * MINUTE)

    world.run(40 * MINUTE)

    assert world.aws.kafka.alive() == []
    assert kinds(world) == ["ended", "torn_down", "closed"]


@pytest.mark.parametrize("call", ["describe_cluster_v2", "list_clusters_v2"])
def test_errors_during_a_slow_delete_do_not_end_it(call):
    world, _, _ = ended_with_kafka(creating=22 * MINUTE)
    world.run(10 * MINUTE)
    mend = world.aws.fail(call, "TooManyRequestsException", times=None)
    world.run(10 * MINUTE)
    mend()

    world.run(20 * MINUTE)

    assert world.aws.kafka.alive() == []
    assert world.events("left_behind") == []


def test_member_that_stays_unreadable_is_named_when_the_intent_closes():
    world, intent, cluster = ended_with_kafka(creating=9 * HOUR)
    world.run(MINUTE)
    world.aws.fail("list_clusters_v2", "AccessDeniedException", times=None)

    world.run(62 * MINUTE)

    assert f"{cluster.id} could not be read: Acc" in world.events("left_behind")[0]["reason"]
    assert world.intent(intent).state == "closed"


@pytest.mark.parametrize("stuck", ["creating", "deleting"])
def test_one_that_outlasts_its_kinds_time_is_reported(stuck):
    world, _, cluster = ended_with_kafka(creating=9 * HOUR if stuck == "creating" else 0)
    world.aws.kafka.delete_takes = 9 * HOUR

    world.run(29 * MINUTE)
    assert world.alerts() == []
    world.run(6 * MINUTE)

    assert [event["resources"] for event in world.events("left_behind")] == [[cluster.id]]


def test_one_that_appears_after_closing_is_found():
    world, intent, _ = ended_with_kafka()
    world.run(20 * MINUTE)
    late = world.aws.kafka.create(world.tags(intent))

    world.run(15 * MINUTE)

    assert world.events("late_arrival")[0]["resources"] == [late.id]
    assert world.aws.kafka.alive() == []


@pytest.mark.parametrize("fails", ["listing", "describing"])
def test_failed_read_holds_neither_its_own_gate_nor_another_clusters(fails):
    world, first, _ = ended_with_kafka()
    plain, nodes = world.launch("plain")
    world.down(plain)
    world.clock.advance(0.1)
    good_reads = 1 if fails == "describing" else 0
    world.aws.fail("list_clusters_v2", "AccessDeniedException", times=None, skip=good_reads)

    world.drain()

    assert alive(world, nodes) == []
    assert [world.intent(each).gate for each in (first, plain)] == ["open", "open"]
    assert [world.intent(each).ended.attempts.failures for each in (first, plain)] == [0, 0]
    assert world.open("plain") != plain


def test_source_that_hangs_holds_no_gate():
    def gives_up_on_kafka(jobs, threads, timeout):
        hangs = [getattr(job.args[0], "source", None) == "kafka-cluster" for job in jobs]
        return [OutOfTime() if hung else job() for hung, job in zip(hangs, jobs, strict=True)]

    world = World(AwsWithKafka(), gives_up_on_kafka)
    intent, nodes = world.launch()

    down(world, intent)

    assert world.aws.calls_to("list_clusters_v2") == []
    assert (alive(world, nodes), world.intent(intent).gate) == ([], "open")


def test_failed_read_delays_closing_by_the_late_window_and_is_then_named():
    world, intent, _ = ended_with_kafka()
    mend = world.aws.fail("list_clusters_v2", "AccessDeniedException", times=None)

    world.run(58 * MINUTE)
    assert world.intent(intent).state == "tearing_down"
    assert not world.sweep()["complete"]
    world.run(3 * MINUTE)

    (closing,) = world.alerts("closed")
    assert "us-east-1/kafka-cluster could not be read: AccessDenied" in closing.message
    assert [event["regions"] for event in world.events("region_unreadable")] == [["us-east-1"]]
    assert world.events("teardown_failed") == []

    mend()
    world.run(15 * MINUTE)
    assert world.aws.kafka.alive() == []
    assert [event["resolves"] for event in world.events("resolved")] == ["region_unreadable"]


def test_steady_sweep_makes_no_call_to_its_service():
    world = World(AwsWithKafka())
    world.launch(forever=True)

    world.run(30 * MINUTE)

    assert len(world.aws.calls_to(service="kafka")) == 1  # The first sweep lists all kinds.
