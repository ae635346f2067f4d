"""docs/openapi.json is current and valid, and describes what the handlers really answer."""

import json

import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate
from werkzeug.test import Client

from docs import openapi
from leaksweep.local.gateway import Gateway
from tests.fakes.world import World

SIGNED = {
    "Authorization": "AWS4-HMAC-SHA256 Credential=alice/20260101/us-east-1/lambda/aws4_request, "
    "SignedHeaders=host, Signature=0"
}
OPEN = {"name": "train", "token": "first"}
SPEC = json.loads(openapi.OUTPUT.read_text())


def test_file_is_current():
    assert openapi.describe() == SPEC, "run .venv/bin/python docs/openapi.py"


def test_file_is_valid_openapi():
    validate(SPEC)


@pytest.mark.parametrize(
    ("path", "body", "headers", "status"),
    [
        ("/v1/intents", OPEN, SIGNED, "200"),
        ("/v1/intents/{intent_id}/fail", {"token": "first"}, SIGNED, "200"),
        ("/v1/operator/intents/{intent_id}/refresh", {}, SIGNED, "200"),
        ("/v1/intents", OPEN | {"tll": "1h"}, SIGNED, "400"),
        ("/v1/intents", OPEN, {}, "403"),
        ("/v1/intents", OPEN | {"token": "second"}, SIGNED, "409"),
        ("/v1/intents", OPEN | {"contact": "x" * 300_000}, SIGNED, "413"),
    ],
)
def test_answers_are_as_described(path, body, headers, status):
    http = Client(Gateway(World().services))
    opened = http.post("/v1/intents", json=OPEN, headers=SIGNED).json
    answer = http.post(path.format(intent_id=opened["id"]), json=body, headers=headers)
    assert str(answer.status_code) == status

    described = SPEC["paths"][path]["post"]["responses"][status]
    if "$ref" in described:
        described = SPEC["components"]["responses"][described["$ref"].rpartition("/")[2]]
    schema = described["content"]["application/json"]["schema"]
    Draft202012Validator(schema | {"components": SPEC["components"]}).validate(answer.json)
