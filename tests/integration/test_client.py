"""The client, over HTTP to the real handlers, on the fake AWS and its clock."""

import json
import subprocess
import sys
import threading
import traceback
from datetime import timedelta
from types import SimpleNamespace

import botocore.session
import pytest
from werkzeug import Request, Response

import leaksweep
from leaksweep import (
    AccessDenied,
    Client,
    InvalidInput,
    LeaksweepError,
    NotFound,
    Refused,
    TeardownFailed,
    Unreachable,
)
from leaksweep.client import transport
from leaksweep.client.launch import Launch
from leaksweep.integrations import job
from leaksweep.local import server
from leaksweep.local.gateway import Gateway
from tests.fakes.world import World
from tests.support.local import eventually

EAST, WEST = "us-east-1", "us-west-2"
NOWHERE = "http://127.0.0.1:9"
AN_ID = "main-" + "a" * 20


class Served:
    """A WSGI app for a World. Its clock moves on to the next message when a gate is polled."""

    def __init__(self):
        self.world = World(regions=f"{EAST},{WEST}")
        self.mutex = threading.Lock()
        self.requests = []
        self.refuse = {}  # A part of a path -> the status with which AWS answers it.
        self.url = None

    def __call__(self, environ, start):
        request = Request(environ)
        with self.mutex:
            self.requests.append(request.path)
            for part, status in self.refuse.items():
                if part in request.path:
                    request.get_data()
                    return Response('{"Message": "no"}', status)(environ, start)
            world = self.world
            if request.args.get("members") == "false" and (due := world.aws.sqs.next_due()):
                world.clock.advance(max(0, due - world.clock.now()))
                world.drain()
            return Gateway(world.services)(environ, start)

    def client(self, key="alice"):
        session = botocore.session.get_session()
        session.set_credentials(key, "secret")
        return Client(url=self.url, session=session)

    def start(self, launch, count=1, region=EAST, **options):
        """Launch instances as a user's code would, and return their ids."""
        with self.mutex:
            ids = [each.id for each in self.world.instances(launch.id, count, region, **options)]
        launch.record(ids)
        return ids

    def alive(self, region=EAST):
        with self.mutex:
            found = self.world.ec2(region).alive()
        return [each.id for each in found if each.kind == "instance"]

    def run(self, seconds):
        with self.mutex:
            self.world.run(seconds)


@pytest.fixture
def served(monkeypatch):
    monkeypatch.setattr(transport, "_TRIES", 1)
    app = Served()
    with server.serving(app) as app.url:
        yield app


@pytest.fixture
def client(served):
    return served.client()


def launched(served, client, name="train"):
    with client.launch(name, forever=True) as launch:
        return served.start(launch)


# launch


def test_clean_exit_records_up_and_the_cluster_stays(served, client):
    with client.launch("train", regions=[EAST], ttl=timedelta(hours=8)) as launch:
        ids = served.start(launch, 2)
    served.run(3600)
    status = client.status("train")
    assert (status["state"], [each["id"] for each in status["instances"]]) == ("up", ids)
    assert served.alive() == ids


def test_exit_with_zero_is_a_success(served, client):
    with pytest.raises(SystemExit), client.launch("train", forever=True) as launch:
        ids = served.start(launch)
        sys.exit(0)
    assert (client.status("train")["state"], served.alive()) == ("up", ids)


@pytest.mark.parametrize("error", [RuntimeError("no SSH"), KeyboardInterrupt(), SystemExit(1)])
def test_exception_goes_through_the_gate_and_is_raised_again(served, client, error):
    with pytest.raises(type(error)) as caught, client.launch("train", ttl="8h") as launch:
        served.start(launch, 2)
        raise error
    assert caught.value is error
    assert served.alive() == []
    assert type(error).__name__ in client.status("train")["end_reason"]


def test_recorded_instance_that_ec2_hides_keeps_the_gate_shut(served, client):
    with pytest.raises(TeardownFailed) as caught, client.launch("train", ttl="8h") as launch:
        ids = served.start(launch, lag=1800)
        raise RuntimeError("no SSH")
    assert list(caught.value.instances) == ids


def test_up_that_cannot_be_recorded_raises_and_names_the_remedy(served, client):
    with pytest.raises(AccessDenied) as caught, client.launch("train", ttl="8h") as launch:
        served.refuse["/exit"] = 403
    served.refuse.clear()
    token = str(caught.value).split("--token ")[1].strip("`")
    assert client.up(launch.id, token)["state"] == "up"


def test_up_outlasts_a_short_outage(served, client):
    def recover():
        eventually(lambda: any(path.endswith("/exit") for path in served.requests))
        with served.mutex:
            served.refuse.clear()

    with client.launch("train", ttl="8h"):
        served.refuse["/exit"] = 503
        threading.Thread(target=recover).start()
    assert client.status("train")["state"] == "up"


def test_up_on_an_intent_that_was_ended_meanwhile_raises(served, client):
    with pytest.raises(Refused, match="was ended by"), client.launch("train", ttl="8h"):
        client.down("train")


def test_gate_that_cannot_be_asked_forbids_failover(served, client):
    error = RuntimeError("no capacity")
    with pytest.raises(TeardownFailed) as caught, client.launch("train", ttl="8h"):
        served.refuse["/exit"] = 503
        raise error
    assert caught.value.launch_error is error
    assert isinstance(caught.value.__cause__, Unreachable)


def test_gate_that_never_opens_times_out(served, client):
    launched(served, client)
    served.world.faults.lost_messages = 1
    with pytest.raises(TeardownFailed) as caught:
        client.down("train", timeout=0)
    assert (caught.value.code, caught.value.exit_code) == ("gate_timeout", 3)


def test_tag_specifications_cover_what_an_instance_comes_with(client):
    with client.lease("job") as launch:
        plain, spot = launch.tag_specifications(), launch.tag_specifications(spot=True)
    assert [each["ResourceType"] for each in plain] == ["instance", "volume", "network-interface"]
    assert [each["ResourceType"] for each in spot[3:]] == ["spot-instances-request"]
    assert all(each["Tags"] == [{"Key": "leaksweep-intent", "Value": launch.id}] for each in spot)


# Joining


@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.parametrize("block", ["launch", "lease"])
def test_block_that_merely_joined_never_ends_the_cluster(served, client, block, fails):
    ids = launched(served, client)
    lifetime = {"ttl": "1m"} if block == "launch" else {}
    raised = False
    try:
        with getattr(client, block)("train", reuse=True, **lifetime) as launch:
            ids += served.start(launch)
            if fails:
                raise RuntimeError("no capacity")
    except RuntimeError:
        raised = True
    served.run(3600)
    status = client.status("train")
    assert (raised, status["state"], status["locked_by"]) == (fails, "up", None)
    assert served.alive() == ids


def test_fail_by_a_relaunch_never_permits_failover(served, client):
    launched(served, client)
    again = client.open("train", reuse=True)
    with pytest.raises(TeardownFailed, match="relaunch"):
        client.fail(again["id"], again["token"])


# lease


def test_lease_is_up_once_it_has_an_instance_and_ends_with_its_block(served, client):
    with client.lease("job") as launch:
        served.start(launch)
        eventually(lambda: client.status("job")["state"] == "up")
    assert (served.alive(), client.status("job")["gate"]) == ([], "open")


@pytest.mark.parametrize("error", [SystemExit(0), RuntimeError("the tests failed")])
def test_hold_survives_the_lease(served, client, caplog, error):
    with pytest.raises(type(error)), client.lease("job") as launch:
        ids = served.start(launch)
        client.hold("job")
        raise error
    served.run(3600)
    assert served.alive() == ids
    assert "job stays: it is held" in caplog.text


def test_failing_heartbeats_are_reported_and_retried(served, client, caplog):
    served.world.deploy(lease="1s")
    with client.lease("job"):
        served.refuse["/renew"] = 403
        eventually(lambda: "heartbeats for job are failing" in caplog.text)
        assert "credentials have not expired" in caplog.text
        with served.mutex:
            served.refuse.clear()
        eventually(lambda: "get through again" in caplog.text)


# failover


def test_failover_tries_each_candidate_under_a_fresh_intent(served, client):
    tried = []

    def provision(launch, zone):
        tried.append((launch.id, zone, launch.regions, served.alive()))
        ids = served.start(launch, region=launch.regions[0])
        if zone != "us-west-2b":
            raise RuntimeError("no SSH")
        return ids

    ids = client.failover("train", ["us-east-1a", " US-East-1b", "us-west-2b"], provision, ttl="8h")
    assert [each[1:] for each in tried] == [
        ("us-east-1a", [EAST], []),
        ("us-east-1b", [EAST], []),
        ("us-west-2b", [WEST], []),
    ]
    assert len({each[0] for each in tried}) == 3
    assert (served.alive(EAST), served.alive(WEST)) == ([], ids)


def test_failed_teardown_stops_failover_and_keeps_both_errors(served, client):
    world, error, tried = served.world, RuntimeError("no SSH"), []
    world.faults.terminate_denied = 1

    def provision(launch, region):
        tried.append(region)
        served.start(launch, region=region)
        raise error

    with pytest.raises(TeardownFailed) as caught:
        client.failover("train", [EAST, WEST], provision, ttl="8h")
    assert tried == [EAST]
    assert caught.value.launch_error is error
    assert "UnauthorizedOperation" in str(caught.value.__cause__)
    assert "raise error" in "".join(traceback.format_exception(caught.value))
    assert list(caught.value.instances) == served.alive() != []
    assert len(world.aws.calls_to("terminate_instances")) == 3
    assert len(world.events("teardown_failed")) == 1
    with pytest.raises(Refused, match="blocked"):
        client.open("train")

    world.faults.clear()
    served.run(600)
    assert (served.alive(), len(world.events("resolved"))) == ([], 1)


def test_late_instance_of_a_failed_try_dies_while_its_successor_lives(served, client):
    def provision(launch, zone):
        if zone == "us-east-1b":
            return served.start(launch)
        with served.mutex:
            served.world.instances(launch.id, lag=900)
        raise TimeoutError("RunInstances did not answer")

    ids = client.failover("train", ["us-east-1a", "us-east-1b"], provision, forever=True)
    assert len(served.alive()) == 2
    served.run(1200)
    assert served.alive() == ids


def test_failover_raises_the_last_error_with_the_others_as_notes(client):
    def provision(launch, region):
        raise RuntimeError(f"{region} is full")

    with pytest.raises(RuntimeError, match="us-west-2 is full") as caught:
        client.failover("train", [EAST, WEST], provision, ttl="1h")
    assert "us-east-1 is full" in caught.value.__notes__[0]
    with pytest.raises(RuntimeError, match="us-east-1 is full"):
        client.failover("train", [EAST, WEST], provision, ttl="1h", retry_on=OSError)


# Which API


def test_operator_reaches_a_cluster_of_another_owner(served, client):
    launched(served, client)
    assert served.client("bob").hold("train")["held_by"].endswith("/bob")


def test_first_refusal_stands_for_one_who_is_no_operator(served, client):
    launched(served, client)
    served.refuse["/v1/operator"] = 403
    bob = served.client("bob")
    with pytest.raises(AccessDenied, match=r"belongs to .*alice"):
        bob.down("train")
    with pytest.raises(NotFound, match="there is no cluster other"):
        bob.status("other")
    assert [each["name"] for each in bob.list()] == ["train"]


def test_launcher_url_alone_explains_what_operator_routes_need(served, client):
    def launcher_only(environ, start):
        if Request(environ).path.startswith("/v1/operator"):
            environ["PATH_INFO"] = "/v1/no-such-route"
        return served(environ, start)

    with server.serving(launcher_only) as url, pytest.raises(AccessDenied, match="OPERATOR_URL"):
        Client(url=url).pause()


def test_list_follows_the_cursor(served, client):
    names = {f"job-{number}" for number in range(130)}
    for name in names:
        served.world.open(name)
    assert {each["name"] for each in client.list()} == names


# Finding the stack


@pytest.fixture
def cloudformation(served, monkeypatch):
    """It knows one stack, named prod. As on AWS, that has no outputs while it is in progress."""
    stack = SimpleNamespace(status="UPDATE_COMPLETE", denied=False)

    def error(code, status):
        body = f"<ErrorResponse><Error><Code>{code}</Code></Error></ErrorResponse>"
        return Response(body, status)

    @Request.application
    def app(request):
        if request.path.endswith(("/prod-ApiFunction/url", "/prod-OperatorFunction/url")):
            return Response(json.dumps({"FunctionUrl": served.url}))
        action = request.form["Action"]
        if request.form["StackName"] != "prod":
            return error("ValidationError", 400)
        if action == "DescribeStackResource":
            if stack.denied:
                return error("AccessDenied", 403)
            name = f"<PhysicalResourceId>prod-{request.form['LogicalResourceId']}"
            result = f"<StackResourceDetail>{name}</PhysicalResourceId></StackResourceDetail>"
        else:
            outputs = "".join(
                f"<member><OutputKey>{key}</OutputKey>"
                f"<OutputValue>{served.url}</OutputValue></member>"
                for key in ("ApiUrl", "OperatorUrl")
                if not stack.status.endswith("_IN_PROGRESS")
            )
            fields = f"<StackStatus>{stack.status}</StackStatus><Outputs>{outputs}</Outputs>"
            result = f"<Stacks><member>{fields}</member></Stacks>"
        return Response(f"<R><{action}Result>{result}</{action}Result></R>")

    with server.serving(app) as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL_CLOUDFORMATION", url)
        monkeypatch.setenv("AWS_ENDPOINT_URL_LAMBDA", url)
        yield stack


@pytest.mark.parametrize(
    "status",
    ["UPDATE_IN_PROGRESS", "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS", "UPDATE_ROLLBACK_IN_PROGRESS"],
)
def test_stack_is_found_while_it_is_being_updated(cloudformation, status):
    cloudformation.status = status
    Client(stack="prod").open("train", ttl="1h")
    assert Client(stack="prod").hold("train")["held_by"]
    assert Client(stack="prod").pause()["paused"]


def test_update_is_an_outage_for_a_role_that_may_only_describe_stacks(cloudformation):
    cloudformation.status, cloudformation.denied = "UPDATE_IN_PROGRESS", True
    with pytest.raises(Unreachable, match="prod is UPDATE_IN_PROGRESS"):
        Client(stack="prod").info()


def test_stack_that_is_being_created_is_not_ready(cloudformation):
    cloudformation.status = "CREATE_IN_PROGRESS"
    with pytest.raises(LeaksweepError, match="still being created"):
        Client(stack="prod").info()


def test_stack_argument_beats_the_url_variable_which_beats_the_stack_variable(
    cloudformation, monkeypatch
):
    monkeypatch.setenv("LEAKSWEEP_STACK", "prod")
    assert Client().pause()["paused"]
    monkeypatch.setenv("LEAKSWEEP_URL", NOWHERE)
    assert Client(stack="prod").info()["paused_by"]
    with pytest.raises(Unreachable, match=NOWHERE):
        Client().info()


@pytest.mark.parametrize(
    ("unset", "arguments", "said"),
    [
        (None, {}, "there is no stack leaksweep in us-east-1"),
        ("AWS_DEFAULT_REGION", {}, "no AWS region is set"),
        ("AWS_ACCESS_KEY_ID", {}, "no AWS credentials were found"),
        (None, {"profile": "nobody"}, r"profile \(nobody\) could not be found"),
        (None, {"stack": "a b"}, "not the name of a CloudFormation stack"),
    ],
)
def test_what_is_missing_is_named_in_one_line(cloudformation, monkeypatch, unset, arguments, said):
    if unset:
        monkeypatch.delenv(unset)
    with pytest.raises(LeaksweepError, match=said) as caught:
        Client(**arguments).info()
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda c: c.open("a b"), "holds ' '"),
        (lambda c: c.open("a", ttl=90), "has no unit"),
        (lambda c: c.open("a", ttl="1h", forever=True), "not both"),
        (lambda c: c.open("a", regions="mars"), "'mars' is not a region"),
        (lambda c: c.open("a", nodes=0), "nodes must be"),
        (lambda c: c.renew("a", "token"), "not an intent id"),
        (lambda c: c.up(AN_ID, "token", ["vol-1"]), "not an instance id"),
        (lambda c: c.extend("a", "soon"), "not a duration"),
        (lambda c: c.list(state="asleep"), "not a state"),
        (lambda c: c.launch("a").__enter__(), "give a ttl or forever"),
        (lambda c: c.failover("a", [EAST, "east"], print, ttl="1h"), "not a region or a zone"),
    ],
)
def test_bad_input_needs_no_stack_to_be_refused(call, said):
    with pytest.raises(InvalidInput, match=said):
        call(Client(url=NOWHERE))


@pytest.mark.parametrize(
    ("call", "keyword"),
    [
        (lambda c: c.open("a", tll="1h"), "tll"),
        (lambda c: c.lease("a", ttl="1h").__enter__(), "ttl"),
        (lambda c: c.failover("a", [EAST], print, ttl="1h", reuse=True), "reuse"),
        (lambda c: c.lifetime("a", nodes=2), "nodes"),
        (lambda c: c.adopt("a", ["i-12345678"], ttl="1h", lease="1h"), "lease"),
    ],
)
def test_option_that_a_method_does_not_take_is_refused(call, keyword):
    with pytest.raises(TypeError, match=f"unexpected keyword argument '{keyword}'"):
        call(Client(url=NOWHERE))


def test_open_that_answers_too_late_is_withdrawn(served, client, monkeypatch):
    monkeypatch.setattr(job, "BRIEFLY", 0.05)
    with served.mutex, pytest.raises(Unreachable, match="did not answer"):
        job.briefly(lambda: client.open("job"), lambda late: job.withdraw(client, late))
    eventually(lambda: (client.find("job") or {}).get("ended_at"))
    assert client.wait_at_gate(client.status("job")["id"])["gate"] == "open"


def test_importing_the_client_loads_nothing_of_the_service():
    code = (
        "import json, sys, leaksweep; bare = list(sys.modules); leaksweep.Client, leaksweep.Launch;"
        "print(json.dumps([bare, list(sys.modules)]))"
    )
    bare, loaded = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert "botocore" not in bare and "botocore" in loaded
    assert not {"pynamodb", "aws_lambda_powertools", "pydantic", "typer", "rich"} & set(loaded)
    assert all(hasattr(leaksweep, name) for name in leaksweep.__all__)


def test_heartbeats_outlive_a_warning_that_cannot_be_written(served, client):
    tried = threading.Event()

    def closed_pipe(_):
        tried.set()
        raise BrokenPipeError

    served.world.deploy(lease="1s")
    served.refuse["/renew"] = 403
    with Launch(client, client.open("job"), closed_pipe):
        eventually(tried.is_set)
        served.refuse.clear()
        served.requests.clear()
        eventually(lambda: any(path.endswith("/renew") for path in served.requests))


def test_joining_says_what_the_stack_did_with_the_request(served, client, caplog):
    with client.launch("dev", ttl="1h") as first:
        served.start(first)

    with client.launch("dev", forever=True, reuse=True) as again:
        notes = again.view["notes"]

    assert notes and [caplog.messages.count(each) for each in notes] == [1]
    assert client.status("dev")["lifetime"] == "forever"


def test_explain_does_not_deny_what_an_unreadable_record_holds(served, client):
    with client.launch("dev", ttl="1h") as launch:
        (instance,) = served.start(launch)
    table = served.world.aws.table
    table.put(table.item(launch.id, "intent") | {"v": {"N": "99"}})

    with pytest.raises(Refused, match=f"{launch.id} cannot be read"):
        client.explain(instance)
