"""One intent as its callers know it: what they asked, what was acknowledged, what they made."""

import math
from copy import deepcopy
from dataclasses import dataclass, field

from tests.fakes.ec2 import Region
from tests.simulation.promises import Promises


@dataclass(eq=False)
class Cluster:
    """Nothing here comes from the service's records."""

    id: str
    name: str
    region: Region
    token: str
    delete: tuple
    asked_at: float
    terms: list  # The settings that were in force while it was being opened. One of them applies.
    told: Promises  # All that its callers were told.
    own_lease: bool = False

    given_up: bool = False  # `down`, or a first launch's `fail`, was sent.
    ended: bool = False  # A reply said so.

    # What may have landed without an answer, and so may keep the cluster alive.
    maybe_up: bool = False
    maybe_held: bool = False
    ever_held: bool = False
    maybe_abandoned: bool = False

    rewound: bool = False  # The stack has been switched to another table since it was opened.
    lost: bool = False  # The table in use has no record of it.
    heard_at: float = 0  # Until when a request may have renewed, extended, released or approved it.

    made: list = field(default_factory=list)  # What goes when the intent does.
    may_stay: set = field(default_factory=set)  # Those of them that something else may spare.
    must_stay: set = field(default_factory=set)  # What looks like a part of it, and is never to go.
    groups: dict = field(default_factory=dict)  # The word that `kinds` must have for each extra.
    to_report: list = field(default_factory=list)  # What bears its tag, stays, and must be named.
    outsiders: set = field(default_factory=set)  # Bystanders that depend on one of its extras.
    long_gone: set = field(default_factory=set)  # Ids that only the Tagging API has.
    misreported: bool = False  # It may have an instance that does not bear its tag.

    def __post_init__(self):
        self.at_opening = deepcopy(self.told)
        self.surviving = deepcopy(self.told)  # Those promises that no restore has lost.

    @property
    def promises(self):
        return self.told, self.surviving

    @property
    def tags(self):
        return {"leaksweep-intent": self.id}

    @property
    def grace(self):
        return min(settings.grace for settings in self.terms)

    @property
    def wanted_until(self):
        return -math.inf if self.given_up else self.told.wanted_until

    @property
    def surely_live_until(self):
        if self.lost or self.rewound:
            return -math.inf
        return self.wanted_until

    @property
    def may_live_on(self):
        forever = self.told.lifetime == "forever" and self.maybe_up
        if self.rewound:  # The restore may have lost a release, or the ending.
            return forever or self.ever_held
        return not self.ended and (forever or self.maybe_held)

    def resources(self):
        """Return what it made, with every instance that those have launched since."""
        children = (child for parent in self.made for child in parent.children)
        return [r for r in (*self.made, *children) if r not in self.must_stay]

    def left(self):
        """Return what is still there, and must go once the intent has ended."""
        self.region.now()
        doomed = (r for r in self.resources() if self.may_stay.isdisjoint((r, r.parent)))
        return [resource for resource in doomed if resource.alive]

    def running(self, ids):
        return [resource for resource in self.left() if resource.id in ids]

    def share(self, instance):
        """Another intent may claim this instance, which would spare its parent too."""
        self.may_stay.add(instance.parent or instance)
        if (whole := _whole_of(instance)).kind == "eks-cluster":
            self.may_stay.update(each for each in self.made if _whole_of(each) is whole)


def is_untraceable(resource):
    """Only a record leads to an untagged instance whose parent has gone, and a restore loses it."""
    parent = resource.parent
    return bool(parent and not parent.alive and "leaksweep-intent" not in resource.tags)


def _whole_of(resource):
    return _whole_of(resource.parent) if resource.parent else resource
