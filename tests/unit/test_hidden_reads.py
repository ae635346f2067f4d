"""`IncludeManagedResources`, which shows what an account hides."""

import botocore.session
import pytest
from botocore.exceptions import ParamValidationError

from infra import policies
from leaksweep.cloud.kinds import instance
from leaksweep.cloud.region import CAN_HIDE, Region
from tests.fakes import Clock

PARAMETER = "IncludeManagedResources"


@pytest.fixture
def client():
    session = botocore.session.get_session()
    return session.create_client(
        "ec2",
        "us-east-1",
        endpoint_url="http://127.0.0.1:9",
        aws_access_key_id="x",
        aws_secret_access_key="x",
    )


def parameters(client, operation):
    return client.meta.service_model.operation_model(operation.name).input_shape.members


def region_of(client):
    clock = Clock()
    return Region("us-east-1", lambda *_: client, None, clock, clock.now() + 60)


def test_every_read_that_can_hide_something_asks_for_it(client):
    reads = [each for each in policies.reads() if each.service == "ec2"]
    assert {each for each in reads if PARAMETER in parameters(client, each)} == CAN_HIDE


def test_invalid_parameter_is_an_error(client):
    with pytest.raises(ParamValidationError, match="Nonsense"):
        region_of(client).read(instance.DESCRIBE, Nonsense=1)
