"""What the acknowledged requests about one cluster add up to."""

import math
from dataclasses import dataclass, field


@dataclass
class Promises:
    """A promise is counted from when its request was sent, and only once it is acknowledged.

    It is given back as soon as the request that gives it back is sent, whatever the answer.
    """

    lifetime: str
    lease: float
    lock_until: float
    expires_at: float
    saved_at: float  # When the last request was sent that left the cluster wanted.
    extended_until: float = 0
    relaunch_until: float = 0
    released_at: float = 0
    up: bool = False
    held: bool = False

    known: set = field(default_factory=set)  # Ids that the service accepted, or showed to us.
    known_while_live: set = field(default_factory=set)
    claimed: set = field(default_factory=set)  # Ids that it reported or adopted, and did not make.
    named: set = field(default_factory=set)  # Ids that an event said would be left running.

    @property
    def wanted_until(self):
        if self.held:
            return math.inf
        if self.up:
            lapse = max(self.expires_at, self.relaunch_until)
        else:
            lapse = min(self.expires_at, self.lock_until)
        return max(lapse, self.extended_until, self.released_at)

    def renew(self, sent, stacks_lease):
        """A lease that the stack has raised stays raised."""
        self.lease = max(self.lease, stacks_lease)
        self.lock_until = max(self.lock_until, sent + self.lease)
        if self.lifetime == "heartbeat":
            self.expires_at = max(self.expires_at, sent + self.lease)

    def extension(self, sent, seconds):
        return max(sent, self.expires_at if self.lifetime == "ttl" else 0) + seconds

    def extend(self, until):
        self.extended_until = max(self.extended_until, until)
        if self.lifetime == "ttl":
            self.expires_at = max(self.expires_at, until)

    def release(self, now):
        if self.held:
            self.held, self.released_at = False, now
