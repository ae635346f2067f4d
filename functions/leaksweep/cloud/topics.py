"""The stack's SNS topics."""

from collections.abc import Mapping
from dataclasses import dataclass

from leaksweep.cloud.calls import Clients


@dataclass(frozen=True)
class Topics:
    clients: Clients
    home: str
    arns: Mapping[str, str]  # "alerts", "events" and perhaps "chat"

    def publish(self, topic: str, subject: str, body: str, attributes: Mapping[str, str]) -> None:
        self.clients("sns", self.home, None).publish(
            TopicArn=self.arns[topic],
            Subject=subject,
            Message=body,
            MessageAttributes={
                name: {"DataType": "String", "StringValue": value}
                for name, value in attributes.items()
            },
        )

    def subscriptions(self, topic: str) -> tuple[int, int]:
        """Return how many of a topic's first hundred subscriptions are confirmed, and pending."""
        reply = self.clients("sns", self.home, None).list_subscriptions_by_topic(
            TopicArn=self.arns[topic]
        )
        confirmed = [each["SubscriptionArn"].startswith("arn:") for each in reply["Subscriptions"]]
        return confirmed.count(True), confirmed.count(False)
