"""A member account's credentials last an hour, and a warm Lambda lasts longer."""

from datetime import UTC, datetime, timedelta

import pytest
from botocore.stub import Stubber

from leaksweep.cloud.clients import BotoClients

ROLE = "arn:aws:iam::222222222222:role/leaksweep-main-read"


class Signed(Exception):
    pass


def key_that_signs(client):
    def stop(request, **_):
        raise Signed(request.headers["Authorization"].decode())

    client.meta.events.register("before-send", stop, unique_id="stop")
    with pytest.raises(Signed) as signed:
        client.describe_regions()
    return str(signed.value).split("Credential=")[1].split("/")[0]


def test_cached_client_assumes_the_role_again_before_its_credentials_expire():
    clients = BotoClients("us-east-1")
    sts = Stubber(clients("sts", "us-east-1", None))
    for key, minutes in (("A" * 20, 5), ("B" * 20, 60)):
        credentials = {
            "AccessKeyId": key,
            "SecretAccessKey": "secret",
            "SessionToken": "token",
            "Expiration": datetime.now(UTC) + timedelta(minutes=minutes),
        }
        expected = {"RoleArn": ROLE, "RoleSessionName": "leaksweep"}
        sts.add_response("assume_role", {"Credentials": credentials}, expected)

    with sts:
        keys = [key_that_signs(clients("ec2", "eu-west-1", ROLE)) for _ in range(3)]

    assert keys == ["A" * 20, "B" * 20, "B" * 20]
    assert key_that_signs(clients("ec2", "eu-west-1", None)) == "test"
