"""`attach`, on real boto3 clients against `leaksweep local`."""

import copy
import subprocess
import sys
import textwrap

import boto3
import pytest
from botocore.awsrequest import AWSResponse
from botocore.config import Config
from botocore.exceptions import ClientError, ReadTimeoutError
from botocore.validate import validate_parameters

from leaksweep import Client, InvalidInput, Refused
from leaksweep.client import tagging
from tests.support.local import IMAGE, eventually, local_stack

ONE = {"ImageId": IMAGE, "MinCount": 1, "MaxCount": 1}
TAG = "leaksweep-intent"
NO_RETRIES = Config(retries={"total_max_attempts": 1})


@pytest.fixture(scope="module")
def stack():
    with local_stack("--no-schedule", lease="4s", backoff="1s") as running:
        yield running


@pytest.fixture(scope="module")
def client(stack):
    return Client(url=stack.url, session=boto3.Session("local", "local"))


@pytest.fixture
def ec2(stack):
    return stack.aws("ec2", config=NO_RETRIES)


def start(ec2, **more):
    return ec2.run_instances(**ONE, **more)["Instances"][0]["InstanceId"]


def tags_of(stack, resource):
    found = stack.ec2.describe_tags(Filters=[{"Name": "resource-id", "Values": [resource]}])
    return {tag["Key"]: tag["Value"] for tag in found["Tags"]}


def tokens_sent(ec2):
    sent = []
    ec2.meta.events.register(
        "before-call.ec2.RunInstances",
        lambda params, **_: sent.append(params["body"]["ClientToken"]),
    )
    return sent


def test_ordinary_script_is_covered_and_two_calls_give_two_sets(stack, client):
    script = f"""
        import boto3, leaksweep

        def main():
            ec2 = boto3.client("ec2")
            for _ in range(2):
                reply = ec2.run_instances(ImageId="{IMAGE}", MinCount=2, MaxCount=2)
                print(reply["Instances"][0]["ClientToken"])

        with leaksweep.Client().launch("script", ttl="1h") as launch:
            launch.attach(boto3)
            main()
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    tokens = subprocess.check_output(command, env=stack.env, text=True).split()
    status = client.status("script")
    ids = [each["id"] for each in status["instances"]]
    assert (len(set(tokens)), len(set(ids))) == (2, 4)
    assert {tags_of(stack, each)[TAG] for each in ids} == {status["id"]}
    client.down("script")
    assert stack.states(ids) == ["terminated"] * 4


def test_users_tags_are_kept_and_their_objects_left_alone(stack, client, ec2):
    theirs = [{"ResourceType": "instance", "Tags": [{"Key": "team", "Value": "ml"}]}]
    before = copy.deepcopy(theirs)
    with client.launch("tags", ttl="1h") as launch:
        instance = start(launch.attach(ec2), TagSpecifications=theirs)
        volume = ec2.create_volume(AvailabilityZone="us-east-1a", Size=1)["VolumeId"]
    assert tags_of(stack, instance) == {"team": "ml", TAG: launch.id}
    assert tags_of(stack, volume) == {TAG: launch.id}
    assert (theirs, launch.instances) == (before, [instance])


def test_retry_of_a_failed_call_keeps_its_token_and_a_new_call_gets_another(client, ec2):
    class Raw:
        def stream(self):
            yield b"<Response><Errors><Error><Code>Unavailable</Code></Error></Errors></Response>"

    faults = [ReadTimeoutError(endpoint_url="ec2"), AWSResponse("", 503, {}, Raw())]

    def fault(**_):
        answer = faults.pop(0) if faults else None
        if isinstance(answer, Exception):
            raise answer
        return answer

    ec2.meta.events.register("before-send.ec2.RunInstances", fault)
    sent = tokens_sent(ec2)
    with client.launch("retry", ttl="1h") as launch:
        launch.attach(ec2)
        for error in (ReadTimeoutError, ClientError):
            with pytest.raises(error):
                start(ec2)
        start(ec2, InstanceType="t3.large")
        start(ec2)
        start(ec2)
        start(ec2, ClientToken="mine")
    first, second, different, third, later, own = sent
    assert first == second == third
    assert (len({first, different, later}), own) == (3, "mine")


def test_client_of_a_session_follows_its_launch_and_is_free_between(stack, client):
    session, url = boto3.Session(), stack.ec2.meta.endpoint_url
    with client.launch("first", ttl="1h") as first:
        ec2 = first.attach(session).client("ec2", endpoint_url=url)
        one = start(ec2)
    between = start(ec2)
    with client.launch("second", ttl="1h") as second:
        resource = second.attach(session).resource("ec2", endpoint_url=url)
        two, (three,) = start(ec2), second.attach(resource).create_instances(**ONE)
    found = [tags_of(stack, each).get(TAG) for each in (one, between, two, three.id)]
    assert found == [first.id, None, second.id, second.id]


def test_one_client_cannot_serve_two_launches_but_may_name_the_other(stack, client, ec2):
    with client.launch("outer", ttl="1h") as outer, client.launch("inner", ttl="1h") as inner:
        outer.attach(ec2)
        with pytest.raises(InvalidInput, match="attached to outer already"):
            inner.attach(ec2)
        instance = start(ec2, TagSpecifications=inner.tag_specifications())
    assert (tags_of(stack, instance), outer.instances) == ({TAG: inner.id}, [])


def test_nothing_is_launched_outside_the_regions_or_under_an_ended_intent(stack, client, ec2):
    with client.lease("strict") as launch:
        with pytest.raises(InvalidInput, match="eu-west-1 is outside the regions"):
            start(launch.attach(stack.aws("ec2", "eu-west-1")))
        with pytest.raises(InvalidInput, match="cannot attach to a str"):
            launch.attach("ec2")
        client.down("strict", wait=False)
        eventually(lambda: launch.lost)
        with pytest.raises(Refused, match="too late"):
            start(launch.attach(ec2))


def types_in(params):
    return [each["ResourceType"] for each in params["TagSpecifications"]]


@pytest.mark.parametrize(
    ("operation", "params", "types"),
    [
        ("CreateFleet", {}, ["fleet"]),
        ("CreateFleet", {"Type": "instant"}, ["fleet", "instance"]),
        (
            "RunInstances",
            {"NetworkInterfaces": [{"NetworkInterfaceId": "eni-1"}]},
            ["instance", "volume"],
        ),
        (
            "RunInstances",
            {"InstanceMarketOptions": {"MarketType": "spot"}},
            ["instance", "volume", "network-interface", "spot-instances-request"],
        ),
    ],
)
def test_only_what_the_call_creates_is_tagged(operation, params, types):
    assert types_in(tagging.additions(operation, params, {TAG: "id"})) == types


@pytest.mark.parametrize("event", tagging.OPERATIONS)
def test_each_operation_takes_its_tag_as_botocore_describes(client, event):
    service, operation = event.split(".")
    model = client.session.get_service_model(service.replace("-", ""))
    shape = model.operation_model(operation).input_shape
    added = tagging.additions(operation, {}, {TAG: "id"})
    assert (model.service_id.hyphenize(), tagging.intents_named(added)) == (service, {"id"})
    if config := added.get("SpotFleetRequestConfig"):
        shape, added = shape.members["SpotFleetRequestConfig"], config
    ((name, value),) = added.items()
    validate_parameters(value, shape.members[name])
    if service == "ec2":
        assert set(types_in(added)) <= set(model.shape_for("ResourceType").enum)


def test_client_of_an_attached_session_launches_nothing_for_a_second_block(stack, client):
    session = boto3.Session("local", "local", region_name="us-east-1")
    with client.lease("job") as outer:
        outer.attach(session)
        ec2 = session.client("ec2", endpoint_url=stack.ec2.meta.endpoint_url)
        sent = tokens_sent(ec2)
        with client.launch("database", forever=True) as inner:
            inner.attach(ec2)
            with pytest.raises(InvalidInput, match="attached to job already"):
                start(ec2)

    assert sent == []


def test_block_whose_client_was_made_before_attaching_warns(stack, client, caplog):
    session = boto3.Session("local", "local", region_name="us-east-1")
    ec2 = session.client("ec2", endpoint_url=stack.ec2.meta.endpoint_url)

    with client.lease("too-early") as lease:
        lease.attach(session)
        start(ec2)

    assert "only the clients made after it was attached" in caplog.text
