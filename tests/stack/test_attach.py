"""`attach`, on real boto3 clients against `leaksweep local`."""

import copy
import os
import subprocess
import sys
import textwrap
from contextlib import suppress

import boto3
import pytest
from botocore.awsrequest import AWSResponse
from botocore.config import Config
from botocore.exceptions import ClientError, ReadTimeoutError

from leaksweep import Client, InvalidInput, Refused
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
    with client.lease("strict", regions=["us-east-1"]) as launch:
        with pytest.raises(InvalidInput, match="eu-west-1 is outside the regions"):
            start(launch.attach(stack.aws("ec2", "eu-west-1")))
        with pytest.raises(InvalidInput, match="cannot attach to a str"):
            launch.attach("ec2")
        client.down("strict", wait=False)
        eventually(lambda: launch.lost)
        with pytest.raises(Refused, match="too late"):
            start(launch.attach(ec2))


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


def own_session(stack, service="ec2", region="us-east-1"):
    return boto3.Session().client(service, region, endpoint_url=stack.ec2.meta.endpoint_url)


@pytest.mark.parametrize("fails", [False, True])
def test_instance_of_a_session_that_is_not_attached_is_named(stack, client, ec2, caplog, fails):
    with suppress(ZeroDivisionError), client.lease(f"own-session-{fails}") as lease:
        covered, missed = start(lease.attach(ec2)), start(own_session(stack))
        1 / (not fails)

    assert stack.states([covered, missed]) == ["terminated", "running"]
    assert f"instance {missed} in us-east-1 did not get the tag" in caplog.text
    assert covered not in caplog.text


def test_no_argument_covers_clients_old_and_new_until_the_block_ends(stack, client, ec2, caplog):
    with client.lease("everything") as lease:
        assert lease.attach() is None
        ids = [start(ec2), start(own_session(stack))]
    later = start(ec2)

    assert lease.instances == ids
    assert stack.states([*ids, later]) == ["terminated", "terminated", "running"]
    assert (tags_of(stack, later), "WARNING" in caplog.text) == ({}, False)


def test_another_intents_tag_and_an_attached_client_come_before_the_process(stack, client, ec2):
    with client.lease("wide") as wide, client.launch("narrow", ttl="1h") as narrow:
        wide.attach()
        with pytest.raises(InvalidInput, match="whole process is attached to wide already"):
            narrow.attach()
        with pytest.raises(InvalidInput, match="cannot attach to a NoneType"):
            narrow.attach(None)
        by_tag = start(own_session(stack), TagSpecifications=narrow.tag_specifications())
        by_client, other = start(narrow.attach(ec2)), start(own_session(stack))

    assert stack.states([by_tag, by_client, other]) == ["running", "running", "terminated"]
    assert wide.instances == [other]


def test_process_launches_outside_the_regions_with_a_warning_but_not_once_ended(
    stack, client, ec2, caplog
):
    far = own_session(stack, region="eu-west-1")
    with client.lease("far", regions=["us-east-1"]) as lease:
        lease.attach()
        instance = start(far)
        client.down("far", wait=False)
        eventually(lambda: lease.lost)
        with pytest.raises(Refused, match="too late"):
            start(ec2)

    assert f"{instance} in eu-west-1 has the tag, but that is outside the regions" in caplog.text
    assert lease.instances == []


def test_instance_of_another_account_is_named_and_does_not_hold_the_gate(client, ec2, caplog):
    ec2.meta.events.register(
        "after-call.ec2.RunInstances", lambda parsed, **_: parsed.update(OwnerId="2" * 12)
    )
    with client.launch("elsewhere", ttl="1h") as launch:
        launch.attach()
        instance = start(ec2)

    assert f"{instance} in us-east-1 has the tag, but it is in account 2222" in caplog.text
    assert launch.instances == []


@pytest.mark.parametrize(
    ("target", "kinds", "tagged"),
    [
        (True, None, False),
        (True, " Network, eks", True),
        (True, ["all"], True),
        (True, ["eks"], False),
        (False, None, False),  # The stack's setting is the default, `ec2`.
        (False, ["network"], True),
    ],
)
def test_kinds_beyond_ec2_are_tagged_only_when_asked(
    stack, client, ec2, caplog, target, kinds, tagged
):
    subnet = ec2.describe_subnets()["Subnets"][0]["SubnetId"]
    with client.launch(f"kinds-{os.urandom(4).hex()}", ttl="1h") as launch:
        launch.attach(*[ec2] * target, kinds=kinds)
        gateway = ec2.create_nat_gateway(SubnetId=subnet)["NatGateway"]["NatGatewayId"]
        instance = start(ec2)

    assert (TAG in tags_of(stack, gateway), TAG in tags_of(stack, instance)) == (tagged, True)
    assert (f"nat-gateway {gateway} in us-east-1 did not get" in caplog.text) == (not tagged)


def test_target_tags_every_kind_that_the_intent_has_enabled():
    with local_stack("--no-schedule", kinds="network") as stack:
        client = Client(url=stack.url, session=boto3.Session("local", "local"))
        with client.launch("routed", ttl="1h") as launch:
            ec2 = launch.attach(stack.aws("ec2"))
            subnet = ec2.describe_subnets()["Subnets"][0]["SubnetId"]
            gateway = ec2.create_nat_gateway(SubnetId=subnet)["NatGateway"]["NatGatewayId"]
        assert tags_of(stack, gateway)[TAG] == launch.id


@pytest.mark.parametrize("whole_process", [False, True])
def test_tag_outlasts_code_that_removes_the_tags_that_it_reads(stack, client, ec2, whole_process):
    with client.lease(f"purge-{whole_process}") as lease:
        lease.attach(*[] if whole_process else [ec2])
        instance = start(ec2)
        (found,) = ec2.describe_instances(InstanceIds=[instance])["Reservations"]
        ec2.delete_tags(Resources=[instance], Tags=found["Instances"][0]["Tags"])
    assert stack.states([instance]) == ["terminated"]


def test_unknown_kind_is_refused(client, ec2):
    with client.lease("typo") as lease, pytest.raises(InvalidInput, match=r"netwrok.*network"):
        lease.attach(ec2, kinds="netwrok")


FORKS = f"""
import os, signal, boto3, leaksweep

signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

def start(label):
    reply = boto3.client("ec2").run_instances(ImageId="{IMAGE}", MinCount=1, MaxCount=1)
    print(label, reply["Instances"][0]["InstanceId"], flush=True)

def daemon():
    os.setsid()
    for stream in (1, 2):
        os.dup2(os.open(f"log{{stream}}", os.O_CREAT | os.O_WRONLY), stream)
    start("daemon")
    os.kill(os.getppid(), signal.SIGUSR1)

def fork(work):
    child = os.fork()
    if not child:
        work()
        os._exit(0)
    return child

reading, writing = os.pipe()
with leaksweep.Client().launch("forks", ttl="1h") as launch:
    launch.attach()
    os.waitpid(fork(lambda: start("worker")), 0)
    os.waitpid(fork(lambda: (os.setsid(), start("detached"))), 0)
    fork(daemon)
    signal.sigwait([signal.SIGUSR1])
    late = fork(lambda: (os.read(reading, 1), start("late")))
os.write(writing, b"x")
os.waitpid(late, 0)
"""


def test_forked_child_tags_only_while_the_block_runs_and_waits_for_it(stack, tmp_path):
    command = [sys.executable, "-c", FORKS]
    done = subprocess.run(
        command, env=stack.env, cwd=tmp_path, text=True, capture_output=True, check=True
    )
    printed = done.stdout + (tmp_path / "log1").read_text()
    ids = dict(line.split() for line in printed.splitlines())

    tagged = {label: TAG in tags_of(stack, each) for label, each in ids.items()}
    assert tagged == {"worker": True, "detached": True, "daemon": False, "late": False}
    warned = done.stderr + (tmp_path / "log2").read_text()
    for label in ("daemon", "late"):
        assert f"{ids[label]} in us-east-1 did not get the tag" in warned
