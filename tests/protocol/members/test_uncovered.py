"""What is visibly part of a cluster and lacks its tag is named, and is never deleted (P10)."""

import pytest

from leaksweep.service.status import queries
from tests.fakes.world import LAUNCHER
from tests.protocol.scenes import DAY, HOUR, KEEP, MINUTE, alive, coast, down

RAY = {"ray-cluster-name": "train*"}


def group_from_a_tagged_template(ec2, tags):
    ec2.instance(tags)
    return ec2.group(size=2, uses=(ec2.create("launch-template", tags),)).children


def same_security_group(ec2, tags):
    uses = (ec2.create("security-group", tags),)
    ec2.instance(tags, uses=uses)
    return [ec2.instance(uses=uses)]


def same_placement_group(ec2, tags):
    ec2.instance(tags)
    return [ec2.instance(uses=(ec2.create("placement-group", tags),))]


def same_cluster_name(ec2, tags):
    ec2.instance(tags | RAY)
    ec2.instance({"ray-cluster-name": "train-2"})
    return [ec2.instance(RAY)]


def same_launch(ec2, tags):
    head, *workers = ec2.instances(3)
    ec2.tag(head, tags)
    return workers


def volume_and_address(ec2, tags):
    head = ec2.instance(tags)
    return [ec2.create(kind, attached_to=head) for kind in ("volume", "elastic-ip")]


LAYOUTS = [
    group_from_a_tagged_template,
    same_security_group,
    same_placement_group,
    same_cluster_name,
    same_launch,
    volume_and_address,
]


def launched(world, layout):
    intent = world.open(ttl="30d", nodes=3, delete=["volumes", "addresses"])
    parts = list(layout(world.ec2(), world.tags(intent)))
    world.up(intent)
    return intent, parts


@pytest.mark.parametrize("layout", LAYOUTS)
def test_untagged_part_is_named_once_while_the_intent_is_live(world, layout):
    _, parts = launched(world, layout)

    coast(world, 2 * HOUR)

    (alert,) = world.events("uncovered")
    assert alert["resources"] == [part.id for part in parts]
    assert [each.attributes["kind"] for each in world.alerts()] == ["uncovered"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_untagged_part_is_named_at_closing_and_not_deleted(world, layout):
    intent, parts = launched(world, layout)

    down(world, intent)
    assert world.intent(intent).gate == "open"
    world.run(20 * MINUTE)

    assert alive(world, parts) == parts
    (alert,), (closed,) = world.events("uncovered"), world.events("closed")
    first = closed["resources"][: len(parts)]
    assert sorted(alert["resources"]) == sorted(first) == sorted(part.id for part in parts)
    assert closed["reason"].startswith(f"Still billing: {first[0]}")


def test_what_is_covered_kept_or_somebody_elses_is_not_named(world):
    ec2, shared = world.ec2(), world.ec2().create("volume")
    older = ec2.instance(RAY)
    world.run(HOUR)
    intent, other = world.open(ttl="8h"), "elsewhere-" + "a" * 20
    tags = world.tags(intent)
    head = ec2.instance(tags | RAY)
    shared.attached_to, head.attachments = head, (*head.attachments, shared)
    ec2.group(tags, child_tags=RAY)
    spared = [older, ec2.instance(RAY | KEEP), ec2.instance(RAY | world.tags(other))]
    world.up(intent)

    world.run(10 * MINUTE)
    down(world, intent)
    world.run(10 * MINUTE)

    assert world.events("uncovered") == []
    assert ec2.alive() == spared


@pytest.mark.parametrize("ours", [True, False])
def test_uncovered_instance_that_gets_a_tag_is_no_longer_named(world, ours):
    intent, (worker,) = launched(world, same_cluster_name)
    world.run(MINUTE)

    world.ec2().tag(worker, world.tags(intent) if ours else KEEP)
    world.run(10 * MINUTE)

    assert [event["resolves"] for event in world.events("resolved")] == ["uncovered"]
    down(world, intent)
    assert worker.alive is not ours


def test_worker_that_joins_later_is_found_and_refresh_finds_it_at_once(world):
    intent, (first,) = launched(world, same_cluster_name)
    world.run(20 * MINUTE)
    second = world.ec2().instance(RAY)
    world.run(HOUR)
    assert world.events("uncovered")[-1]["resources"] == [first.id, second.id]

    third = world.ec2().instance(RAY)
    record, _ = queries.refresh(world.services, LAUNCHER, intent)

    assert record.uncovered()[-1].id == third.id


def test_uncovered_instance_is_not_resolved_while_it_cannot_be_seen(world):
    world.deploy(period="10m")
    launched(world, same_cluster_name)
    world.run(20 * MINUTE)

    world.ec2().denied = True
    world.run(DAY + HOUR)

    assert (len(world.events("uncovered")), world.events("resolved")) == (2, [])


def test_reporting_an_uncovered_instance_makes_the_gate_wait_for_it(world):
    intent, (worker,) = launched(world, same_cluster_name)
    world.run(MINUTE)

    world.renew(intent, [worker])
    down(world, intent)

    assert world.intent(intent).gate != "open"


def test_failed_survey_holds_up_no_teardown_and_closing_says_so(world):
    intent, _ = launched(world, volume_and_address)
    world.aws.fail("describe_addresses", "UnauthorizedOperation", times=None)

    down(world, intent)
    assert world.intent(intent).gate == "open"
    world.run(10 * MINUTE)

    assert "could not look for parts that lack the tag" in world.events("closed")[0]["reason"]


@pytest.mark.parametrize("trouble", ["first look fails", "many nodes", "head is terminated"])
def test_worker_that_no_earlier_survey_saw_is_named_at_closing(world, trouble):
    intent = world.open(ttl="8h")
    count = 101 if trouble == "many nodes" else 1
    head, *_ = world.ec2().instances(count, world.tags(intent) | RAY)
    worker = world.ec2().instance(RAY)
    if trouble == "head is terminated":
        world.ec2().terminate(head)
    world.ec2().denied = trouble == "first look fails"

    down(world, intent)
    world.ec2().denied = False
    world.run(20 * MINUTE)

    assert world.events("closed")[0]["resources"] == [worker.id]


def test_unreadable_fleet_of_an_uncovered_instance_holds_up_no_member(world):
    intent = world.open(ttl="8h")
    head = world.ec2().instance(world.tags(intent) | RAY)
    world.ec2().fleet(child_tags=RAY)
    world.up(intent)
    world.run(MINUTE)
    world.aws.fail("describe_fleets", "UnauthorizedOperation", times=None)

    down(world, intent)

    assert (head.alive, world.intent(intent).gate) == (False, "open")
