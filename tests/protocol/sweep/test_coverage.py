"""What a sweep leaves out to save calls, and how soon it is found all the same (P4)."""

import pytest

from leaksweep.domain.record.index_entry import region_code
from leaksweep.domain.sweep import plan
from tests.fakes.aws import HUB, REGION, role_arn
from tests.fakes.services import make
from tests.fakes.world import World
from tests.protocol.scenes import HOUR, MINUTE, down, named

OREGON, IRELAND = "us-west-2", "eu-west-1"


@pytest.fixture
def world():
    return World(regions=f"{REGION},{OREGON},{IRELAND}")


def closed(world, name="gone", region=REGION, **request):
    intent, _ = world.launch(name, region=region, **request)
    down(world, intent)
    world.run(8 * MINUTE)
    assert world.intent(intent).state == "closed"
    return intent


def listings(world, minutes, region):
    """Sweep for a while, and return the replies to the region's listings of tags."""
    world.aws.calls.clear()
    world.run(minutes * MINUTE)
    return [
        call.reply for call in world.aws.calls_to("describe_tags", service="ec2", region=region)
    ]


def test_ending_adds_one_small_listing_in_the_intents_own_region(world):
    for region in (REGION, OREGON):
        world.launch(f"big-{region}", 20, region=region, forever=True)
    closed(world)

    here, elsewhere = listings(world, 4, REGION), listings(world, 4, OREGON)
    assert (len(here), len(elsewhere)) == (4 + 4, 4 + 1)
    tags = (tag for each in here + elsewhere for tag in each["Tags"])
    assert not any(tag["ResourceId"].startswith("vol-") for tag in tags)


def test_listing_for_late_arrivals_ends_after_the_late_window(world):
    world.launch(forever=True)
    closed(world)
    world.run(65 * MINUTE)
    assert len(listings(world, 1, REGION)) == 1
    assert world.services.store.accounts.get(HUB).watches == {}


def test_late_volume_in_a_region_that_is_otherwise_empty_is_found_by_the_next_sweep(world):
    intent = closed(world, region=OREGON, delete=["volumes"])
    for _ in range(4):
        volume = world.ec2(OREGON).create("volume", world.tags(intent))
        world.run(MINUTE)
        assert volume.id in named(world, "late_arrival")
        world.run(4 * MINUTE)
        assert not volume.alive


def test_late_address_in_a_region_that_the_intent_did_not_name_is_a_member(world):
    world.run(30 * MINUTE)
    intent = closed(world, delete=["addresses"])
    world.run(45 * MINUTE)  # The next hourly listing comes after the late window.
    address = world.ec2(OREGON).create("elastic-ip", world.tags(intent))
    world.run(5 * MINUTE)
    assert not address.alive


def test_volume_that_comes_after_the_watch_is_reported_within_an_hour(world):
    intent = closed(world)
    world.run(70 * MINUTE)
    volume = world.ec2().create("volume", world.tags(intent))
    world.run(HOUR)
    assert volume.id in named(world, "stray")


def test_service_that_cannot_be_read_during_a_watch_is_announced_within_a_grace(world):
    closed(world)
    world.aws.fail("list_endpoints", "AccessDeniedException", times=None)
    world.run(5 * MINUTE)
    assert len(world.events("region_unreadable")) == 1
    world.run(10 * MINUTE)
    assert world.events("resolved") == []


def test_service_is_not_called_readable_by_a_watch_in_another_region(world):
    world.aws.fail("list_endpoints", "AccessDeniedException", times=None, region=OREGON)
    mend = world.aws.fail("list_endpoints", "AccessDeniedException", times=None, region=REGION)
    down(world, world.launch()[0])
    world.run(8 * MINUTE)
    mend()
    world.run(20 * MINUTE)
    assert len(world.events("region_unreadable")) == 1
    assert world.events("resolved") == []


def test_late_endpoint_is_found_by_the_sweep_after_one_that_failed(world):
    world.deploy(kinds="all")
    intent = closed(world)
    endpoint = make.sagemaker(world.ec2(), "endpoint", world.tags(intent))
    mend = world.aws.fail(
        None,
        times=None,
        service="dynamodb",
        where=lambda c: intent in str(c.params.get("Key") or c.params.get("RequestItems")),
    )
    world.run(5 * MINUTE)
    mend()
    world.run(MINUTE)
    assert endpoint.id in named(world, "late_arrival")


def test_account_that_could_not_be_read_keeps_its_regions_awake(world):
    member = "222222222222"
    world.deploy(accounts=member, enrol="tag")
    world.ec2(OREGON, member).instance({"leaksweep-ttl": "soon"})
    world.run(10 * MINUTE)
    for _ in range(4):
        world.aws.missing_roles.add(role_arn(member, "read"))
        world.run(MINUTE)
        world.aws.missing_roles.clear()
        assert any(reply["Tags"] for reply in listings(world, 1, OREGON))
        world.run(3 * MINUTE)
    assert "not_enrolled" not in [event["resolves"] for event in world.events("resolved")]


def test_late_arrival_in_another_service_is_found_within_a_grace(world):
    world.deploy(kinds="all")
    intent = closed(world, region=OREGON)
    endpoint = make.sagemaker(world.ec2(OREGON), "endpoint", world.tags(intent))
    world.run(5 * MINUTE)
    assert endpoint.id in named(world, "late_arrival")


def test_with_too_many_ended_intents_to_store_every_sweep_lists_every_kind(world, monkeypatch):
    monkeypatch.setattr(plan, "MOST_WATCHED", 1)
    intents = [closed(world, name, delete=["volumes"]) for name in ("first", "second")]
    assert world.services.store.accounts.get(HUB).watches == {}

    volumes = [world.ec2().create("volume", world.tags(intent)) for intent in intents]
    world.run(2 * MINUTE)

    assert not any(volume.alive for volume in volumes)


def test_empty_region_that_no_intent_names_is_read_by_every_fourth_sweep(world):
    world.launch(forever=True)
    world.run(10 * MINUTE)
    assert len(listings(world, 20, IRELAND)) == 5
    assert len(listings(world, 20, REGION)) == 20


@pytest.mark.parametrize("minutes", range(4))
def test_naming_a_region_has_the_next_sweep_read_it(world, minutes):
    world.run((10 + minutes) * MINUTE)
    intent = world.open(regions=[IRELAND], ttl="1h")
    (node,) = world.instances(intent, region=IRELAND)
    world.run(MINUTE, renewing=[intent])
    assert node.id in world.record(intent).members


def test_intent_that_names_no_region_keeps_them_all_read(world):
    world.aws.enabled_regions += [f"ap-south-{number}" for number in range(1, 9)]
    world.deploy(regions="all")
    world.up(world.open(forever=True))
    world.run(10 * MINUTE)
    assert len(listings(world, 8, IRELAND)) == 8


@pytest.mark.parametrize("minutes", range(4))
def test_instance_in_a_region_that_was_empty_is_found_within_four_sweeps(world, minutes):
    intent, _ = world.launch(forever=True)
    world.run((10 + minutes) * MINUTE)
    (node,) = world.instances(intent, region=IRELAND)

    world.run(4 * MINUTE)

    assert node.id in world.record(intent).members
    assert len(listings(world, 8, IRELAND)) == 8


def test_region_that_could_not_be_read_does_not_count_as_empty(world):
    world.run(10 * MINUTE)
    world.aws.fail("describe_tags", region=IRELAND, times=None)
    world.run(4 * MINUTE)
    for _ in range(4):
        world.clock.advance(MINUTE)
        assert IRELAND in [each["region"] for each in world.sweep()["unreadable"]]


def test_region_that_is_new_to_the_stack_is_read_at_once(world):
    world.deploy(regions=f"{REGION},{OREGON}")
    world.sweep()
    world.deploy(regions=f"{REGION},{OREGON},{IRELAND}")
    assert len(listings(world, 1, IRELAND)) == 1


def test_report_names_the_regions_that_were_left_out_and_a_sweep_on_request_leaves_none(world):
    world.launch(forever=True)
    world.run(MINUTE)
    assert [each["region"] for each in world.sweep()["resting"]] == [IRELAND, OREGON]
    assert world.sweep_on_request()["resting"] == []


def test_neighbouring_regions_have_different_codes():
    regions = ("ap-south-1", "ap-southeast-1", "ap-northeast-1", "us-west-1", "us-gov-west-1")
    assert list(map(region_code, regions)) == ["aps1", "apse1", "apne1", "usw1", "usgovw1"]
