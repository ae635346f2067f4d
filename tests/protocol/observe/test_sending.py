"""Real botocore against a server on loopback: deadlines hold, and AWS's rates lose nothing."""

import json
import socket
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import botocore.endpoint
import pytest
from botocore.exceptions import ClientError
from werkzeug import Request, Response

from leaksweep.cloud import pricing
from leaksweep.cloud.calls import OutOfTime
from leaksweep.cloud.clients import BotoClients
from leaksweep.cloud.kinds import emr_cluster, instance
from leaksweep.cloud.parallel import in_threads
from leaksweep.cloud.region import Region
from leaksweep.local import server
from leaksweep.local.aws import ec2_error
from leaksweep.scan import prices
from tests.fakes import Clock
from tests.fakes.aws import REGION
from tests.fakes.pricing import Pricing
from tests.unit import test_safety, test_stop_safety

SECONDS = 60
THROTTLED = Response(json.dumps({"__type": "ThrottlingException"}), 400)


@pytest.fixture
def clock(monkeypatch):
    """botocore's pauses move this clock."""
    clock = Clock()
    monkeypatch.setattr(botocore.endpoint, "time", SimpleNamespace(sleep=clock.sleep))
    return clock


@pytest.fixture
def serve(monkeypatch, clock):
    """Take what answers a request, and return a region there and the list of its requests."""
    with ExitStack() as servers:

        def start(answer, seconds=SECONDS):
            requests = []

            @Request.application
            def app(request):
                requests.append(request.get_data())
                return answer(request)

            monkeypatch.setenv("AWS_ENDPOINT_URL", servers.enter_context(server.serving(app)))
            return Region(REGION, BotoClients(REGION), None, clock, clock.now() + seconds), requests

        yield start


def stop(region):
    region.stop(instance.STOP, [test_stop_safety.Parked().verdict()])


def terminate(region):
    permit = test_safety.Scene().verdict()
    region.delete(instance.TERMINATE, permit, InstanceIds=[permit.resource.id])


def unavailable(_):
    return ec2_error(503, "Unavailable", "try again")


@pytest.mark.parametrize("send", [stop, terminate])
def test_call_that_hangs_past_its_deadline_is_not_sent_again(serve, clock, send):
    def hang(request):
        clock.advance(SECONDS)
        request.environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
        return Response()

    region, requests = serve(hang)

    with pytest.raises(Exception) as raised:
        send(region)

    assert (len(requests), raised.type) == (1, OutOfTime)


@pytest.mark.parametrize("send", [stop, terminate])
def test_call_that_is_frozen_before_it_is_signed_is_not_sent(serve, clock, send):
    region, requests = serve(unavailable)
    ec2 = region.clients("ec2", REGION, None)
    ec2.meta.events.register("before-sign", lambda **_: clock.advance(SECONDS))

    with pytest.raises(Exception) as raised:
        send(region)

    assert (requests, raised.type) == ([], OutOfTime)


@pytest.mark.parametrize("send", [stop, terminate])
def test_call_that_is_frozen_while_it_connects_is_not_sent(serve, clock, send, monkeypatch):
    region, requests = serve(unavailable)
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda *a: clock.advance(SECONDS) or resolve(*a))

    with pytest.raises(Exception) as raised:
        send(region)

    assert (requests, raised.type) == ([], OutOfTime)


@pytest.mark.parametrize("send", [stop, terminate])
def test_call_is_tried_again_before_its_deadline(serve, send):
    region, requests = serve(unavailable)

    with pytest.raises(ClientError, match="Unavailable"):
        send(region)

    assert len(requests) == 3


@pytest.mark.parametrize("send", [stop, terminate])
def test_call_that_is_throttled_is_left_to_the_worker_to_pace(serve, send):
    region, requests = serve(lambda _: ec2_error(503, "RequestLimitExceeded", "slow down"))

    with pytest.raises(ClientError, match="RequestLimitExceeded"):
        send(region)

    assert len(requests) == 3


def test_retry_on_a_connection_that_is_open_already_is_not_sent_late(serve, clock):
    """The stub stands for the open connection, which this server does not keep."""
    region, _ = serve(unavailable)
    sent = []

    def send(request):
        sent.append(request)
        clock.advance(SECONDS)
        raise botocore.exceptions.ReadTimeoutError(endpoint_url=request.url)

    region.clients("ec2", REGION, None)._endpoint.http_session.send = send

    with pytest.raises(Exception) as raised:
        stop(region)

    assert (len(sent), raised.type) == (1, OutOfTime)


def limited(clock, burst, rate, answer):
    """Answer JSON calls out of one of AWS's token buckets."""
    tokens, at, lock = burst, clock.now(), threading.Lock()

    def throttle(request):
        nonlocal tokens, at
        with lock:
            now = clock.now()
            tokens, at = min(burst, tokens + rate * (now - at)), now
            if tokens < 1:
                return THROTTLED
            tokens -= 1
        return Response(json.dumps(answer(**json.loads(request.get_data()))))

    return throttle


def test_no_price_is_lost_at_five_calls_a_second(serve, clock, tmp_path):
    price_list = Pricing()
    price_list.hourly = {f"m5.{n}xlarge": n for n in range(1, 401)}
    region, _ = serve(limited(clock, 10, 5, price_list.get_products))
    keys = [f"{REGION}/{name}" for name in price_list.hourly]

    found, error = prices.look_up(region.clients, keys, tmp_path / "prices", clock.now())

    assert error is None
    assert [found.get(key).usd_per_hour for key in keys] == list(price_list.hourly.values())


def test_no_emr_cluster_is_lost_at_one_call_a_second(serve, clock):
    status = {"State": "WAITING", "Timeline": {"CreationDateTime": clock.now()}}
    clusters = [{"Id": f"j-{n}", "Status": status} for n in range(150)]

    def emr(ClusterId=None, **_):
        tags = [{"Key": "leaksweep-intent", "Value": ClusterId}]
        return {"Cluster": {"Tags": tags}} if ClusterId else {"Clusters": clusters}

    region, _ = serve(limited(clock, 10, 1, emr), seconds=len(clusters))

    listed = [tag for tag, _ in emr_cluster.DRIVER.tagged(region, ["*"])]

    assert listed == [each["Id"] for each in clusters]


def test_throttling_that_never_ends_is_reported_as_such_in_good_time(serve, clock):
    region, requests = serve(lambda _: THROTTLED, seconds=10)

    with pytest.raises(ClientError, match="Throttling"):
        region.read(emr_cluster.LIST)
    assert not region.expired

    requests.clear()
    with pytest.raises(ClientError, match="Throttling"):
        pricing.list_price(region.clients, f"{REGION}/m5.large")
    assert len(requests) == 8


def test_burst_to_a_service_that_is_seldom_listed_leaves_one_socket_open(monkeypatch):
    """Ten accounts, six such services and 17 regions would use up Lambda's 1,024 open files."""
    together, accepted = threading.Barrier(10, timeout=30), []

    class KeepAlive(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def setup(self):
            accepted.append(self)
            super().setup()

        def do_GET(self):
            together.wait()
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}")

    monkeypatch.setattr(ThreadingHTTPServer, "request_queue_size", 20)
    with ThreadingHTTPServer(("127.0.0.1", 0), KeepAlive) as eks:
        threading.Thread(target=eks.serve_forever, daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{eks.server_port}")
        client = BotoClients(REGION)("eks", REGION, None)
        for _ in range(2):
            in_threads([client.list_clusters] * 10, 10, None)
        eks.shutdown()
        client.close()

    reused = 20 - len(accepted)
    assert reused == 1
