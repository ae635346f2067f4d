"""The fakes refuse each request that botocore would, though they seldom ask it."""

import pytest

from tests.fakes import Misuse
from tests.fakes.validation import validate

GET = {"TableName": "table", "Key": {"pk": {"S": "p"}}}


@pytest.mark.parametrize(
    ("operation", "params"),
    [
        ("get_items", GET),
        ("get_item", {"TableName": "table"}),
        ("get_item", GET | {"Consistent": True}),
        ("get_item", GET | {"ConsistentRead": "yes"}),
        ("get_item", GET | {"TableName": ""}),
        ("get_item", GET | {"AttributesToGet": []}),
        ("get_item", GET | {"AttributesToGet": "pk"}),
        ("get_item", GET | {"Key": {1: {"S": "p"}}}),
        ("get_item", GET | {"Key": {"pk": {"L": [{"M": {"deep": {"N": 1}}}]}}}),
        ("get_item", GET | {"Key": {"pk": {"B": 1}}}),
        ("scan", {"TableName": "table", "Limit": 0}),
        ("scan", {"TableName": "table", "Limit": "1"}),
    ],
)
def test_malformed_request_is_refused(operation, params):
    validate("dynamodb", "get_item", GET | {"AttributesToGet": ("pk",)})
    with pytest.raises(Misuse, match=operation):
        validate("dynamodb", operation, params)
