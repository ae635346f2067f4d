"""Scenes with forgotten machines. Callers go through the API's handlers, as signed HTTP."""

from werkzeug.test import Client

from leaksweep.local.gateway import Gateway
from tests.fakes.aws import REGION
from tests.protocol.scenes import MINUTE

TTL = "leaksweep-ttl"
# Grace, and the sweeps that raise the warning, see it sent, decide and confirm.
NOTICE = 9 * MINUTE


def call(world, path, body=None, *, by="alice", status=200):
    """Post the body under /v1, or get the path if there is none."""
    signed = f"AWS4-HMAC-SHA256 Credential={by}/20260101/us-east-1/lambda/aws4_request, "
    headers = {"Authorization": signed + "SignedHeaders=host, Signature=0"}
    method = "GET" if body is None else "POST"
    http = Client(Gateway(world.services))
    answer = http.open(f"/v1/{path}", method=method, json=body, headers=headers)
    assert answer.status_code == status, answer.json
    return answer.json


def view(world, intent):
    return call(world, f"intents/{intent}")


def ask(world, intent, verb, *, by="alice", status=200, **body):
    if verb in ("extend", "lifetime"):
        body.setdefault("token", world.new_token())
    elif verb in ("renew", "up"):
        body.setdefault("token", world.tokens[intent])
    return call(world, f"intents/{intent}/{verb}", body, by=by, status=status)


def opened(world, name="train", **request):
    token = world.new_token()
    body = {"name": name, "token": token, "regions": [REGION], **request}
    intent = call(world, "intents", body)["id"]
    world.tokens.setdefault(intent, token)
    return intent


def launch(world, name="train", count=1, type="g5.xlarge", **request):
    intent = opened(world, name, **request)
    nodes = world.instances(intent, count, type=type)
    ask(world, intent, "up", instances=[node.id for node in nodes])
    return intent, nodes


def expiring(world, name="train", count=1, **request):
    request = {"ttl": "10m", "on_expiry": "stop", "keep_stopped": "20m", **request}
    return launch(world, name, count, **request)


def run_until(world, done, within=60 * MINUTE, work=True):
    """Sweep until it is so. Without `work`, what the last sweep queued has not been delivered."""
    for _ in range(int(within // MINUTE)):
        world.drain()
        world.clock.advance(MINUTE)
        world.sweep()
        if work:
            world.drain()
        if done():
            return
    raise AssertionError("it never came to that")


def decided(world, intent):
    """Sweep until the stop is decided. No worker has seen it yet."""
    run_until(world, lambda: world.intent(intent).stop, work=False)


def parked(world, count=1, **request):
    intent, nodes = expiring(world, count=count, **request)
    run_until(world, lambda: states(world, nodes) == {"stopped"})
    return intent, nodes


def states(world, nodes):
    world.ec2().now()
    return {node.state for node in nodes}


def calls(world, operation):
    return world.aws.calls_to(operation)


def reason(world, kind):
    return world.events(kind)[-1]["reason"]


def enrolled(world, ttl="10m", **tags):
    """Tag an instance as a person would in the console, and let a sweep find it."""
    node = world.ec2().instance({TTL: ttl, **tags}, type="g5.xlarge")
    world.run(MINUTE)
    return enrolment_of(world, node), node


def enrolment_of(world, node):
    return call(world, f"lookup?cluster={node.id}")["id"]
