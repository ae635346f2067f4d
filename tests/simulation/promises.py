"""What the requests about one cluster add up to.

A promise counts from when its request was first sent, once it is acknowledged. It is given back as
soon as the request that gives it back is sent, whatever the answer.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

# The sources of promises. A lifetime counts only as far as the lock does, which `up` makes endless.
OWN = ("opening", "lease", "lock")  # What a job asked for itself, and so gives back at its exit.
RESCUES = ("hold", "extension", "lifetime")
LIFETIMES = ("opening", "lease", "lifetime")

ROUNDING = 1  # An event's time is cut to the second.
ALWAYS = ((-math.inf, math.inf),)  # The spans of time whose writes a table has, if it lost none.


@dataclass(eq=False, kw_only=True)
class Said:
    """A request, or a change of tags. Whoever reads `via` after `known_at` can tell of it."""

    sent: float
    known_at: float = math.inf
    via: str = ""  # An intent's id for a request, and an instance's for a tag.

    def is_in(self, spans):
        kept = any(start <= self.sent and self.known_at <= end for start, end in spans)
        return kept or self.via.startswith("i-")


@dataclass(eq=False, kw_only=True)
class Promise(Said):
    source: str
    until: float
    notes: tuple = ()  # Of the answer.


@dataclass(eq=False, kw_only=True)
class Cut(Said):
    """It also cuts a promise that was on its way meanwhile, since either may have come first."""

    sources: tuple
    to: float

    def apply(self, promise):
        if promise.source in self.sources and promise.sent <= self.known_at:
            promise.until = min(promise.until, self.to)


class Terms(NamedTuple):
    lifetime: str | None  # None for an instance whose tags enrol nothing.
    on_expiry: str = "terminate"
    keep_stopped: float = math.inf
    idle: float | None = None
    keep_disks: float = 0

    @property
    def may_stop(self):
        return self.on_expiry == "stop" or bool(self.idle)


@dataclass(eq=False, kw_only=True)
class Choice(Said):
    """New terms, which may apply from `sent`, and surely do from `known_at`."""

    change: Callable[[Terms], Terms]


@dataclass
class Ledger:
    """Readers give the `spans` of a table, and `read_at`, which says when they read each thing."""

    first: Terms
    choices: list = field(default_factory=list)
    promises: list = field(default_factory=list)
    cuts: list = field(default_factory=list)
    heirs: list = field(default_factory=list)  # Ledgers of adoptions that are not yet tagged.

    def add(self, promise):
        for cut in self.cuts:
            cut.apply(promise)
        self.promises.append(promise)
        for heir in self.heirs:
            heir.inherit([promise])

    def cut(self, cut):
        self.cuts.append(cut)
        for promise in self.promises:
            cut.apply(promise)

    def inherit(self, promises):
        """Protection follows the machine. It is given back by a request about either intent."""
        for promise in promises:
            if promise.source in ("hold", "extension"):
                self.add(promise)

    def known(self, spans, read_at):
        return [p for p in self.promises if p.known_at <= read_at(p.via) and p.is_in(spans)]

    def terms(self, spans, read_at, at):
        """Return all the terms that the reader could go by."""
        possible = [self.first]
        for choice in self.choices:
            if choice.sent <= at:
                is_sure = choice.known_at <= read_at(choice.via) and choice.is_in(spans)
                changed = [choice.change(terms) for terms in possible]
                possible = list(dict.fromkeys(changed if is_sure else (*changed, *possible)))
        return possible

    def every_terms(self):
        """Return all the terms that it may ever have had."""
        return self.terms(ALWAYS, lambda _: -math.inf, math.inf)


def within(times, spans):
    return [at for at in times if any(start - ROUNDING <= at <= end for start, end in spans)]


def last(promises, *sources):
    return max((each.until for each in promises if each.source in sources), default=0)


def wanted_until(promises):
    lifetime = min(last(promises, *LIFETIMES), last(promises, "lock"))
    return max([lifetime, *(p.until for p in promises if p.source not in (*LIFETIMES, "lock"))])
