"""What is wrong with a subscription, and the command that restores it."""

import shlex

from leaksweep.domain.basics.text import printable
from leaksweep.domain.record.subscribers import Subscriber

EXAMPLE = "you@example.com"
_CONFIRM = "then follow the link in the email from AWS:"


def problem(missed: Subscriber) -> str:
    if not missed.endpoint:
        return f"the {missed.topic} topic has lost its last subscriber"
    how = "suspended, or not confirmed yet" if missed.state == "pending" else "deleted"
    return f"the subscription of {printable(missed.endpoint)} to the {missed.topic} topic is {how}"


def fix(missed: Subscriber, topic_arn: str) -> tuple[str, str]:
    """Return what to do, and the command for it if there is one."""
    if missed.protocol in ("email", "email-json"):
        return f"Run this, {_CONFIRM}", _subscribe(topic_arn, missed.protocol, missed.endpoint)
    if missed.topic == "chat":
        return f"In Amazon Q Developer, add {topic_arn} to your chat channel's topics.", ""
    return f"Run this with your own address, {_CONFIRM}", _subscribe(topic_arn, "email", EXAMPLE)


def _subscribe(topic_arn: str, protocol: str, address: str) -> str:
    region = topic_arn.split(":")[3]
    # Joined by "=", an address that starts with a hyphen is not read as an option.
    endpoint = f"{'=' if address.startswith('-') else ' '}{shlex.quote(address)}"
    return (
        f"aws sns subscribe --region {region} --topic-arn {topic_arn} "
        f"--protocol {protocol} --notification-endpoint{endpoint}"
    )
