"""Who publishes, how fast, and which alerts go to people next (P7).

SNS suspends an email subscription that gets more than ten messages in a second.
"""

import hashlib
import math
from bisect import bisect_left, insort
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count, groupby

from leaksweep.domain.alerts.render import attributes
from leaksweep.domain.basics.codec import Number, Storable
from leaksweep.domain.basics.durations import MINUTE
from leaksweep.domain.record.alert import Alert

PEOPLE = ("alerts", "chat")
SLOTS = 3
REST = 1.1  # A slot rests for a second after its message, and a little more for clocks that differ.
LONGEST_LIFE = 120  # No function runs for longer, so by then a slot's holder has sent or died.
TURN = 30
COOL_DOWN = MINUTE
BURST = 3  # A group cools down once this many of its alerts were sent in one such span.

_SEVERITIES = {"critical": 0, "warning": 2}
_UNDOES = {"released": "held"}

_Thread = tuple[str, ...]


class Recent(Storable, kw_only=True):
    """How many alerts of one group were sent in the span that ends at `until`."""

    until: Number
    alerts: int = 0


class Pace(Storable, kw_only=True):
    """What one people's topic was sent lately.

    Each message takes a slot from before it is sent until a second after SNS has answered. So the
    limit holds however long a publisher stalls, and one that dies costs only its own slot.
    """

    slots: dict[str, Number] = {}  # Holder -> when the slot is free again.
    groups: dict[str, Recent] = {}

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


class Delivery(Storable, kw_only=True):
    """What all publishers share. One of them has the turn, and sends for all."""

    publisher: str = ""
    turn_until: Number = 0  # If the publisher has not renewed its turn by then, another takes it.
    leaves_at: Number = 0  # When the publisher runs out of time.
    news: bool = False  # Another function has alerts, so the publisher must read the outbox again.
    swept: dict[str, Number] = {}  # Account -> when its sweep ended.
    topics: dict[str, Pace] = {}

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


@dataclass(order=True)
class _Group:
    """What waits for one message, which is as urgent as whatever has to follow it."""

    rank: int
    place: int  # In the order of arrival.
    name: str
    account: str
    warned_at: float = math.inf  # The time of the oldest warning.
    threads: list[_Thread] = field(default_factory=list)

    def is_due(self, pace: Pace, swept: Mapping[str, float], now: float) -> bool:
        urgent = self.rank == _SEVERITIES["critical"]
        urgent |= self.warned_at <= swept.get(self.account, 0)
        return urgent or not pace.is_cooling(self.name, now)


class Backlog:
    """What one people's topic lacks, kept in the order of its messages.

    A thread is the alerts that must keep their order: an incident, its "resolved", its return.
    It waits in the group of its first alert.
    """

    def __init__(self, topic: str) -> None:
        self._topic, self._places = topic, count()
        self._threads: dict[_Thread, list[tuple[str, Alert]]] = {}
        self._groups: dict[str, _Group] = {}
        self._order: list[_Group] = []
        self._refused: set[_Thread] = set()

    def add(self, alerts: Mapping[str, Alert]) -> None:
        # Keys do not say which of two writes in the same instant came first.
        for key in sorted(alerts, key=lambda key: (alerts[key].time, bool(alerts[key].resolves))):
            alert = alerts[key]
            about = alert.resolves or _UNDOES.get(alert.kind, alert.kind)
            thread = (subject_of(alert), alert.owner, alert.contact, about)
            if lacks(alert, self._topic) and thread not in self._refused:
                self._append(thread, key, alert)

    def due(self, shared: Delivery, now: float) -> Iterator[str]:
        """Yield the groups whose message may go now, the most urgent first."""
        pace = shared.pace(self._topic)
        return (each.name for each in self._order if each.is_due(pace, shared.swept, now))

    def message(self, group: str) -> list[str]:
        """Return the keys of the alerts for this group's message."""
        threads = (self._threads[each] for each in self._groups[group].threads)
        return [key for each in threads for key, _ in next(groupby(each, lambda e: e[1].kind))[1]]

    def settle(self, group: str, accepted: bool) -> None:
        """Drop the group's message. If it was refused, so is whatever must follow it."""
        done, sent = self._groups[group], set(self.message(group))
        del self._groups[group], self._order[bisect_left(self._order, done)]
        self._refused.update(() if accepted else done.threads)
        left = (each for thread in done.threads for each in self._threads.pop(thread))
        self.add({key: alert for key, alert in left if key not in sent})

    def _append(self, thread: _Thread, key: str, alert: Alert) -> None:
        waiting = self._threads.setdefault(thread, [])
        waiting.append((key, alert))
        name = group_of(waiting[0][1])
        if group := self._groups.get(name):
            del self._order[bisect_left(self._order, group)]
        else:
            group = _Group(_rank(alert), next(self._places), name, alert.account)
        self._groups[name] = group
        group.threads += [thread] if len(waiting) == 1 else []
        group.rank = min(group.rank, _rank(alert))
        if alert.severity == "warning":
            group.warned_at = min(group.warned_at, alert.time)
        insort(self._order, group)


def _rank(alert: Alert) -> int:
    """A teardown or a stop waits for its warning, so that goes before other warnings."""
    return 1 if alert.kind in ("suspect", "idle") else _SEVERITIES.get(alert.severity, 3)
