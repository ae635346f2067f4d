"""The stack's SNS topics."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from leaksweep.cloud.calls import Clients, Json
from leaksweep.domain.subscribers import Subscriber


@dataclass(frozen=True)
class Topics:
    clients: Clients
    home: str
    arns: Mapping[str, str]  # "alerts", "events" and perhaps "chat"
    alert_email: str = ""  # The address that the template subscribes to the alerts topic.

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

    def subscribers(self, topic: str) -> Iterator[Subscriber]:
        sns, request = self.clients("sns", self.home, None), {"TopicArn": self.arns[topic]}
        while True:
            page = sns.list_subscriptions_by_topic(**request)
            yield from (_subscriber(topic, each) for each in page["Subscriptions"])
            if not page.get("NextToken"):
                return
            request["NextToken"] = page["NextToken"]


def _subscriber(topic: str, listed: Json) -> Subscriber:
    """SNS gives "PendingConfirmation" or "Deleted" in place of the ARN of one that gets nothing."""
    arn, to = listed["SubscriptionArn"], (listed.get("Protocol", ""), listed.get("Endpoint", ""))
    if arn.startswith("arn:"):
        return Subscriber(topic, *to, "confirmed")
    return Subscriber(topic, *to, "deleted" if arn == "Deleted" else "pending")
