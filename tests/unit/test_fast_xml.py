"""The quick reader of EC2's replies must agree with botocore's own."""

from types import SimpleNamespace

import boto3
import pytest
from botocore.awsrequest import AWSResponse
from botocore.config import Config
from botocore.exceptions import ClientError
from botocore.parsers import ResponseParserError

from leaksweep.cloud import fast_xml
from tests.bench.servers import ec2_xml as xml
from tests.bench.servers.ec2 import Node

NODE = Node("i-0123456789abcdef0", "us-east-1a", {"Name": "a &amp; é", "empty": ""}, 1.8e9)
INSTANCES = [xml.instance(NODE, state) for state in ("running", "terminated")]
REPLIES = {
    "describe_instances": ("reservationSet", xml.reservation(INSTANCES)),
    "describe_instance_status": ("instanceStatusSet", xml.status(NODE, "terminated")),
    "describe_network_interfaces": ("networkInterfaceSet", xml.interface(NODE)),
    "describe_tags": ("tagSet", xml.tag(NODE.id, "instance", "key", "")),
    "describe_volumes": ("volumeSet", xml.volume(NODE)),
}


def answered(call, body, status=200, quick=True):
    """Return the reply, and the body that was left for botocore."""
    ec2, left = boto3.client("ec2", config=Config(retries={"total_max_attempts": 1})), []
    raw = SimpleNamespace(stream=lambda: [body.encode()])
    ec2.meta.events.register("before-send", lambda **_: AWSResponse("", status, {}, raw))
    if quick:
        fast_xml.speed_up(ec2)
    ec2.meta.events.register("before-parse", lambda response_dict, **_: left.append(response_dict))
    reply = getattr(ec2, call)()
    del reply["ResponseMetadata"]
    return reply, left[0]["body"]


@pytest.mark.parametrize("call", REPLIES)
def test_quick_reader_gives_what_botocore_gives(call):
    name, item = REPLIES[call]
    item = item.replace("<item>", "<item><addedLater>1</addedLater>", 1)
    body = xml.reply("Describe", name, [item, item], token="more")
    reply, left = answered(call, body)
    assert reply == answered(call, body, quick=False)[0]
    assert reply["NextToken"] == "more"
    assert b"item" not in left


def test_reply_that_is_cut_short_is_an_error():
    body = xml.reply("DescribeTags", *REPLIES["describe_tags"])
    with pytest.raises(ResponseParserError):
        answered("describe_tags", body[:-30])


def test_error_stays_an_error():
    with pytest.raises(ClientError, match="AuthFailure"):
        answered("describe_tags", xml.error("AuthFailure", "no"), 401)
