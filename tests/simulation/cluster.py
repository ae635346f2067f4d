"""One intent as its callers know it: what they asked, what was acknowledged, what they made."""

import math
from dataclasses import dataclass, field

from tests.fakes.ec2 import Region


@dataclass(eq=False)
class Cluster:
    """Nothing here comes from the service's records.

    A promise is counted from when its request was sent, and only once it is acknowledged. It is
    given back as soon as the request that gives it back is sent, whatever the answer.
    """

    id: str
    name: str
    region: Region
    token: str
    lifetime: str
    delete: tuple
    lock_until: float
    expires_at: float

    extended_until: float = 0
    relaunch_until: float = 0
    released_at: float = 0
    up: bool = False
    held: bool = False
    given_up: bool = False  # `down`, or a first launch's `fail`, was sent.

    # What may have landed without an answer, and so may keep the cluster alive.
    maybe_up: bool = False
    maybe_held: bool = False
    ended: bool = False  # A reply said so.
    maybe_abandoned: bool = False

    made: list = field(default_factory=list)  # What must go when the intent does.
    misreported: bool = False  # Its launcher may report an instance that does not bear its tag.
    known: set = field(default_factory=set)  # Ids that the service accepted, or showed to us.
    known_while_live: set = field(default_factory=set)

    @property
    def tags(self):
        return {"leaksweep-intent": self.id}

    @property
    def wanted_until(self):
        if self.given_up:
            return -math.inf
        if self.held:
            return math.inf
        if self.up:
            lapse = max(self.expires_at, self.relaunch_until)
        else:
            lapse = min(self.expires_at, self.lock_until)
        return max(lapse, self.extended_until, self.released_at)

    @property
    def may_live_on(self):
        forever = self.lifetime == "forever" and self.maybe_up
        return not self.ended and (forever or self.maybe_held)

    def resources(self):
        """Return what it made, with every instance that those have launched since."""
        return [*self.made, *(child for parent in self.made for child in parent.children)]

    def running(self, ids):
        self.region.now()
        return [r for r in self.resources() if r.id in ids and r.alive]
