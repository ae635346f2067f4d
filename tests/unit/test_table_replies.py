"""DynamoDB's items are taken as they come, which must give what botocore would make of them."""

import json

import boto3
import pytest
from botocore.exceptions import ClientError

from leaksweep.cloud.clients import BotoClients
from tests.support.replies import answer_with

KEY = {"pk": {"S": 'é "quoted"'}, "sk": {"S": "intent"}}
ITEM = KEY | {"v": {"N": "1"}, "odd": {"L": [{"NULL": True}, {"M": {"a": {"SS": ["b"]}}}]}}
PAGE = {"Items": [ITEM], "Count": 1, "LastEvaluatedKey": KEY}
KEYS = {"table": {"Keys": [KEY], "ConsistentRead": True}}
CALLS = {
    "query": ({"TableName": "table"}, PAGE),
    "scan": ({"TableName": "table"}, PAGE),
    "batch_get_item": (
        {"RequestItems": KEYS},
        {"Responses": {"table": [ITEM]}, "UnprocessedKeys": KEYS},
    ),
}


def ours():
    return BotoClients("us-east-1")("dynamodb", "us-east-1", None)


@pytest.mark.parametrize("call", CALLS)
def test_reply_is_what_botocore_gives(call):
    request, reply = CALLS[call]
    quick, plain = ours(), boto3.client("dynamodb")
    left = answer_with(quick, json.dumps(reply))
    answer_with(plain, json.dumps(reply))

    assert getattr(quick, call)(**request) == getattr(plain, call)(**request)
    assert b"intent" not in left[0]["body"]


def test_reply_that_is_cut_short_is_not_an_empty_page():
    client = ours()
    answer_with(client, json.dumps(PAGE)[:-30])

    assert "Items" not in client.query(TableName="table")


def test_error_stays_an_error():
    client = ours()
    answer_with(client, json.dumps({"__type": "AccessDeniedException"}), 400)

    with pytest.raises(ClientError, match="AccessDeniedException"):
        client.query(TableName="table")
