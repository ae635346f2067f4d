"""Notices that a people's topic has lost a subscriber. Publishing succeeds all the same.

Only `AlertEmail` is missed for good. Any other loss may have been meant, so it counts for a while.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from leaksweep.domain.basics.codec import Number, Storable
from leaksweep.domain.basics.durations import DAY, MINUTE

MISSED_FOR = 2 * DAY  # As long as SNS keeps a subscription that is not confirmed.
TIME_TO_CONFIRM = 15 * MINUTE


@dataclass(frozen=True)
class Subscriber:
    topic: str
    protocol: str
    endpoint: str
    # SNS shows a subscription that it has suspended as pending.
    state: Literal["confirmed", "pending", "deleted"]
    arn: str = field(default="", compare=False)  # SNS lists it only for a confirmed one.

    @property
    def key(self) -> str:
        digest = hashlib.sha256(f"{self.protocol} {self.endpoint.casefold()}".encode())
        return f"{self.topic}:{digest.hexdigest()[:10]}"


class Audience(Storable, kw_only=True):
    """The subscribers that were seen, by key."""

    confirmed: dict[str, Number | None] = {}  # With when each was missed.
    alert_email: str = ""
    invited_at: Number = 0  # When `AlertEmail` was first seen to have this value.

    def is_in_doubt(self, now: float) -> bool:
        """Tell whether a subscriber is being missed, as far as the last look knew."""
        return any(self.confirmed.values()) or self.awaits_confirmation(now)

    def awaits_confirmation(self, now: float) -> bool:
        never = bool(self.alert_email) and self.alert_email not in self.confirmed
        return never and TIME_TO_CONFIRM <= now - self.invited_at < MISSED_FOR


def of_address(address: str, listed: Sequence[Subscriber]) -> Subscriber:
    """Return its subscription to the alerts. A deleted one may be listed beside a new one."""
    gone = Subscriber("alerts", "email", address, "deleted")
    own = (each for each in listed if each.key == gone.key and each.state != "deleted")
    return min(own, key=lambda each: each.state != "confirmed", default=gone)


def review(
    audience: Audience, listed: Sequence[Subscriber], topics: Sequence[str], email: str, now: float
) -> list[Subscriber]:
    """Record who subscribes, and return who is missed. A topic's last one has no endpoint."""
    wanted = of_address(email, listed) if email else None
    if (key := wanted.key if wanted else "") != audience.alert_email:
        audience.confirmed.pop(audience.alert_email, None)
        audience.alert_email, audience.invited_at = key, now if key else 0
    confirmed = [each for each in listed if each.state == "confirmed"]
    suspended = {each.key: each for each in listed if each.state == "pending"}
    deserted = set(topics) - {each.topic for each in confirmed}
    known, audience.confirmed = audience.confirmed, dict.fromkeys(each.key for each in confirmed)

    missed = [wanted] if wanted and wanted.key not in known else []
    missed = missed if audience.awaits_confirmation(now) else []
    for key in sorted(known.keys() - audience.confirmed.keys()):
        since, topic = known[key] or now, key.partition(":")[0]
        if wanted and key == wanted.key:
            missed.append(wanted)
        elif now - since < MISSED_FOR and (key in suspended or topic in deserted):
            missed.append(suspended.get(key) or Subscriber(topic, "", "", "deleted"))
        else:
            continue
        audience.confirmed[key] = since
    return list(dict.fromkeys(missed))
