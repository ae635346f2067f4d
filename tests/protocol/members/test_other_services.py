"""Whatever bears the tag, in any service, is named with its price and the command to delete it."""

import shlex

import botocore.session
import pytest

from leaksweep.domain.record.billing import units_of
from leaksweep.domain.report import words as report_words
from leaksweep.handlers import views
from leaksweep.scan.report import scan_regions
from leaksweep.service.doctor import checks
from leaksweep.service.status import queries
from tests.fakes.services import make
from tests.fakes.world import LAUNCHER, World
from tests.protocol.scenes import DAY, HOUR, KEEP, MINUTE, coast, deletes, down, ended_with, named

CHECKABLE = [kind for kind in make.REPORTED if kind != "queue"]


def preview(region, tags):
    """Return what bills in a preview environment, dearest first."""
    region.instance(tags)
    database = make.reported(region, "rds-instance", tags, name="app")
    return [database, make.nat_gateway(region, tags), make.balancer(region, tags)]


def status(world, intent):
    record, unread = queries.refresh(world.services, LAUNCHER, intent)
    return views.full(world.services, record), unread


def test_status_closing_and_left_behind_name_it_all_with_the_dearest_first(world):
    intent = world.open(ttl="1d")
    billing = [each.id for each in preview(world.ec2(), world.tags(intent))]
    world.up(intent)
    status(world, intent)
    world.drain()  # The worker looks up the prices.

    shown = status(world, intent)[0]["resources"]
    assert [(each["id"], each["usd_per_hour"]) for each in shown] == list(
        zip(billing, (0.178, 0.045, 0.0225), strict=True)
    )

    down(world, intent)
    world.run(30 * MINUTE)
    for [event] in (world.events("left_behind"), world.events("closed")):
        assert [each["id"] for each in event["remnants"]] == event["resources"] == billing
        assert f"{billing[0]} ($0.18 an hour)" in event["reason"]
    [message] = world.alerts("left_behind")
    assert "aws rds delete-db-instance --db-instance-identifier app --final-db" in message.message


def test_live_intents_resources_show_within_an_hour_without_a_refresh(world):
    intent, _ = world.launch(ttl="1d")
    world.run(10 * MINUTE)
    database = make.reported(world.ec2(), "rds-instance", world.tags(intent))
    world.run(HOUR)
    shown = views.full(world.services, world.record(intent))["resources"]
    assert [each["id"] for each in shown] == [database.id]


def test_keep_tag_that_was_taken_off_a_live_intents_resource_counts_no_more():
    world = World(kinds="all")
    intent = world.open(ttl="1d")
    gateway = make.nat_gateway(world.ec2(), world.tags(intent) | KEEP)
    assert "will stay" in status(world, intent)[0]["resources"][0]["note"]
    world.ec2().untag(gateway, "leaksweep-keep")
    down(world, intent)
    world.run(20 * MINUTE)
    assert not gateway.alive


@pytest.mark.parametrize("kind", make.REPORTED)
def test_kind_that_holds_data_is_reported_and_never_deleted(kind):
    world = World(kinds="all")
    intent, made = ended_with(world, lambda region, tags: make.reported(region, kind, tags))
    assert world.intent(intent).gate == "open"
    coast(world, 30 * MINUTE)
    assert deletes(world) == []
    assert named(world, "left_behind") == named(world, "closed") == {made.id}


@pytest.mark.parametrize("kind", [*CHECKABLE, *make.DELETABLE])
def test_what_only_the_tagging_api_remembers_is_not_reported(world, kind):
    world.faults.tagging_remembers = DAY
    intent, region = world.open(), world.ec2()
    maker = make.reported if kind in CHECKABLE else make.one
    made = maker(region, kind, world.tags(intent))
    region.remove_slowly(made, "terminated" if kind == "emr-cluster" else None)

    assert [r for r in status(world, intent)[0]["resources"] if r["delete_command"]] == []
    down(world, intent)
    coast(world, 3 * HOUR)

    assert "Every member is gone" in world.events("closed")[0]["reason"]
    assert {"left_behind", "stray", "late_arrival"}.isdisjoint(e["kind"] for e in world.events())
    assert made.id not in world.record(intent).members or made.listed_after_end


def test_kind_that_cannot_be_checked_is_not_said_to_bill(world):
    _, queue = ended_with(world, lambda region, tags: make.reported(region, "queue", tags))
    world.run(30 * MINUTE)
    [closed] = world.events("closed")
    assert f"perhaps deleted: {queue.id}" in closed["reason"]
    assert "Still billing" not in closed["reason"]
    assert closed["remnants"][0]["confirmed"] is False


def test_database_that_the_tagging_api_shows_late_is_reported_after_closing(world):
    world.faults.tagging_lag = 30 * MINUTE
    _, database = ended_with(world, lambda r, tags: make.reported(r, "rds-instance", tags))
    world.run(HOUR)
    assert named(world, "left_behind") == {database.id}


@pytest.mark.parametrize(
    ("service", "place"),
    [
        ("resourcegroupstaggingapi", "tagging"),
        ("eks", "eks-cluster"),
        ("emr", "emr-cluster"),
        ("sagemaker", "sagemaker-endpoint"),
        ("elbv2", "load-balancer"),
        ("rds", "rds-instance"),
    ],
)
def test_service_that_could_not_be_read_is_named(world, service, place):
    intent, _ = world.launch()
    make.reported(world.ec2(), "rds-instance", world.tags(intent))
    world.ec2().denied_services = {service}
    assert f"us-east-1/{place}" in status(world, intent)[1]

    down(world, intent)
    coast(world, 30 * MINUTE)

    [closed] = world.events("closed")
    assert "may still be billing" in closed["reason"]
    assert f"us-east-1/{place}" in closed["reason"]
    assert f"us-east-1/{place}" in status(world, intent)[0]["unread_at_closing"]


def test_unreadable_service_is_one_incident_and_fails_its_check_until_it_is_read(world):
    def failing():
        return [c.check for c in checks.checks(world.services) if "kinds" in c.check and not c.ok]

    world.ec2().denied_services = {"eks"}
    world.run(3 * HOUR)
    assert len(world.events("region_unreadable")) == 1
    assert failing() == ["kinds: eks"]
    assert not world.sweep_on_request()["complete"]

    world.ec2().denied_services = set()
    world.run(HOUR)
    assert [event["resolves"] for event in world.events("resolved")] == ["region_unreadable"]
    assert failing() == []


def test_tag_without_a_record_is_a_stray_in_any_service_until_it_has_gone(world):
    world.faults.tagging_remembers = DAY
    tags = {"leaksweep-intent": "main-0123456789abcdefghij"}
    database = make.reported(world.ec2(), "rds-instance", tags)
    world.run(90 * MINUTE)
    assert named(world, "stray") == {database.id}
    assert world.events("resolved") == []

    world.ec2().remove(database)
    world.run(3 * HOUR)
    assert [event["resolves"] for event in world.events("resolved")] == ["stray"]


PRICES = {
    "nat-gateway": 0.045,
    "vpc-endpoint": 0.01,
    "load-balancer": 0.0225,
    "classic-load-balancer": 0.025,
    "eks-cluster": 0.1,
    "eks-node-group": 0.096,
    "emr-cluster": 0.024,
    "sagemaker-endpoint": 2 * 1.408,
    "sagemaker-training-job": 4 * 1.41,
    "sagemaker-notebook": 1.42,
    "host": 5.069,
    "rds-instance": 0.178,
    "hyperpod-cluster": 2 * 63,
    "volume": round(8 * 0.08 / 730, 4),
    "elastic-ip": 0.005,
    "ecs-service": None,
}


@pytest.mark.parametrize(("kind", "usd_per_hour"), PRICES.items())
def test_price(world, kind, usd_per_hour):
    def build(region, tags):
        if kind in make.DELETABLE:
            return make.alone(region, kind, tags)
        return (make.reported if kind in CHECKABLE else type(region).create)(region, kind, tags)

    _, made = ended_with(world, build)
    coast(world, 30 * MINUTE)
    [left] = world.events("left_behind")
    prices = {each["id"]: each["usd_per_hour"] for each in left["remnants"]}
    assert prices[made.id] == pytest.approx(usd_per_hour)


GIB = 2**30
DISK = {"AllocatedStorage": 100, "StorageType": "gp3"}
EFS = {"Value": 1200 * GIB, "ValueInStandard": 200 * GIB, "ValueInIA": 1000 * GIB}
WINDOWS = {"DeploymentType": "SINGLE_AZ_2", "ThroughputCapacity": 32}
LUSTRE = {"PerUnitStorageThroughput": 125}
# The kind, what AWS says of it, dollars a month by the fake price list, and the report's words.
MEASURED = {
    "running database": (
        "rds-instance",
        DISK | {"MultiAZ": True},
        0.356 * 730 + 100 * 0.23,
        "1 x database (db.m5.large), 100 GiB of database storage",
    ),
    "stopped database": (
        "rds-instance",
        DISK | {"DBInstanceStatus": "stopped"},
        100 * 0.115,
        "100 GiB of database storage",
    ),
    "EFS": (
        "efs-file-system",
        {"SizeInBytes": EFS, "ThroughputMode": "provisioned", "ProvisionedThroughputInMibps": 50},
        200 * 0.3 + 1000 * 0.025 + 40 * 6,
        "1,000 GiB of EFS (infrequent), 200 GiB of EFS (standard), provisioned throughput of EFS",
    ),
    "FSx for Windows": (
        "fsx-file-system",
        {"FileSystemType": "WINDOWS", "StorageCapacity": 300, "WindowsConfiguration": WINDOWS},
        300 * 0.13 + 32 * 2.2,
        "300 GiB of FSx for Windows, provisioned throughput of FSx",
    ),
    "Lustre": (
        "fsx-file-system",
        {"FileSystemType": "LUSTRE", "StorageCapacity": 1200, "LustreConfiguration": LUSTRE},
        1200 * 0.145,
        "1,200 GiB of FSx for Lustre",
    ),
    "Fargate task": (
        "ecs-task",
        {"launchType": "FARGATE", "cpu": "512", "memory": "2048"},
        (0.5 * 0.04048 + 2 * 0.004445) * 730,
        "2 GiB of memory on Fargate, 0.5 vCPU on Fargate",
    ),
    "fast gp3": (
        "volume",
        {"Iops": 5000, "Throughput": 250},
        8 * 0.08 + 2000 * 0.005 + 125 * 0.04,
        "8 GiB of gp3, 2,000 IOPS of gp3, provisioned throughput of gp3",
    ),
    "io2 in two tiers": (
        "volume",
        {"VolumeType": "io2", "Iops": 40000},
        8 * 0.125 + 32000 * 0.065 + 8000 * 0.0455,
        "8 GiB of io2, 32,000 IOPS of io2, 8,000 IOPS of io2",
    ),
    "notebook": (
        "notebook-instance",
        {"VolumeSizeInGB": 50},
        1.42 * 730 + 50 * 0.14,
        "1 x sagemaker-notebook (ml.g5.xlarge), 50 GiB of notebook storage",
    ),
    "unused reservation": ("capacity-reservation", {}, 8 * 0.096 * 730, "8 x m5.large"),
    "address of one's own": ("elastic-ip", {"PublicIpv4Pool": "ipv4pool-1"}, 0, "nothing running"),
}


@pytest.mark.parametrize(("kind", "facts", "usd", "what"), MEASURED.values(), ids=MEASURED)
def test_stack_and_scan_agree_on_a_price(world, tmp_path, kind, facts, usd, what):
    maker = {"notebook-instance": make.sagemaker, **dict.fromkeys(CHECKABLE, make.reported)}
    intent, region = world.open(ttl="1d"), world.ec2()
    maker.get(kind, type(region).create)(region, kind, world.tags(intent), facts=facts)
    world.up(intent)
    status(world, intent)
    world.drain()  # The worker looks up the prices.

    [shown] = status(world, intent)[0]["resources"]
    assert shown["usd_per_hour"] == round(usd / 730, 4)
    scanned = scan_regions(world.aws.clients, [region.name], world.clock, tmp_path / "prices")
    assert [each["usd_per_month"] for each in scanned["items"]] == [pytest.approx(usd, abs=0.001)]
    record, _ = queries.refresh(world.services, LAUNCHER, intent)
    assert report_words.what(units_of(list(record.members.values()))) == what


def test_full_reservation_is_not_called_free(world):
    intent = world.open(ttl="1d")
    world.ec2().create("capacity-reservation", world.tags(intent), borrowed=8)
    world.up(intent)
    assert [each["usd_per_hour"] for each in status(world, intent)[0]["resources"]] == [None]


def test_price_list_that_fails_delays_nothing():
    closed_after = []
    for fails in (False, True):
        world = World()
        world.aws.fail("get_products", times=None if fails else 0)
        intent, _ = ended_with(world, preview)
        world.run(30 * MINUTE)
        closed_after.append(world.intent(intent).ended.closed_at - world.intent(intent).ended.at)
        assert ("an hour" in world.events("closed")[0]["reason"]) != fails
    assert closed_after[0] == closed_after[1]


def test_every_command_is_a_call_that_aws_has_and_names_its_resource(world):
    def build(region, tags):
        made = [make.one(region, kind, tags) for kind in make.DELETABLE]
        return made + [make.reported(region, kind, tags) for kind in CHECKABLE]

    intent, made = ended_with(world, build)
    world.run(30 * MINUTE)
    commands = {r["id"]: r["delete_command"] for r in status(world, intent)[0]["resources"]}

    for resource in made:
        aws, service, verb, *arguments = shlex.split(commands[resource.id])
        model = botocore.session.get_session().get_service_model(service)
        calls = {botocore.xform_name(name, "-") for name in model.operation_names}
        assert aws == "aws"
        assert verb in calls | {"terminate-clusters"}  # The AWS CLI's own name for EMR's call.
        assert any(resource.id.endswith(each) or each == resource.name for each in arguments)
        assert arguments[-2:] == ["--region", "us-east-1"]


def test_name_stays_one_argument_in_a_command(world):
    name = "--x; rm -rf $(pwd) 'a'"

    def build(region, tags):
        group = region.create("placement-group", tags, name=name)
        region.instance(uses=(group,))

    ended_with(world, build)
    world.run(30 * MINUTE)
    [remnant] = world.events("left_behind")[0]["remnants"]
    assert shlex.split(remnant["delete_command"])[3] == f"--group-name={name}"
