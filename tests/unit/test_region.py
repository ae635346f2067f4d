"""Paging, for operations with and without botocore's rules, and up to a deadline."""

from types import SimpleNamespace

import pytest
from botocore import xform_name

from leaksweep.cloud.calls import OutOfTime, Read
from leaksweep.cloud.region import Region
from tests.fakes import Clock


def items(operation, asked_with, answered_with, seconds=60):
    """Read three pages, of which the second is empty. Each takes ten seconds."""
    clock = Clock()

    def call(**params):
        clock.advance(10)
        page = int(params.get(asked_with, 0))
        return {"Items": [page] * (page != 1), answered_with: str(page + 1) if page < 2 else None}

    client = SimpleNamespace(**{xform_name(operation.name): call})
    region = Region("us-east-1", lambda *_: client, None, clock, clock.now() + seconds)
    return list(region.items(operation, "Items"))


@pytest.mark.parametrize(
    ("operation", "asked_with", "answered_with"),
    [
        (Read("ec2", "DescribeTags"), "NextToken", "NextToken"),
        (Read("ec2", "DescribeFleetInstances"), "NextToken", "NextToken"),
        (Read("elbv2", "DescribeLoadBalancers"), "Marker", "NextMarker"),
    ],
)
def test_every_page_is_read_whatever_the_service_calls_its_token(
    operation, asked_with, answered_with
):
    assert items(operation, asked_with, answered_with) == [0, 2]


def test_operation_whose_paging_is_unknown_is_an_error_and_not_a_first_page():
    with pytest.raises(ValueError, match="cannot page elasticloadbalancing:DescribeTags"):
        items(Read("elbv2", "DescribeTags", "elasticloadbalancing"), "Marker", "NextMarker")


def test_no_page_is_asked_for_after_the_deadline_but_a_late_last_page_counts():
    tags = (Read("ec2", "DescribeTags"), "NextToken", "NextToken")
    assert items(*tags, seconds=25) == [0, 2]
    with pytest.raises(OutOfTime):
        items(*tags, seconds=15)
