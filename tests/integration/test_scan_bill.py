"""What `leaksweep scan` says an account costs, against a bill that is worked out here."""

import json
import re
from pathlib import Path

import pytest
from botocore.exceptions import EndpointConnectionError

from leaksweep.cli.app import invoke
from leaksweep.domain.basics.kinds import BY_NAME
from leaksweep.scan import inventory, reading
from tests.fakes.errors import aws_error
from tests.fakes.services import make
from tests.fakes.services.sagemaker import JOBS
from tests.support.cli import shell

DOCS = (Path(__file__).parents[2] / "docs/scan.md").read_text()
GIB, DAY = 2**30, 86400
VISION, SPEECH, PLATFORM = ({"Owner": name} for name in ("vision", "speech", "platform"))
RAY = {"ray-cluster-name": "tune"}
FIVE = ("regions", "instances", "spot_instance_requests", "volumes", "addresses")
EAST = "scan --region us-east-1"
# These cost nothing themselves. What they launch or hold is listed under its own kind.
FREE = (
    *("auto-scaling-group", "fleet", "spot-fleet", "eks-node-group", "sagemaker-component"),
    *("target-group", "network-interface", "security-group", "placement-group"),
    *("launch-template", "key-pair", "cloudformation-stack", "sagemaker-ai-benchmark-job"),
    *("sagemaker-ai-recommendation-job", "sagemaker-inference-recommendations-job"),
)

# Dollars a month, from the fake price list's figures. Every instance has a root volume of 8 GiB.
ROOT = 8 * 0.08
NODE = 0.096 * 730 + ROOT
ADDRESS = 0.005 * 730
BILL = [  # Name, owner, kind, dollars
    ("tune", "vision", "cluster", 3 * NODE + ROOT + 500 * 0.08 + ADDRESS + 0.0225 * 730),
    ("serve", "vision", "sagemaker-endpoint", 2 * 1.408 * 730),
    ("fit", "vision", "sagemaker-training-job", 4 * 1.41 * 730),
    ("pod", "vision", "hyperpod-cluster", 2 * 63 * 730),
    ("scratch", "vision", "fsx-file-system", 1200 * 0.145),
    ("notes", "speech", "sagemaker-notebook", 1.42 * 730 + 50 * 0.14),
    ("shelved", "speech", "sagemaker-notebook", 50 * 0.14),
    ("EMR", "speech", "cluster", 2 * NODE + 2 * 0.024 * 730),
    ("licensed", "speech", "cluster", 5.069 * 730 + ROOT),
    ("reserved", "speech", "cluster", NODE),
    ("places", "speech", "capacity-reservation", 7 * 0.096 * 730),
    ("prod", "platform", "cluster", 2 * NODE + 0.1 * 730),
    ("egress", "platform", "nat-gateway", 0.045 * 730),
    ("egress-ip", "platform", "address", ADDRESS),
    ("private", "platform", "vpc-endpoint", 2 * 0.01 * 730),
    ("old-web", "platform", "classic-load-balancer", 0.025 * 730),
    ("users", "platform", "rds-instance", 0.356 * 730 + 100 * 0.23),
    ("archive", "platform", "rds-instance", 100 * 0.115),
    ("homes", "platform", "efs-file-system", 200 * 0.3 + 1000 * 0.025 + (50 - 200 / 20) * 6),
    ("shares", "platform", "fsx-file-system", 300 * 0.13 + 32 * 2.2),
    ("web/api", "platform", "ecs-service", 3 * (0.5 * 0.04048 + 2 * 0.004445) * 730),
    ("web/batch", None, "ecs-task", (0.5 * 0.03238 + 2 * 0.00356) * 730),
    ("fast", None, "volume", 100 * 0.08 + 2000 * 0.005 + 125 * 0.04),
    ("fastest", None, "volume", 100 * 0.125 + 32000 * 0.065 + 8000 * 0.0455),
    ("abroad", None, "cluster", 0.0104 * 730 + ROOT),
]


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    with shell(monkeypatch, capsys, tmp_path) as running:
        monkeypatch.delenv("LEAKSWEEP_URL")  # It needs no stack.
        yield running


@pytest.fixture
def ec2(cli):
    return cli.world.ec2()


def named(name, owner=None):
    return {"Name": name, **(owner or {})}


def build_vision(ec2):
    *nodes, paused = ec2.instances(4, RAY | VISION)
    ec2.stop(paused)
    ec2.create("volume", size=500, attached_to=nodes[0])
    ec2.create("elastic-ip", attached_to=nodes[0])
    make.balancer(ec2, RAY, [make.target_group(ec2, targets=nodes)])
    endpoint = make.sagemaker(ec2, "endpoint", VISION, name="serve")
    make.sagemaker(ec2, "inference-component", VISION, parent=endpoint)
    make.sagemaker(ec2, "training-job", VISION, name="fit")
    make.reported(ec2, "hyperpod-cluster", VISION, name="pod")
    lustre = {"LustreConfiguration": {"PerUnitStorageThroughput": 125}, "StorageCapacity": 1200}
    facts = {"FileSystemType": "LUSTRE", **lustre}
    make.reported(ec2, "fsx-file-system", named("scratch", VISION), facts=facts)


def build_speech(ec2):
    disk = {"facts": {"VolumeSizeInGB": 50}}
    make.sagemaker(ec2, "notebook-instance", SPEECH, name="notes", **disk)
    ec2.stop(make.sagemaker(ec2, "notebook-instance", SPEECH, name="shelved", **disk))
    make.emr_cluster(ec2, SPEECH, nodes=2)
    ec2.instance(named("licensed", SPEECH), uses=(make.host(ec2),))
    places = ec2.create("capacity-reservation", named("places", SPEECH), borrowed=1)
    ec2.instance(named("reserved", SPEECH), uses=(places,))


def build_platform(ec2):
    make.node_group(ec2, make.eks_cluster(ec2, PLATFORM, name="prod"), nodes=2)
    gateway = make.nat_gateway(ec2, named("egress", PLATFORM))
    ec2.create("elastic-ip", named("egress-ip"), attached_to=gateway)
    make.vpc_endpoint(ec2, named("private", PLATFORM), subnets=("subnet-a", "subnet-b"))
    make.vpc_endpoint(ec2, PLATFORM, type="Gateway")
    make.classic_balancer(ec2, PLATFORM, name="old-web")
    disk = {"AllocatedStorage": 100, "StorageType": "gp3"}
    make.reported(ec2, "rds-instance", PLATFORM, name="users", facts=disk | {"MultiAZ": True})
    stopped = disk | {"DBInstanceStatus": "stopped"}
    make.reported(ec2, "rds-instance", PLATFORM, name="archive", facts=stopped)
    sizes = {"Value": 1200 * GIB, "ValueInStandard": 200 * GIB, "ValueInIA": 1000 * GIB}
    speed = {"ThroughputMode": "provisioned", "ProvisionedThroughputInMibps": 50}
    facts = {"SizeInBytes": sizes, **speed}
    make.reported(ec2, "efs-file-system", named("homes", PLATFORM), facts=facts)
    windows = {"WindowsConfiguration": {"DeploymentType": "SINGLE_AZ_2", "ThroughputCapacity": 32}}
    facts = {"FileSystemType": "WINDOWS", "StorageCapacity": 300, **windows}
    make.reported(ec2, "fsx-file-system", named("shares", PLATFORM), facts=facts)
    task = {"launchType": "FARGATE", "cpu": "512", "memory": "2048"}
    service = make.reported(ec2, "ecs-service", PLATFORM, name="api")
    for _ in range(3):
        make.reported(ec2, "ecs-task", parent=service, facts=task)
    arm = {"attributes": [{"name": "ecs.cpu-architecture", "value": "arm64"}]}
    make.reported(ec2, "ecs-task", name="batch", facts=task | arm)
    make.reported(ec2, "ecs-task", facts=task | {"launchType": "EC2"})


@pytest.fixture
def account(cli, ec2):
    for build in (build_vision, build_speech, build_platform):
        build(ec2)
    ec2.create("volume", named("fast"), size=100, facts={"Iops": 5000, "Throughput": 250})
    ec2.create("volume", named("fastest"), size=100, facts={"VolumeType": "io2", "Iops": 40000})
    cli.world.ec2("eu-west-1").instance(named("abroad"), type="t3.micro")
    ec2.terminate(ec2.instance(VISION))
    ec2.remove(make.nat_gateway(ec2, VISION), "deleted")
    ec2.remove(make.host(ec2, VISION), "released")
    make.reported(ec2, "cloudformation-stack", VISION)


def money(amount):
    return pytest.approx(amount, abs=0.005)


def prices(found):
    return {re.sub("^j-.*", "EMR", e["name"]): e["usd_per_month"] for e in found["items"]}


def leaks(found):
    return {each["id"]: each["leaks"] for each in found["items"] if each["leaks"]}


def test_totals_agree_with_the_bill(cli, account):
    cli.world.faults.page_size, cli.world.faults.empty_pages = 2, 0.3
    found = cli("scan --json").json

    total = sum(usd for *_, usd in BILL)
    assert prices(found) == {name: money(usd) for name, *_, usd in BILL}
    assert found["totals"] == {
        "items": len(BILL),
        "usd_per_month": money(total),
        "unpriced": 0,
        "likely_leaks": 3,
        "likely_leaks_usd_per_month": money(18.25 + 23 + 2456.5),
        "likely_leaks_unpriced": 0,
    }
    for field, column in (("by_owner", 1), ("by_kind", 2)):
        expected = {
            key: [row[3] for row in BILL if row[column] == key] for key in {r[column] for r in BILL}
        }
        assert [(e["key"], e["items"], e["usd_per_month"]) for e in found[field]] == [
            (key, len(rows), money(sum(rows)))
            for key, rows in sorted(expected.items(), key=lambda pair: -sum(pair[1]))
        ]
    outside = [each for each in found["resources"] if not each["cluster"]]
    assert sum(each["usd_per_month"] for each in found["clusters"] + outside) == money(total)
    assert list(prices(found))[:5] == ["fastest", "fast", "old-web", "pod", "fit"]
    printed, groups = cli("scan"), [kind for _, _, kind, _ in BILL].count("cluster")
    assert f"(on-demand list price): ${total:,.2f} a month." in printed.out
    assert printed.line("Found") == (
        f"Found {groups} clusters and {len(BILL) - groups} other resources: "
        f"{len(BILL)} items, including 3 likely leaks."
    )


def test_it_only_reads_and_the_documented_policy_is_exactly_what_it_calls(cli, ec2, account):
    make.fargate_profile(ec2, make.eks_cluster(ec2))
    make.balancer(ec2)
    for kind in JOBS:
        make.one(ec2, kind)
    make.reported(ec2, "sagemaker-app")
    cli("scan")

    prefixes = {"efs": "elasticfilesystem", "emr": "elasticmapreduce"}
    prefixes |= dict.fromkeys(("elb", "elbv2"), "elasticloadbalancing")
    called = {
        f"{prefixes.get(each.service, each.service)}:{each.operation.replace('_', '')}"
        for each in cli.aws.calls
    }
    [policy] = re.findall(r"```json\n(.*?)```", DOCS, re.DOTALL)
    granted = {action.lower() for action in json.loads(policy)["Statement"][0]["Action"]}
    assert called == granted | {"sts:getcalleridentity"}  # That one needs no permission.
    assert not cli.aws.calls_to(writes=True)


@pytest.mark.parametrize(
    "word", ["processing", "transform", "hyper-parameter-tuning", "automl", "optimization"]
)
def test_sagemaker_job_is_shown_while_it_runs(cli, ec2, word):
    job = make.sagemaker(ec2, f"{word}-job", VISION, name="Nightly")
    ec2.stop(make.sagemaker(ec2, f"{word}-job", VISION))
    [row] = cli(f"{EAST} --json").json["items"]
    assert (row["id"], row["name"], row["owner"]) == (job.id, "Nightly", "vision")
    assert row["kind"] == f"sagemaker-{word}-job"
    assert (row["what"] == "4 x ml.g5.xlarge") == (word in ("processing", "transform"))


def test_studio_app_is_shown_unless_it_is_free_or_deleted(cli, ec2):
    app = make.reported(ec2, "sagemaker-app", VISION, name="default")
    for facts in ({"Status": "Deleted"}, {"ResourceSpec": {"InstanceType": "system"}}):
        make.reported(ec2, "sagemaker-app", VISION, facts=facts)
    [row] = cli(f"{EAST} --json").json["items"]
    assert (row["id"], row["owner"], row["what"]) == (app.id, "vision", "ml.g5.xlarge Studio app")


def test_every_kind_is_either_listed_or_free_and_the_docs_name_those_listed():
    assert sorted((*inventory.KINDS, *FREE)) == sorted((*BY_NAME, "snapshot"))
    covered = DOCS.partition("## What is covered")[2].partition("\n## ")[0]
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", covered, re.MULTILINE))
    assert set(re.findall("`(.*?)`", first_cells)) == set(inventory.KINDS)


def test_without_the_price_list_every_row_is_unknown_and_it_is_asked_no_more(cli, account):
    cli.aws.fail("get_products", "AccessDeniedException", times=None)
    found = cli("scan --json").json
    assert len(cli.aws.calls_to("get_products")) <= 4  # One for each thread.
    assert prices(found) == dict.fromkeys(name for name, *_ in BILL)
    assert all(each["unpriced"] for each in found["items"])
    assert found["totals"]["unpriced"] == sum(e["unpriced"] for e in found["by_owner"]) == len(BILL)
    printed = cli("scan")
    assert printed.line("Estimated cost").endswith(": unknown.") and "0.00" not in printed.out


UNPRICEABLE = {
    "x9.huge": lambda ec2: ec2.instance(VISION, type="x9.huge"),
    "volume st1": lambda ec2: ec2.create("volume", VISION, facts={"VolumeType": "st1"}),
    "Capacity Block": lambda ec2: ec2.create("capacity-reservation", VISION, type="capacity-block"),
    "serverless": lambda ec2: make.sagemaker(ec2, "endpoint", VISION, type=""),
    "regional": lambda ec2: make.nat_gateway(ec2, VISION, facts={"AvailabilityMode": "regional"}),
    "billed by use": lambda ec2: make.reported(
        ec2, "rds-cluster", VISION, facts={"Engine": "aurora-mysql"}
    ),
    "FSx deployment": lambda ec2: make.reported(
        ec2, "fsx-file-system", VISION, facts={"FileSystemType": "ONTAP", "StorageCapacity": 1024}
    ),
    "database-storage io2": lambda ec2: make.reported(
        ec2, "rds-instance", VISION, facts={"AllocatedStorage": 100, "StorageType": "io2"}
    ),
}


@pytest.mark.parametrize("cause", UNPRICEABLE)
def test_an_unknown_price_is_named_and_counted_beside_every_total(cli, ec2, cause):
    ec2.instances(2, RAY | VISION)
    UNPRICEABLE[cause](ec2)
    found = cli(f"{EAST} --json").json
    first, _ = found["items"]
    assert first["usd_per_month"] is None and cause in first["unpriced"][0]
    for total in (found["totals"], *found["by_owner"]):
        assert (total["usd_per_month"], total["unpriced"]) == (money(2 * NODE), 1)
    printed = cli(EAST)
    assert "$141.44 a month, plus 1 item of unknown price" in printed.out
    assert cause in printed.line("No price for")


def test_a_part_neither_hides_its_clusters_price_nor_makes_it_look_leaked(cli, ec2):
    control = make.eks_cluster(ec2, name="prod")
    make.node_group(ec2, control)
    pods = make.fargate_profile(ec2, control)
    claim = ec2.create("volume", {"kubernetes.io/cluster/prod": "owned"}, size=100)
    found = cli(f"{EAST} --json").json
    assert [(e["id"], e["usd_per_month"], bool(e["leaks"])) for e in found["items"]] == [
        (claim.id, money(8), True),
        (pods.id, None, False),
        (None, money(NODE + 73), False),
    ]
    assert {each["cluster"] for each in found["resources"]} == {"prod"}
    assert found["clusters"][0]["usd_per_month"] is None


def test_a_resource_finds_its_cluster_by_an_intents_tag_and_a_shared_one_has_none(cli, ec2):
    host, intent = make.host(ec2), {"leaksweep-intent": "main-1"}
    ec2.instance(RAY | intent, uses=(host,))
    ec2.instance(uses=(host,))
    gateway = make.nat_gateway(ec2, intent)
    alone = make.sagemaker(ec2, "endpoint", {"leaksweep-intent": "main-2"})
    found = cli(f"{EAST} --json").json
    places = {each["id"]: each["cluster"] for each in found["resources"]}
    assert [places[each.id] for each in (gateway, alone, host)] == ["tune", "main-2", None]
    hourly = 5.069 + 0.045 + 2 * 1.408
    assert found["totals"]["usd_per_month"] == money(hourly * 730 + 2 * ROOT)


def test_what_another_account_pays_for_is_not_counted(cli, ec2):
    theirs = {"facts": {"OwnerId": "210987654321"}}
    make.host(ec2, **theirs)
    ec2.create("capacity-reservation", **theirs)
    ec2.create("capacity-reservation", borrowed=6, facts={"OwnerId": ec2.account})
    totals = cli(f"{EAST} --json").json["totals"]
    assert (totals["usd_per_month"], totals["likely_leaks"]) == (money(2 * 0.096 * 730), 0)


def test_an_instance_on_a_host_that_was_not_read_is_not_free(cli, ec2):
    ec2.instance(uses=(make.host(ec2),))
    cli.aws.fail("describe_hosts", "UnauthorizedOperation")
    [item] = cli(f"{EAST} --json", 4).json["items"]
    assert item["usd_per_month"] is None and "it was not read" in item["unpriced"][0]


def test_a_stopped_cluster_whose_disks_could_not_be_read_is_not_free(cli, ec2):
    ec2.stop(ec2.instance(named("shelved")))
    ec2.instance(named("busy"))
    cli.aws.fail("describe_volumes", "UnauthorizedOperation")
    found = cli(f"{EAST} --json", 4).json
    assert prices(found) == {"shelved": None, "busy": money(NODE - ROOT)}
    assert found["totals"]["unpriced"] == 1


def test_what_serves_nothing_is_a_likely_leak_with_its_reason(cli, ec2):
    made = {
        make.balancer(ec2, groups=[make.target_group(ec2)]): "a load balancer with no targets",
        make.balancer(ec2): "a load balancer with no listener",
        make.classic_balancer(ec2): "a load balancer with no targets",
        make.nat_gateway(ec2, vpc="vpc-1"): "a NAT gateway with nothing in vpc-1 that could use it",
        make.host(ec2): "a dedicated host with no instance",
        ec2.create("capacity-reservation"): "a capacity reservation that no instance uses",
        make.eks_cluster(ec2): "an EKS cluster with no node, node group or Fargate profile",
    }
    make.vpc_endpoint(ec2, vpc="vpc-1")
    assert all("it is new" in reason for [reason] in leaks(cli(f"{EAST} --json").json).values())
    cli.world.clock.advance(DAY)
    assert leaks(cli(f"{EAST} --json").json) == {each.id: [why] for each, why in made.items()}


def test_what_may_be_wanted_is_not_accused(cli, ec2):
    node, scaled = ec2.instance(), make.target_group(ec2)
    make.balancer(ec2, groups=[make.target_group(ec2), make.target_group(ec2, targets=[node])])
    make.balancer(ec2, groups=[scaled])
    ec2.group(size=0, uses=(scaled, make.classic_balancer(ec2)))
    make.balancer(ec2, facts={"Listeners": [{"Port": 80}]})  # It only redirects.
    make.balancer(ec2, {"leaksweep-keep": ""})
    make.classic_balancer(ec2, targets=[node])
    make.nat_gateway(ec2)  # No route leads to it, but it may be a standby.
    ec2.stop(ec2.instance(uses=(make.host(ec2),)))
    make.host(ec2, committed=True)
    make.host(ec2, borrowed=1)
    ec2.create("capacity-reservation", borrowed=1)
    ec2.create("capacity-reservation", committed=True)
    make.node_group(ec2, make.eks_cluster(ec2), nodes=0)
    make.fargate_profile(ec2, make.eks_cluster(ec2))
    make.eks_cluster(ec2, auto_mode=True)
    ec2.instance({"aws:eks:cluster-name": make.eks_cluster(ec2).name})
    ec2.instance({"eks:eks-cluster-name": make.eks_cluster(ec2).name})
    make.reported(ec2, "hyperpod-cluster", uses=(make.eks_cluster(ec2),))
    assert leaks(cli(f"{EAST} --json").json) == {}


@pytest.mark.parametrize(
    ("operation", "what", "make_one"),
    [
        ("describe_instances", "instances", make.eks_cluster),
        ("describe_instances", "instances", make.host),
        ("describe_network_interfaces", "the use of NAT gateways", make.nat_gateway),
        ("describe_target_groups", "the use of load balancers", make.balancer),
    ],
)
def test_unread_evidence_accuses_nothing_and_hides_no_price(cli, ec2, operation, what, make_one):
    make_one(ec2)
    cli.aws.fail(operation, "UnauthorizedOperation", times=None)
    found = cli(f"{EAST} --json", 4).json
    assert [each["what"] for each in found["unreadable"]] == [what]
    assert found["totals"]["usd_per_month"] > 0 and leaks(found) == {}


def test_the_five_ec2_permissions_still_show_clusters_and_the_rest_takes_a_few_lines(cli, account):
    def beyond(call):
        allowed = call.operation.removeprefix("describe_") in FIVE
        return call.service != "pricing" and not (call.service == "ec2" and allowed)

    whole = cli("scan --json").json
    cli.aws.fail(None, "AccessDeniedException", times=None, where=beyond)
    found = cli("scan --json", 4).json
    for field in ("name", "instances", "usd_per_hour", "leaks", "adopt"):
        assert [e[field] for e in found["clusters"]] == [e[field] for e in whole["clusters"]]
    assert found["leftovers"] == whole["leftovers"] and not found["complete"]

    shown = cli("scan", 4)
    told = shown.out.partition("could not be read\n")[2].partition("\n\n")[0].splitlines()
    assert len(told) == 3 and "In all 3 regions: dedicated hosts," in told[0]
    assert "ec2:DescribeNatGateways, " in told[1] and "sagemaker:ListEndpoints" in told[1]
    assert "In what could be read" in shown.out and "incomplete" in shown.err
    cli("scan --kind instance,rds-instance", 4)

    chosen = cli("scan --kind Instances,volume --kind 'addresses spot_request' --json").json
    assert chosen["items"] == found["items"] and "Only these kinds" in chosen["not_counted"][0]
    assert "host" in chosen["kinds_left_out"] and whole["kinds_left_out"] == []


def test_one_denied_service_hides_no_other(cli, ec2, account):
    ec2.denied_services.add("rds")
    found = cli("scan --json", 4).json
    assert prices(found).keys() == {name for name, _, kind, _ in BILL if kind != "rds-instance"}
    assert [(each["region"], each["what"], each["denied"]) for each in found["unreadable"]] == [
        ("us-east-1", "RDS instances", "rds:DescribeDBInstances"),
        ("us-east-1", "RDS clusters", "rds:DescribeDBClusters"),
    ]


def test_a_service_that_a_region_lacks_is_no_error_but_an_outage_is(cli, ec2, monkeypatch):
    def unreachable(_):
        raise EndpointConnectionError(endpoint_url="http://127.0.0.1:9")

    offered = {"ec2": {"us-east-1", "us-west-2"}, "fsx": {"us-west-2"}}
    monkeypatch.setattr(reading, "_regions_of", offered.get)
    ec2.has_hyperpod = False
    cli.aws.on(None, unreachable, times=None, service="fsx")
    unread = cli("scan --json", 4).json["unreadable"]
    assert [(each["region"], each["what"]) for each in unread] == [
        ("eu-west-1", "FSx file systems"),  # botocore does not know this region.
        ("us-west-2", "FSx file systems"),
    ]


def test_an_unknown_operation_in_mid_listing_is_an_error(cli, ec2):
    def unknown(_):
        raise aws_error("UnknownOperationException")

    make.sagemaker(ec2, "endpoint")
    cli.aws.on("describe_endpoint", unknown)
    assert cli(f"{EAST} --json", 4).json["unreadable"][0]["what"] == "SageMaker endpoints"


def test_sample_prices_are_labelled_on_the_screen_and_the_page(cli, ec2, tmp_path):
    cli.aws.pricing.version = "sample"
    ec2.instance(RAY)
    printed = cli(f"{EAST} --html {tmp_path / 'bill.html'}")
    page = (tmp_path / "bill.html").read_text()
    assert "(sample prices): $70.72 a month" in printed.out and "list price" not in printed.out
    assert "sample prices" in page and "leaksweep adopt tune --forever" in page


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--kind volume,bucket", "'bucket' is not a kind that bills"),
        ("--kind ' '", "--kind is empty"),
        ("--html no/such/folder.html", "there is no folder"),
    ],
)
def test_bad_input_is_refused_before_any_call(cli, flags, cause):
    assert cause in cli(f"scan {flags}", 2).err
    assert not cli.aws.calls


def test_a_terminal_gets_the_first_rows_and_a_pipe_gets_all(cli, ec2, monkeypatch, capsys):
    def on_a_terminal(*flags):
        with monkeypatch.context() as patch:
            patch.setattr("sys.stdout.isatty", lambda: True)
            patch.setenv("NO_COLOR", "1")
            patch.setenv("COLUMNS", "80")
            assert invoke([*EAST.split(), *flags]) == 0
        return capsys.readouterr().out

    for number in range(25):
        ec2.instance({"Name": f"box-{number}", "Owner": "視覚\x1b[2J"})
    piped, shown = cli(EAST).out, on_a_terminal()
    assert shown.count("leaksweep adopt box") == 20 and "and 5 more, which --all shows" in shown
    assert f"${25 * NODE:,.2f} a month" in shown
    assert piped.count("leaksweep adopt box") == on_a_terminal("--all").count("adopt box") == 25

    monkeypatch.setattr("leaksweep.cli.commands.scan._MOST_STYLED", 0)
    assert cli(EAST).out == piped  # Very long output is drawn another way, and looks the same.
