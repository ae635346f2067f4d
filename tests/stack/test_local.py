"""`leaksweep local`: its arguments, its schedule, and what it keeps away from."""

import json
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import boto3
import pytest
from botocore.exceptions import ClientError

from leaksweep.cloud import pricing
from leaksweep.domain.basics.settings import Settings
from leaksweep.local import environment, serve, server
from leaksweep.local.aws import EmbeddedAws
from leaksweep.local.faults import FaultyEc2
from leaksweep.local.sample.prices import PRODUCTS
from leaksweep.local.triggers import Triggers
from tests.support.local import FAST, IMAGE, LEAKSWEEP, PATIENCE, eventually, local_stack


@pytest.fixture(scope="module")
def aws():
    return EmbeddedAws()


@pytest.fixture(scope="module")
def aws_url(aws):
    with server.serving(aws) as url:
        yield url


def test_a_silent_launchers_instances_go_whatever_the_environment_says(aws_url):
    with socket.create_server(("127.0.0.1", 0)) as trap:
        elsewhere = server.url_of(trap)
        services = ("", "_EC2", "_DYNAMODB", "_SQS", "_SNS", "_STS", "_PRICING")
        hostile = {f"AWS_ENDPOINT_URL{service}": elsewhere for service in services}
        hostile |= {"http_proxy": elsewhere, "no_proxy": "", "NO_PROXY": ""}
        hostile |= {"AWS_PROFILE": "production", "MOTO_ACCOUNT_ID": "999999999999"}
        hostile |= {"LEAKSWEEP_MODE": "report", "POWERTOOLS_LOG_LEVEL": "DEBUG"}
        with local_stack(f"--ec2-endpoint={aws_url}", env=hostile, **FAST) as stack:
            intent = stack.transport().call("POST", "/v1/intents", {"name": "web", "token": "t"})
            other = boto3.client("ec2", endpoint_url=aws_url)
            ids = stack.launch(intent["id"], 2, other)

            event = stack.wait_for_event("torn_down", intent=intent["id"])

            assert sorted(event["resources"]) == sorted(ids)
            assert stack.states(ids, other) == ["terminated"] * 2
            assert stack.exports["AWS_ENDPOINT_URL_EC2"] == aws_url
            eventually(lambda: "torn_down: web was torn down" in stack.stderr)
            stack.process.send_signal(signal.SIGINT)
            assert stack.process.wait(PATIENCE) == 0
            assert re.search(r"^unset .*AWS_PROFILE", stack.stdout, re.MULTILINE)
            assert all(re.match("#|export |unset ", line) for line in stack.stdout.splitlines())
            assert all(re.match(r"[\d:]{8} \w+: web ", line) for line in stack.stderr.splitlines())
        trap.setblocking(False)
        with pytest.raises(BlockingIOError):
            trap.accept()


def test_probes_go_on_and_sigterm_stops_it_while_ec2_hangs(aws):
    hanging, released, held = threading.Event(), threading.Event(), []

    def ec2(environ, start):
        if hanging.is_set():
            held.append(environ)
            released.wait()
        return aws(environ, start)

    with server.serving(ec2) as url, local_stack(f"--ec2-endpoint={url}", **FAST) as stack:
        try:
            hanging.set()
            api, probes = stack.transport(), set()

            def more_probes_than_sweeps_may_overlap():
                probes.add(api.call("GET", "/v1/info")["last_sweep"])
                return len(probes) > 5

            eventually(more_probes_than_sweeps_may_overlap)
            assert held
            assert stack.stop() == 0
            assert "Traceback" not in stack.stderr
        finally:
            released.set()


def test_settings_for_stopping_are_read_as_people_type_them():
    typed = serve.parse_settings(["enrol=Tag", "keep-stopped = forever", "MAX_TTL=2 days"])
    found = Settings.parse(typed).as_text()
    assert (found["enrol"], found["keep_stopped"], found["max_ttl"]) == ("tag", "forever", "2d")


def test_the_schedule_overlaps_runs_up_to_its_bound():
    triggers, release, runs, spared = Triggers(None), threading.Event(), [], []
    triggers.every(0.01, lambda: (runs.append(1), release.wait()), 3, lambda: spared.append(1))
    eventually(lambda: len(spared) > 3)
    assert len(runs) == 3
    assert not triggers.stop(0)
    release.set()
    assert triggers.stop(PATIENCE)


def test_a_delayed_message_waits_and_a_failed_one_comes_again(aws_url):
    sqs, got = boto3.client("sqs", endpoint_url=aws_url), []
    queue = sqs.create_queue(QueueName="work", Attributes={"VisibilityTimeout": "1"})["QueueUrl"]
    for body, delay in (("later", 900), ("now", 0)):
        sqs.send_message(QueueUrl=queue, MessageBody=body, DelaySeconds=delay)

    def fail_once(event):
        got.extend(record["body"] for record in event["Records"])
        failed = event["Records"] if len(got) == 1 else []
        return {"batchItemFailures": [{"itemIdentifier": each["messageId"]} for each in failed]}

    triggers = Triggers(sqs)
    triggers.consume(queue, fail_once)
    eventually(lambda: len(got) > 1)
    assert triggers.stop(PATIENCE)
    assert got == ["now", "now"]


def test_conditional_writes_are_atomic(aws_url):
    dynamodb = boto3.client("dynamodb", endpoint_url=aws_url)
    dynamodb.create_table(
        TableName="race",
        BillingMode="PAY_PER_REQUEST",
        KeySchema=[{"AttributeName": "pk", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "pk", "AttributeType": "S"}],
    )

    # botocore makes these classes at first use, and threads that race would each get their own.
    refused = dynamodb.exceptions.ConditionalCheckFailedException

    def take(key):
        try:
            dynamodb.update_item(
                TableName="race",
                Key={"pk": {"S": key}},
                UpdateExpression="SET taken = :yes",
                ConditionExpression="attribute_not_exists(taken)",
                ExpressionAttributeValues={":yes": {"BOOL": True}},
            )
        except refused:
            return 0
        return 1

    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)  # Makes moto's window between check and write easy to hit.
    try:
        with ThreadPoolExecutor(8) as pool:
            winners = [sum(pool.map(take, [str(key)] * 8)) for key in range(20)]
    finally:
        sys.setswitchinterval(usual)
    assert winners == [1] * 20


def test_only_the_sample_account_has_prices_and_they_are_marked_as_samples(aws_url):
    def price(url, key):
        client = boto3.client("pricing", endpoint_url=url)
        return pricing.list_price(lambda *_: client, key)

    with server.serving(EmbeddedAws(prices=PRODUCTS)) as sample_url:
        assert price(sample_url, "eu-west-1/g5.12xlarge") == (6, True)
        assert price(sample_url, "us-east-1/volume:gp3") == (0.08 / 730, True)
        assert price(sample_url, "us-east-1/trn1.2xlarge") is None
    assert price(aws_url, "eu-west-1/g5.12xlarge") is None


def test_a_leak_in_a_region_that_nobody_had_used_is_found():
    with local_stack("--no-schedule", regions="all") as stack:
        assert json.loads(stack.run("sweep", "--json").stdout)["accounts"][0]["regions"] == 17
        tags = [{"Key": "leaksweep-intent", "Value": f"main-{'a' * 20}"}]
        ec2 = boto3.client("ec2", "sa-east-1", endpoint_url=stack.exports["AWS_ENDPOINT_URL"])
        volume = ec2.create_volume(AvailabilityZone="sa-east-1a", Size=1)["VolumeId"]
        ec2.create_tags(Resources=[volume], Tags=tags)

        report = json.loads(stack.run("sweep", "--json").stdout)

    assert (report["complete"], report["strays"][0]["resources"]) == (True, [volume])


def test_the_account_has_the_default_regions_and_any_that_somebody_has_used():
    with server.serving(EmbeddedAws()) as url:

        def listed(**asked):
            reply = boto3.client("ec2", endpoint_url=url).describe_regions(**asked)
            return {each["RegionName"] for each in reply["Regions"]}

        assert listed() == set(environment.DEFAULT_REGIONS)
        assert "af-south-1" in listed(AllRegions=True)
        assert listed(RegionNames=["af-south-1"]) == {"af-south-1"}
        boto3.client("ec2", "af-south-1", endpoint_url=url).allocate_address()
        assert listed() == {*environment.DEFAULT_REGIONS, "af-south-1"}


def test_lag_hides_an_instance_from_every_listing(aws):
    faults = FaultyEc2(aws)
    with server.serving(faults) as url:
        ec2 = boto3.client("ec2", "us-west-1", endpoint_url=url)

        def launch(value):
            tags = [{"ResourceType": "instance", "Tags": [{"Key": "k", "Value": value}]}]
            reply = ec2.run_instances(ImageId=IMAGE, MinCount=1, MaxCount=1, TagSpecifications=tags)
            return reply["Instances"][0]["InstanceId"]

        def listings():
            reservations = ec2.describe_instances()["Reservations"]
            return [
                {each["InstanceId"] for r in reservations for each in r["Instances"]},
                {each["InstanceId"] for each in ec2.describe_instance_status()["InstanceStatuses"]},
                {each["ResourceId"] for each in ec2.describe_tags()["Tags"]},
            ]

        faults.lag("late")
        prompt, late = launch("prompt"), launch("late")
        assert listings() == [{prompt}] * 3
        with pytest.raises(ClientError, match=r"InvalidInstanceID\.NotFound"):
            ec2.terminate_instances(InstanceIds=[late])
        faults.catch_up("late")
        assert listings() == [{prompt, late}] * 3


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("http://127.0.0.1:5000", True),
        ("http://localhost:5000/", True),
        ("http://[::1]:5000", True),
        ("https://ec2.example", False),
        ("http://127.0.0.1.example", False),
        ("http://127.0.0.1@ec2.example", False),
        ("http://ec2.example\\@127.0.0.1", False),
        ("http://0.0.0.0:5000", False),
        ("http://127.0.0.1:99999", False),
        ("127.0.0.1:5000", False),
        ("", False),
    ],
)
def test_only_loopback_is_an_endpoint(url, allowed):
    assert environment.is_loopback(url) == allowed


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("--set=grace=5", "no unit"),
        ("--set=grase=5s", "not a setting"),
        ("--set=grace", "NAME=VALUE"),
        ("--ec2-endpoint=file:///dev/null", "loopback"),
        ("--events={folder}/missing/events", "cannot append"),
        ("--port={busy}", "cannot listen"),
        ("--sample --ec2-endpoint=http://127.0.0.1:9", "never one of yours"),
    ],
)
def test_a_bad_argument_gets_one_line_and_exit_2(tmp_path, argument, cause):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        argument = argument.format(folder=tmp_path, busy=busy.getsockname()[1])
        command = [*LEAKSWEEP, "local", "--port=0", *argument.split()]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, done.stdout) == (2, "")
    [line] = done.stderr.splitlines()
    assert cause in line
