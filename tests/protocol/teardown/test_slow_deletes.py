"""The kinds beyond instances, under the faults of their services."""

import re

import pytest

from tests.fakes.services import make
from tests.fakes.services.make import DELETABLE
from tests.fakes.services.sagemaker import RARE_JOBS
from tests.fakes.world import World
from tests.protocol.scenes import (
    DAY,
    HOUR,
    KEEP,
    MINUTE,
    SWEPT,
    coast,
    deletes,
    down,
    ended_with,
    named,
    paged,
)

SLOW = [kind for kind in DELETABLE if kind != "target-group"]
GOES_SLOWLY = [kind for kind in SLOW if not kind.endswith(("balancer", "host"))]
REUSABLE = ["classic-load-balancer", "eks-cluster", "sagemaker-endpoint", "sagemaker-notebook"]


@pytest.fixture
def world():
    return World(kinds="all")


def ended_with_one(world, kind, **options):
    return ended_with(world, lambda region, tags: make.one(region, kind, tags, **options))


@pytest.mark.parametrize("kind", GOES_SLOWLY)
def test_delete_of_twenty_minutes_pages_nobody_and_is_confirmed_only_afterwards(world, kind):
    intent, made = ended_with_one(world, kind, delete_takes=20 * MINUTE)

    world.run(19 * MINUTE)
    assert made.state == "deleting"
    assert world.intent(intent).state == "tearing_down"
    assert made.id not in named(world, "torn_down")

    world.run(20 * MINUTE)
    assert world.intent(intent).state == "closed"
    assert len(deletes(world)) == 1
    assert paged(world) == []


@pytest.mark.parametrize("kind", SLOW)
def test_stuck_delete_is_escalated(world, kind):
    intent, made = ended_with_one(world, kind, delete_takes=30 * DAY)
    coast(world, 4 * HOUR)
    assert world.intent(intent).state == "teardown_failed"
    assert made.id in named(world, "teardown_failed")


@pytest.mark.parametrize("kind", ["eks-node-group", "eks-fargate-profile"])
def test_delete_that_keeps_ending_in_failure_is_escalated(world, kind):
    _, made = ended_with_one(world, kind, delete_takes=10 * MINUTE, delete_fails=True)
    coast(world, 4 * HOUR)
    assert made.id in named(world, "teardown_failed")


def test_fargate_profile_whose_delete_failed_holds_the_gate(world):
    options = {"delete_takes": MINUTE, "delete_fails": True}
    intent, profile = ended_with_one(world, "eks-fargate-profile", **options)
    profile.undeletable = "InternalFailure"
    world.run(HOUR)
    assert profile.state == "delete-failed"
    assert world.intent(intent).gate == "shut"


@pytest.mark.parametrize("kind", ["eks-cluster", "eks-node-group", "sagemaker-endpoint"])
def test_one_that_is_still_being_created_is_waited_for(world, kind):
    intent, made = ended_with_one(world, kind, ready_at=world.clock.now() + 20 * MINUTE)
    coast(world, HOUR)
    assert not made.alive
    assert world.intent(intent).state == "closed"
    assert paged(world) == []


@pytest.mark.parametrize("kind", ["load-balancer", "eks-cluster", "emr-cluster"])
def test_protection_is_escalated_and_never_lifted(world, kind):
    intent, made = ended_with_one(world, kind, protected=True)
    coast(world, HOUR)
    assert deletes(world) == []
    assert "deletion protection" in world.events("teardown_failed")[0]["reason"]

    made.protected = False
    coast(world, HOUR)
    assert not made.alive
    assert world.intent(intent).state == "closed"


@pytest.mark.parametrize("kind", ["vpc-endpoint", "host"])
def test_failure_inside_a_successful_reply_is_a_failure(world, kind):
    world.faults.failures_in_replies = 1
    intent, made = ended_with_one(world, kind)
    world.run(15 * MINUTE)
    assert "InternalError" in world.events("teardown_failed")[0]["reason"]

    world.faults.clear()
    coast(world, HOUR)
    assert not made.alive
    assert world.intent(intent).state == "closed"


@pytest.mark.parametrize("kind", sorted(DELETABLE.keys() - {"emr-cluster"}))
def test_denial_for_what_has_just_gone_is_no_failure(world, kind):
    world.faults.denied_when_gone = 1
    intent = world.open()
    made = make.one(world.ec2(), kind, world.tags(intent))

    def somebody_deletes_it(_):
        for child in made.children:
            world.ec2().remove_group(child)
        world.ec2().remove(made)

    world.aws.on(None, somebody_deletes_it, where=lambda c: c.writes and c.service in SWEPT)
    down(world, intent)
    world.run(30 * MINUTE)

    assert re.search("Denied|Unauthorized", str(deletes(world)[0].error))
    assert world.intent(intent).state == "closed"
    assert "attempt_failed" not in str(world.intent(intent).history)


@pytest.mark.parametrize("kind", SLOW)
def test_denial_for_what_is_still_there_is_escalated(world, kind):
    _, made = ended_with_one(world, kind, undeletable="AccessDeniedException")
    world.run(15 * MINUTE)
    assert made.id in named(world, "teardown_failed")


@pytest.mark.parametrize("kind", REUSABLE)
@pytest.mark.parametrize("same_tag", [False, True])
def test_namesake_that_appears_just_before_the_delete_is_not_hit_by_it(world, kind, same_tag):
    intent, region = world.open(), world.ec2()
    made, namesakes = make.one(region, kind, world.tags(intent), name="web"), []

    def replace_it(_):
        region.remove(made)
        world.clock.advance(1)
        tags = world.tags(intent) | KEEP if same_tag else {}
        namesakes.append(make.one(region, kind, tags, name="web"))

    def after_the_look(call):  # The worker reads the controls once more, just before it deletes.
        return "control" in str(call.params) and world.aws.calls_to("get_resources")

    world.aws.on("get_item", replace_it, where=after_the_look)
    down(world, intent)
    coast(world, HOUR)

    assert [each.alive for each in namesakes] == [True]
    assert deletes(world) == []
    assert world.intent(intent).state == "closed"


@pytest.mark.parametrize("kind", REUSABLE[:3])
def test_next_intent_can_use_the_name_while_the_tagging_api_still_lists_the_old_one(world, kind):
    world.faults.tagging_remembers = DAY
    old, _ = ended_with_one(world, kind, name="web")
    world.run(MINUTE)
    new = world.open(ttl="1d")
    wanted = make.one(world.ec2(), kind, world.tags(new), name="web")
    world.up(new)

    coast(world, 3 * HOUR)

    assert wanted.alive
    assert world.intent(old).state == "closed"
    assert world.events("stray") == world.events("left_behind") == []


# Only the Tagging API finds the rare jobs, so test_sagemaker.py has a test of their own.
@pytest.mark.parametrize("kind", [kind for kind in DELETABLE if kind not in RARE_JOBS])
def test_tagging_api_that_lags_hides_nothing_that_is_to_be_deleted(world, kind):
    world.faults.tagging_lag = DAY
    # Nothing lists the components of an endpoint that is not ours, so this one gets our own.
    if kind == "sagemaker-component":

        def build(region, tags):
            endpoint = make.sagemaker(region, "endpoint", tags)
            return make.sagemaker(region, "inference-component", tags, parent=endpoint)

        _, made = ended_with(world, build)
    else:
        _, made = ended_with_one(world, kind)
    world.run(10 * MINUTE)
    assert not made.alive


def test_mac_host_waits_out_its_first_day_without_paging_anyone(world):
    intent, mac = ended_with_one(world, "host", type="mac2.metal")
    coast(world, 23 * HOUR)
    assert deletes(world) == []

    coast(world, 2 * HOUR)
    assert not mac.alive
    assert world.intent(intent).state == "closed"
    assert paged(world) == []


def test_notebook_is_only_stopped_and_then_reported(world):
    _, notebook = ended_with_one(world, "sagemaker-notebook", name="mine")
    world.run(30 * MINUTE)
    assert notebook.state == "stopped"
    [left] = world.events("left_behind")
    assert "delete-notebook-instance" in left["remnants"][0]["delete_command"]
