"""Only the operator API can subscribe, only an email address, and only to the alerts."""

import pytest

from tests.iam.simulator import Request, role
from tests.iam.templates import Stack

HUB = Stack(Mode="enforce", Chat="true")
BY_EMAIL = (("sns:Protocol", "email"),)


@pytest.mark.parametrize("action", ["sns:Subscribe", "sns:SetSubscriptionAttributes"])
def test_only_the_operator_api_changes_subscriptions_and_only_of_the_alerts(allows, action):
    allowed = [
        (name, topic)
        for name in HUB.of_type("AWS::IAM::Role")
        for topic in HUB.of_type("AWS::SNS::Topic")
        if allows(role(HUB, name), Request(action, HUB.arn(topic), BY_EMAIL))
    ]
    assert allowed == [("OperatorRole", "AlertsTopic")]


@pytest.mark.parametrize("protocol", ["https", "sqs", "lambda", "sms", "email-json"])
def test_nothing_but_an_email_address_can_be_subscribed(allows, protocol):
    request = Request("sns:Subscribe", HUB.arn("AlertsTopic"), (("sns:Protocol", protocol),))
    assert not allows(role(HUB, "OperatorRole"), request)
