"""The quick reader of EC2's replies must agree with botocore's own."""

import itertools
from types import SimpleNamespace

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError
from botocore.parsers import ResponseParserError

from leaksweep.cloud import fast_xml
from leaksweep.cloud.kinds import instance
from leaksweep.handlers import api, sweeper, teardown, wiring
from tests.bench.servers import ec2_xml as xml
from tests.bench.servers.ec2 import Node
from tests.fakes.world import World
from tests.support.replies import answer_with

NODE = Node("i-0123456789abcdef0", "us-east-1a", {"Name": "a &amp; é", "empty": ""}, 1.8e9)
INSTANCES = [xml.instance(NODE, state) for state in ("running", "terminated")]
REPLIES = {
    "describe_instances": ("reservationSet", xml.reservation(INSTANCES)),
    "describe_instance_status": ("instanceStatusSet", xml.status(NODE, "terminated")),
    "describe_tags": ("tagSet", xml.tag(NODE.id, "instance", "key", "")),
}


def answered(call, body, status=200, quick=True):
    """Return the reply, and the body that was left for botocore."""
    ec2 = boto3.client("ec2", config=Config(retries={"total_max_attempts": 1}))
    if quick:
        fast_xml.speed_up(ec2)
    left = answer_with(ec2, body, status)
    reply = getattr(ec2, call)()
    del reply["ResponseMetadata"]
    return reply, left[0]["body"]


@pytest.mark.parametrize("call", REPLIES)
def test_quick_reader_gives_what_botocore_gives(call):
    name, item = REPLIES[call]
    item = item.replace("<item>", "<item><addedLater>1</addedLater>", 1)
    body = xml.reply("Describe", name, [item, item], token="more")
    reply, left = answered(call, body)
    trimmed = fast_xml.trimmed(call.title().replace("_", ""), body.encode()).decode()
    assert reply == answered(call, trimmed, quick=False)[0]
    assert reply["NextToken"] == "more"
    assert b"item" not in left


def with_every_field(shape, serials):
    """Write XML in which each field of the model has a value of its own."""
    if shape.type_name == "list":
        return f"<item>{with_every_field(shape.member, serials)}</item>"
    if shape.type_name == "structure":
        named = ((m.serialization.get("name", key), m) for key, m in shape.members.items())
        return "".join(f"<{n}>{with_every_field(member, serials)}</{n}>" for n, member in named)
    text = f"{next(serials)} &lt;status&gt;"
    samples = {"boolean": "true", "integer": "0", "long": "0", "timestamp": "2026-01-02T03:04:05Z"}
    return samples.get(shape.type_name, text)


def test_fields_that_it_leaves_out_are_none_that_the_driver_reads():
    shape = boto3.client("ec2").meta.service_model.shape_for("Reservation")
    reservation = f"<item>{with_every_field(shape, itertools.count())}</item>"
    body = xml.reply("DescribeInstances", "reservationSet", [reservation])
    quick, full = (answered("describe_instances", body, quick=each)[0] for each in (True, False))

    def described(reply):
        region = SimpleNamespace(name="us-east-1", by_filter=lambda *_: reply["Reservations"])
        return list(instance.DRIVER.describe(region, ["i-1"]))

    assert quick != full
    assert described(quick) == described(full) != []


def test_reply_that_is_cut_short_is_an_error():
    body = xml.reply("DescribeTags", *REPLIES["describe_tags"])
    with pytest.raises(ResponseParserError):
        answered("describe_tags", body[:-30])


def test_error_stays_an_error():
    with pytest.raises(ClientError, match="AuthFailure"):
        answered("describe_tags", xml.error("AuthFailure", "no"), 401)


@pytest.mark.parametrize(("function", "fast"), [(sweeper, True), (teardown, False), (api, False)])
def test_only_the_sweeper_uses_it_so_it_never_stands_before_a_delete(monkeypatch, function, fast):
    for name, value in World().env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(wiring, "deployed", wiring.deployed.__wrapped__)
    monkeypatch.setattr(function, "handle", lambda services, *_: services)
    services = function.handler.__wrapped__({}, None)
    ec2 = services.clouds.clients("ec2", "us-east-1", None)

    left = answer_with(ec2, xml.reply("DescribeTags", *REPLIES["describe_tags"]))

    assert ec2.describe_tags()["Tags"][0]["ResourceId"] == NODE.id
    assert (b"item" not in left[0]["body"]) is fast
