"""Who publishes, how fast, and which alerts go to people next (P7).

SNS suspends an email subscription that gets more than ten messages in a second.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby

from leaksweep.domain.alerts import Alert
from leaksweep.domain.codec import Storable
from leaksweep.domain.durations import MINUTE
from leaksweep.domain.messages import attributes

PEOPLE = ("alerts", "chat")
SLOTS = 3
REST = 1.1  # A slot rests for a second after its message, and a little more for clocks that differ.
LONGEST_LIFE = 120  # No function runs for longer, so by then a slot's holder has sent or died.
TURN = 30
COOL_DOWN = MINUTE
BURST = 3  # A group cools down once this many of its alerts were sent in one such span.

_SEVERITIES = {"critical": 0, "warning": 2}
_UNDOES = {"released": "held"}


@dataclass(slots=True, kw_only=True)
class Recent(Storable):
    """How many alerts of one group were sent in the span that ends at `until`."""

    until: float
    alerts: int = 0


@dataclass(slots=True, kw_only=True)
class Pace(Storable):
    """What one people's topic was sent lately.

    Each message takes a slot from before it is sent until a second after SNS has answered. So the
    limit holds however long a publisher stalls, and one that dies costs only its own slot.
    """

    slots: dict[str, float] = field(default_factory=dict)  # Holder -> when the slot is free again.
    groups: dict[str, Recent] = field(default_factory=dict)

    def free_at(self, now: float) -> float:
        taken = sorted(self.slots.values())
        return max(now, taken[-SLOTS]) if len(taken) >= SLOTS else now

    def take(self, holder: str, now: float) -> None:
        """Take the next slot. The holder must not send before what `free_at` said."""
        start = self.free_at(now)
        self.slots = {each: until for each, until in self.slots.items() if until > now}
        self.slots[holder] = start + LONGEST_LIFE

    def give_back(self, holder: str, answered_at: float) -> None:
        self.slots[holder] = answered_at + REST

    def count(self, group: str, alerts: int, now: float) -> None:
        self.groups = {each: recent for each, recent in self.groups.items() if recent.until > now}
        self.groups.setdefault(group, Recent(until=now + COOL_DOWN)).alerts += alerts

    def is_cooling(self, group: str, now: float) -> bool:
        recent = self.groups.get(group)
        return recent is not None and now < recent.until and recent.alerts >= BURST


@dataclass(slots=True, kw_only=True)
class Delivery(Storable):
    """What all publishers share. One of them has the turn, and sends for all."""

    publisher: str = ""
    turn_until: float = 0  # If the publisher has not renewed its turn by then, another takes it.
    leaves_at: float = 0  # When the publisher runs out of time.
    news: bool = False  # Another function has alerts, so the publisher must read the outbox again.
    swept: dict[str, float] = field(default_factory=dict)  # Account -> when its sweep ended.
    topics: dict[str, Pace] = field(default_factory=dict)

    def pace(self, topic: str) -> Pace:
        return self.topics.setdefault(topic, Pace())

    def ask_for_turn(self, publisher: str, now: float, deadline: float) -> None:
        if self.publisher == publisher or now >= self.turn_until:
            self.publisher, self.turn_until, self.leaves_at = publisher, now + TURN, deadline
            self.news = False
        else:
            self.news = True

    def end_turn(self, publisher: str) -> None:
        if self.publisher == publisher:
            self.publisher, self.turn_until, self.leaves_at = "", 0, 0

    def note_swept(self, accounts: Collection[str], now: float) -> None:
        """Let these accounts' warnings go now, even if their groups are cooling down."""
        recent = {account: at for account, at in self.swept.items() if at > now - COOL_DOWN}
        self.swept = recent | dict.fromkeys(accounts, now)


def lacks(alert: Alert, topic: str) -> bool:
    return topic not in alert.sent_to and not (alert.routine and topic in PEOPLE)


def subject_of(alert: Alert) -> str:
    return alert.intent or alert.account


def group_of(alert: Alert) -> str:
    """Alerts with the same attributes share a message, so no filter policy tells them apart."""
    return _digest(*attributes(alert).items())


@lru_cache(1024)
def _digest(*pairs: tuple[str, str]) -> str:
    return hashlib.sha256(repr(pairs).encode()).hexdigest()[:16]


def next_message(
    unsent: Mapping[str, Alert], topic: str, shared: Delivery, refused: Collection[str], now: float
) -> list[str]:
    """Return the keys of the alerts for a people's topic's next message, if any is due.

    `unsent` has the oldest first. The `refused` keys wait, and so does what must follow them.
    """
    groups: dict[str, list[str]] = defaultdict(list)
    waiting: dict[str, list[Alert]] = defaultdict(list)
    for thread in _threads(unsent, topic):
        if thread[0] not in refused:
            group = group_of(unsent[thread[0]])
            _, leading = next(groupby(thread, lambda key: unsent[key].kind))
            groups[group] += leading
            # A message is as urgent as whatever has to wait for it.
            waiting[group] += (unsent[key] for key in thread)
    due = [
        group
        for group, alerts in waiting.items()
        if not shared.pace(topic).is_cooling(group, now)
        or any(_cannot_wait(alert, shared) for alert in alerts)
    ]
    return groups[min(due, key=lambda group: min(map(_rank, waiting[group])))] if due else []


def _threads(unsent: Mapping[str, Alert], topic: str) -> list[list[str]]:
    """Collect the alerts that must keep their order: an incident, its "resolved", its return."""
    threads = defaultdict(list)
    for key, alert in unsent.items():
        if lacks(alert, topic):
            about = alert.resolves or _UNDOES.get(alert.kind, alert.kind)
            threads[subject_of(alert), alert.owner, alert.contact, about].append(key)
    # Keys do not say which of two writes in the same instant came first.
    return [
        sorted(keys, key=lambda key: (unsent[key].time, bool(unsent[key].resolves)))
        for keys in threads.values()
    ]


def _cannot_wait(alert: Alert, shared: Delivery) -> bool:
    swept = alert.time <= shared.swept.get(alert.account, 0)
    return alert.severity == "critical" or (alert.severity == "warning" and swept)


def _rank(alert: Alert) -> int:
    """A teardown or a stop waits for its warning, so that goes before other warnings."""
    return 1 if alert.kind in ("suspect", "idle") else _SEVERITIES.get(alert.severity, 3)
