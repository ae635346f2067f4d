"""The stack's SNS topics."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from leaksweep.cloud.calls import Clients, Json, every
from leaksweep.domain.alerts.filters import Rule, policy_of, rules_of
from leaksweep.domain.record.subscribers import Subscriber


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
        sns, arn = self.clients("sns", self.home, None), self.arns[topic]
        for each in every(sns, "list_subscriptions_by_topic", "Subscriptions", TopicArn=arn):
            yield _subscriber(topic, each)

    def subscribe(self, email: str, rules: Sequence[Rule]) -> bool:
        """Subscribe an address to the alerts topic, and tell whether that is confirmed already."""
        attributes = {"Attributes": {"FilterPolicy": policy_of(rules)}} if rules else {}
        return self._subscribe(email, **attributes).startswith("arn:")

    def invite_again(self, email: str) -> str:
        """Have a pending subscription's email sent again. Only this gives away its ARN."""
        return self._subscribe(email, ReturnSubscriptionArn=True)

    def filter_of(self, arn: str) -> list[Rule] | None:
        """Return a subscription's contacts: empty if it has no filter, None if it has another."""
        sns = self.clients("sns", self.home, None)
        found = sns.get_subscription_attributes(SubscriptionArn=arn)["Attributes"]
        scope = found.get("FilterPolicyScope", "MessageAttributes")
        return rules_of(found.get("FilterPolicy", ""), scope)

    def set_filter(self, arn: str, rules: Sequence[Rule]) -> None:
        self.clients("sns", self.home, None).set_subscription_attributes(
            SubscriptionArn=arn, AttributeName="FilterPolicy", AttributeValue=policy_of(rules)
        )

    def _subscribe(self, email: str, **options: object) -> str:
        reply = self.clients("sns", self.home, None).subscribe(
            TopicArn=self.arns["alerts"], Protocol="email", Endpoint=email, **options
        )
        return str(reply["SubscriptionArn"])


def _subscriber(topic: str, listed: Json) -> Subscriber:
    """SNS gives "PendingConfirmation" or "Deleted" in place of the ARN of one that gets nothing."""
    arn, to = listed["SubscriptionArn"], (listed.get("Protocol", ""), listed.get("Endpoint", ""))
    if arn.startswith("arn:"):
        return Subscriber(topic, *to, "confirmed", arn)
    return Subscriber(topic, *to, "deleted" if arn == "Deleted" else "pending")
