"""A cluster or a tagged instance as its owner knows it. Nothing here comes from the records."""

import math
from dataclasses import dataclass, field
from itertools import pairwise

from tests.fakes.ec2 import Region, Resource

INTENT_TAG, TTL_TAG, IDLE_TAG = "leaksweep-intent", "leaksweep-ttl", "leaksweep-idle"
KEEP_TAG = "leaksweep-keep"


@dataclass
class Promise:
    """The machine is wanted until `until`. Whoever reads `via` after `known_at` can tell."""

    source: str
    until: float
    known_at: float
    via: str  # An intent's id for a request, and an instance's for a tag.
    notes: tuple = ()  # Of the answer.


@dataclass
class Terms:
    """What the owner chose. They may apply from `sent`, and surely do from `known_at`."""

    sent: float
    known_at: float
    via: str
    lifetime: str | None  # None for an instance whose tags enrol nothing.
    on_expiry: str = "stop"
    keep_stopped: float = math.inf
    idle: float | None = None


@dataclass(eq=False)
class Machine:
    name: str
    region: Region
    id: str | None = None  # An enrolled instance has none, since its intents come and go.
    instance: Resource | None = None  # Only if it is enrolled.
    terms: list = field(default_factory=list)
    promises: list = field(default_factory=list)
    lengths: list = field(default_factory=list)  # Each ttl or lease that it has been given.
    starts: list = field(default_factory=list)  # (When, the instance), after the first launch.
    reported: set = field(default_factory=set)
    up: bool = False
    maybe_half_adopted: bool = False  # An adoption was refused, perhaps only when it was resent.
    given_up_at: float = math.inf  # When `down` was sent.
    beats_from: Resource | None = None  # The node that its heartbeats come from.

    @property
    def tags(self):
        return {INTENT_TAG: self.id}

    def resources(self):
        self.region.now()
        if self.instance:
            return [] if INTENT_TAG in self.instance.tags else [self.instance]
        return [r for r in self.region.resources.values() if r.tags.get(INTENT_TAG) == self.id]

    def nodes(self):
        return [each for each in self.resources() if each.kind == "instance"]

    def cut(self, to, *sources):
        """Give back whatever these sources promised beyond a time."""
        for promise in self.promises:
            if promise.source in sources:
                promise.until = min(promise.until, to)

    def possible_terms(self, at, read_at):
        """Return the terms that a function could go by, given when it read each thing."""
        return [
            terms
            for terms, later in pairwise([*self.terms, None])
            if terms.sent <= at and (later is None or later.known_at > read_at(later.via))
        ]


def has_owner(node):
    """Tell whether a group or fleet would replace it, were it stopped."""
    return bool(node.parent) and node.parent.kind != "spot-instances-request"


def can_be_stopped(node):
    one_time = node.parent and node.parent.type == "one-time"
    refuses = node.stop_protected or node.ignores_stop
    return not (has_owner(node) or one_time or refuses or KEEP_TAG in node.tags)
