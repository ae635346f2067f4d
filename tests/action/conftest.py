import json
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import cache
from types import SimpleNamespace

import boto3
import pytest
from werkzeug import Request, Response

from leaksweep import Client
from leaksweep.local import server
from tests.action.runner import NODE, WITH_LEAKSWEEP, Job
from tests.support.local import local_stack


@pytest.fixture(scope="session")
def stack():
    """Sweeps would slow every step down. test_leases.py, which needs them, has its own stack."""
    with local_stack("--no-schedule", attempts=1, accounts="222222222222") as running:
        yield running


@pytest.fixture
def client(stack):
    return Client(url=stack.url, session=boto3.Session("local", "local"))


@pytest.fixture
def job(stack, tmp_path):
    """Return a function that makes a job from the action's inputs, with _ in the place of -."""
    assert NODE, "these tests need Node.js"
    jobs = []

    def make(env=(), worker="Runner.Worker", **inputs):
        inputs = {name.replace("_", "-"): value for name, value in inputs.items()}
        inputs.setdefault("strict", "true")  # Otherwise a slow machine would look like an outage.
        env = stack.env | {"PATH": WITH_LEAKSWEEP} | dict(env)
        jobs.append(Job(tmp_path / str(len(jobs)), env, inputs, worker))
        return jobs[-1]

    yield make
    for each in jobs:
        each.close()


@pytest.fixture
def serve():
    """Return a function that serves a handler of requests on loopback, and returns its URL."""
    with ExitStack() as servers:
        yield lambda handler: servers.enter_context(server.serving(Request.application(handler)))


@pytest.fixture
def oidc(stack, serve):
    """GitHub's OIDC service, and an STS whose credentials are always about to expire."""
    issued, used, sts = [], [], stack.aws("sts")

    def github(request):
        asked = (request.headers["Authorization"], request.args["audience"], request.args["v"])
        if asked != ("Bearer job-secret", "sts.amazonaws.com", "2"):
            return Response(status=401)
        issued.append(f"identity-{len(issued)}")
        return Response(json.dumps({"value": issued[-1]}))

    @cache  # The local stack is slow to look up each new key.
    def keys_of(role):
        return sts.assume_role(RoleArn=role, RoleSessionName="job")["Credentials"]

    def assume(request):
        used.append(request.form["WebIdentityToken"])
        keys = keys_of(request.form["RoleArn"])
        keys["Expiration"] = (datetime.now(UTC) + timedelta(minutes=5)).isoformat()
        body = "".join(f"<{name}>{value}</{name}>" for name, value in keys.items())
        for tag in ("Credentials", "AssumeRoleWithWebIdentityResult", "Response"):
            body = f"<{tag}>{body}</{tag}>"
        return Response(body)

    env = {
        "ACTIONS_ID_TOKEN_REQUEST_URL": f"{serve(github)}/token?v=2",
        "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "job-secret",
        "AWS_ENDPOINT_URL_STS": serve(assume),
    }
    return SimpleNamespace(env=env, issued=issued, used=used)


@pytest.fixture
def relay(stack, serve):
    """A way to the stack that records each body, and gives errors once `failing` is set."""
    state = SimpleNamespace(bodies=[], failing="", status=500)
    transport = stack.transport()

    def handle(request):
        if state.failing:
            error = {"error": {"code": "broken", "message": state.failing}}
            return Response(json.dumps(error), state.status)
        body = json.loads(request.data) if request.data else None
        state.bodies.append(body)
        answer = transport.call(request.method, request.path, body, request.args.to_dict())
        return Response(json.dumps(answer))

    state.url = serve(handle)
    return state
