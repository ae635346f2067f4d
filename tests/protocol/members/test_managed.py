"""What an AWS service manages is reported, even where the account hides it."""

import pytest

from leaksweep.scan.report import scan_regions
from tests.fakes.aws import REGION
from tests.protocol.scenes import HOUR, coast, deletes, down

EKS = "eks.amazonaws.com"


@pytest.mark.parametrize("kind", ["instance", "volume", "network-interface", "launch-template"])
def test_hidden_managed_resource_is_reported(world, kind):
    intent, ec2 = world.open(delete=["volumes"]), world.ec2()
    ec2.hides_managed = True
    if kind == "instance":
        hidden = ec2.instance(world.tags(intent), managed_by=EKS)
    else:
        hidden = ec2.create(kind, world.tags(intent), managed_by=EKS)

    down(world, intent)
    coast(world, 2 * HOUR)

    (report,) = world.events("left_behind")
    assert report["resources"] == [hidden.id]
    assert EKS in report["reason"]
    assert deletes(world) == []


def test_instance_whose_tags_are_hidden_too_is_found_before_closing(world):
    intent, _ = world.launch()
    world.ec2().hides_managed = world.ec2().hides_managed_tags = True
    hidden = world.ec2().instance(world.tags(intent), managed_by=EKS)

    down(world, intent)
    world.run(2 * HOUR)

    assert [event["resources"] for event in world.events("left_behind")] == [[hidden.id]]
    assert [event["kind"] for event in world.events()][-2:] == ["left_behind", "closed"]


def test_scan_shows_a_hidden_instance_and_says_who_manages_it(world, tmp_path):
    world.ec2().hides_managed = True
    hidden = world.ec2().instance(managed_by=EKS)

    report = scan_regions(world.aws.clients, [REGION], world.clock, tmp_path / "prices")

    (cluster,) = report["clusters"]
    assert [each["id"] for each in cluster["instances"]] == [hidden.id]
    assert EKS in cluster["notes"][0]


def test_group_that_has_an_operator_is_reported_with_its_instances_untouched(world):
    intent = world.open()
    tags = world.tags(intent)
    group = world.ec2().group(tags, size=2, child_tags=tags, managed_by=EKS)

    down(world, intent)
    world.run(HOUR)

    assert deletes(world) == []
    assert world.events("left_behind")[0]["resources"] == [f"asg/{REGION}/{group.id}"]
    assert (world.intent(intent).state, world.events("teardown_failed")) == ("closed", [])
