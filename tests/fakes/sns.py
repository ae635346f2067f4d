"""SNS: keeps what was published, lists subscriptions, and refuses what AWS refuses."""

import re
from dataclasses import dataclass

from tests.fakes.errors import aws_error

MAX_BYTES = 262_144
PENDING, DELETED = "PendingConfirmation", "Deleted"  # A suspended subscription is pending.
_PAGE = 100
_SUBJECT = re.compile(r"[^\x00-\x1f\x7f-\x9f\u2028\u2029]{1,99}")
_ATTRIBUTE_NAME = re.compile(r"(?!aws\.|amazon\.|\.)[a-z0-9_.-]{1,256}", re.IGNORECASE)
_TYPES = ("String", "String.Array", "Number", "Binary")


@dataclass(frozen=True)
class Published:
    time: float
    topic: str
    subject: str | None
    message: str
    attributes: dict


class Sns:
    def __init__(self, clock, faults):
        self.published = []
        self.subscriptions = {}  # (topic, protocol, endpoint) -> what is listed as its ARN.
        self._clock = clock
        self._faults = faults

    def subscribed(self, topic, endpoint, state=None, protocol="email"):
        """Set a subscription: confirmed, or with the `state` PENDING or DELETED."""
        self.subscriptions[topic, protocol, endpoint] = state or f"{topic}:subscription"

    def list_subscriptions_by_topic(self, TopicArn, NextToken="0"):
        listed = [
            {"SubscriptionArn": arn, "TopicArn": topic, "Protocol": protocol, "Endpoint": endpoint}
            for (topic, protocol, endpoint), arn in self.subscriptions.items()
            if topic == TopicArn
        ]
        end = int(NextToken) + _PAGE
        more = {"NextToken": str(end)} if end < len(listed) else {}
        return {"Subscriptions": listed[int(NextToken) : end], **more}

    def publish(
        self, TopicArn, Message, Subject=None, MessageAttributes=None, MessageStructure=None
    ):
        if Subject is not None and not _SUBJECT.fullmatch(Subject):
            raise aws_error("InvalidParameter", "Invalid parameter: Subject")
        attributes = {name: _value(name, body) for name, body in (MessageAttributes or {}).items()}
        if len(attributes) > 10:
            raise aws_error("InvalidParameter", "more than 10 message attributes")
        texts = [Message, *attributes, *map(str, attributes.values())]
        if not Message or sum(len(text.encode()) for text in texts) > MAX_BYTES:
            raise aws_error("InvalidParameter", "the message is empty or too long")
        if self._faults.strikes(self._faults.failed_publishes):
            raise aws_error("InternalError")
        self.published.append(Published(self._clock.now(), TopicArn, Subject, Message, attributes))
        return {"MessageId": f"published-{len(self.published)}"}


def _value(name, body):
    value = body.get("StringValue") or body.get("BinaryValue")
    if not (value and _ATTRIBUTE_NAME.fullmatch(name) and body["DataType"] in _TYPES):
        raise aws_error("ParameterValueInvalid", f"message attribute {name!r} is empty or invalid")
    return value
