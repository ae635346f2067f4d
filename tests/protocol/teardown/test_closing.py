"""Closing and `resolved` speak only of what was looked at, and name what still bills (P10)."""

import pytest

from leaksweep.domain.members import words
from leaksweep.domain.record.intent import Member
from tests.fakes.world import World
from tests.protocol.scenes import DAY, HOUR, KEEP, MINUTE, down

HOME, FAR = "us-east-1", "us-west-2"


@pytest.fixture
def world():
    return World(regions=f"{HOME},{FAR}")


def resolved(world):
    return [event["resolves"] for event in world.events("resolved")]


@pytest.mark.parametrize("incident", ["stray", "region_unreadable"])
def test_nothing_is_resolved_in_a_region_that_is_no_longer_watched(world, incident):
    stray = world.ec2(FAR).instance(world.tags("main-" + "a" * 20))
    world.ec2(FAR).denied = incident == "region_unreadable"
    world.run(5 * MINUTE)
    assert len(world.events(incident)) == 1

    world.deploy(regions=HOME)
    world.run(2 * HOUR + 10 * MINUTE)
    assert resolved(world) == []
    world.aws.calls.clear()
    world.run(MINUTE)
    assert world.aws.calls_to(service="autoscaling") == []  # Sweeps are instances-only again.

    world.ec2(FAR).denied = False
    world.ec2(FAR).terminate(stray)
    world.deploy(regions=f"{HOME},{FAR}")
    world.run(5 * MINUTE)
    assert resolved(world) == [incident]


def test_bad_records_are_resolved_only_once_they_have_been_read_again(world):
    intents = sorted(world.launch(f"job-{number}", ttl="30d")[0] for number in range(100))
    world.clock.advance(DAY)  # No survey is then due for days, so only the audit reads them.
    world.run(2 * MINUTE)
    good = [world.aws.table.item(intent, "intent") for intent in intents[::3]]
    for item in good:
        world.aws.table.put({**item, "body": {"S": "{broken"}})

    world.run(90 * MINUTE)
    assert resolved(world) == []
    assert len(world.sweep_on_request()["bad_records"]) == len(good)

    for item in good:
        world.aws.table.put(item)
    world.run(HOUR + MINUTE)
    assert len(resolved(world)) == len(world.events("bad_record"))


def test_denied_region_stops_counting_once_it_is_no_longer_watched(world):
    intent = world.open(ttl="8h")
    world.up(intent, world.instances(intent))
    world.ec2(FAR).denied = True
    world.run(5 * MINUTE)
    world.deploy(regions=HOME)

    down(world, intent)
    assert world.intent(intent).gate == "open"
    world.run(10 * MINUTE)

    (closed,) = world.alerts("closed")
    assert f"may still be billing, because {FAR} could not be read" in closed.message
    assert "Every member is gone" not in closed.message
    assert world.sweep_on_request()["complete"]


def test_denied_region_still_counts_if_a_member_was_seen_there(world):
    intent = world.open(ttl="8h")
    world.up(intent, world.instances(intent, region=FAR))
    world.run(MINUTE)
    world.ec2(FAR).denied = True
    world.deploy(regions=HOME)

    down(world, intent)
    world.run(10 * MINUTE)

    assert world.intent(intent).gate == "shut"
    assert f"{FAR} could not be read" in world.intent(intent).ended.attempts.last_error


def test_gate_stays_shut_if_none_of_the_intents_regions_can_be_read(world):
    intent = world.open(regions=[FAR])
    world.ec2(FAR).denied = True
    world.deploy(regions=HOME)

    down(world, intent)
    world.run(10 * MINUTE)

    assert world.intent(intent).gate == "shut"


def test_closing_says_what_still_bills_dearest_first(world):
    intent, _ = world.launch()
    volume = world.ec2().create("volume", world.tags(intent))
    kept = world.ec2().instance(world.tags(intent) | KEEP)
    key = world.ec2().create("key-pair", world.tags(intent) | KEEP)

    world.run(20 * MINUTE)

    (closed,) = world.events("closed")
    assert closed["resources"] == [kept.id, volume.id, key.id]
    assert closed["reason"].startswith(
        f"Still billing: {kept.id} ($0.096 an hour), {volume.id} ($0.001 an hour). "
        f"Left at no cost: {key.id}. What was saved of its disks is kept until "
    )
    assert f"still billing: {kept.id}, {volume.id}." in world.events("torn_down")[0]["reason"]


def test_clean_closing_says_where_it_looked(world):
    down(world, world.launch()[0])

    world.run(10 * MINUTE)

    assert world.events("closed")[0]["reason"] == (
        "Every member is gone. leaksweep looked for the tag in EC2, Auto Scaling, "
        f"Elastic Load Balancing, EKS, EMR, SageMaker and the Tagging API in {HOME}."
    )


def test_nat_gateway_is_named_before_any_number_of_free_resources(world):
    left = [Member(id=f"subnet-{number}") for number in range(30)]
    left += [Member(id="vpc-1"), Member(id="unheard-of-1"), Member(id="nat-1")]

    draft = words.set_aside(world.intent(world.open()), "left_behind", left)

    assert draft.resources[:2] == ["nat-1", "unheard-of-1"]
    assert draft.reason.index("nat-1") < draft.reason.index("subnet-0")


def test_reported_instance_that_may_be_in_an_unwatched_region_is_never_called_gone(world):
    intent = world.open(ttl="8h")
    world.ec2(FAR).denied = True
    world.up(intent, world.instances(intent, region=FAR))
    world.deploy(regions=HOME)

    down(world, intent)
    world.run(HOUR + 20 * MINUTE)

    assert (world.intent(intent).gate, world.events("torn_down")) == ("shut", [])


def test_resource_that_is_only_listed_does_not_go_with_its_region(world):
    intent, _ = world.launch()
    vpn = Member(id="vpn-1", region=FAR, state="active", standing="left_behind", tagged=True)
    down(world, intent)
    world.services.store.intents.change(intent, lambda record: record.members.update({vpn.id: vpn}))

    world.deploy(regions=HOME)
    world.run(10 * MINUTE)

    assert world.events("closed")[0]["reason"].startswith("Still billing: vpn-1.")


def test_overflow_of_members_is_not_resolved_while_its_region_cannot_be_read(world, monkeypatch):
    monkeypatch.setattr("leaksweep.domain.members.update.MAX_MEMBERS", 4)
    world.instances(world.open(ttl="8h"), 10)
    world.run(2 * MINUTE)
    assert world.events("too_many_members")
    world.ec2().denied = True
    world.run(4 * MINUTE)
    assert resolved(world) == []
