"""The parts of an intent, as they are stored. Each docstring names the module that owns it.

All but the terms and the lifetime are absent while they do not apply.
"""

import math
from collections.abc import Iterable
from typing import Literal

from msgspec import field

from leaksweep.domain.basics.codec import Number, Storable
from leaksweep.domain.basics.durations import DAY
from leaksweep.domain.basics.options import OnExpiry
from leaksweep.domain.record.claims import Attempts

# What a suspect intent is heading for: its ending, a stop at expiry, or a stop for idleness.
Fate = Literal["terminate", "stop", "idle"]
StopCause = Literal["expiry", "idle"]


class Terms(Storable, kw_only=True, array_like=True):  # A list keeps heartbeats' writes small.
    """The settings that it was opened under (P9), in seconds: record/terms.py."""

    lease: Number
    grace: Number
    skew: Number
    late_window: Number
    kinds: list[str]
    edition: int  # Of the table of kinds. A kind that was added later is only reported.
    own_lease: bool = False  # Its launcher chose the lease, so the stack's plays no part.


class Lifetime(Storable, kw_only=True):
    """How long it is wanted, and what happens then: lifecycle/lifetimes.py."""

    kind: Literal["heartbeat", "ttl", "forever"]
    expires_at: Number | None = None
    ttl: Number | None = None  # The length that a restart gives a parked intent again.
    extended_until: Number = 0
    on_expiry: OnExpiry = "terminate"
    keep_stopped: Number | None = None  # None keeps it for ever.
    keep_disks: Number = 7 * DAY  # Zero for "off".
    warned: bool = False
    noticed_at: Number = 0  # When its owner was last told of its deadline.
    vouched_at: Number = 0  # When it was last approved, or a request set its deadline.
    requests: list[str] = []  # The last changes, to recognise a replay.

    def __post_init__(self) -> None:
        if (self.kind == "forever") != (self.expires_at is None):
            raise ValueError(f"lifetime {self.kind} does not agree with expires_at")

    def start(self, ttl: float, now: float) -> None:
        """Count this ttl from now. An infinite one is for ever."""
        if ttl == math.inf:
            self.kind, self.expires_at, self.ttl = "forever", None, None
        else:
            self.kind, self.expires_at, self.ttl = "ttl", now + ttl, ttl
        self.warned = False

    def extend_to(self, until: float) -> None:
        self.extended_until = max(self.extended_until, until)


class Lock(Storable, kw_only=True):
    """A launch that is under way, or that died and never gave it back: lifecycle/actions.py."""

    token: str
    by: str
    until: Number
    lapse_announced: bool = False


class Hold(Storable, kw_only=True):
    """Somebody's request to leave the cluster alone: lifecycle/lifetimes.py."""

    by: str
    at: Number
    until: Number | None = None
    reason: str = ""
    reminded_at: Number = 0


class LastWarning(Storable, kw_only=True):
    """The alert that told a suspect intent's owner of what is to come: sweep/warnings.py."""

    key: str  # In the outbox.
    at: Number  # When it was raised, or was last found to be still unsent.
    epoch: int  # The controls' epoch. A pause or a change of mode makes the warning void.
    sent: bool = False  # A sweep has found that it reached people.


class Suspicion(Storable, kw_only=True):
    """A live intent's grace, with its warning and any approval: lifecycle/suspicion.py."""

    since: Number
    fate: Fate
    warning: LastWarning | None = None
    latched: bool = False  # It waits for an operator.
    restored: bool = False  # It waits because it comes from a restored table.
    unheard: bool = False  # It waits because its `up` may have been lost in an outage.
    approved: bool = False


class Stop(Storable, kw_only=True):
    """The decision to stop a cluster's instances, and its progress: lifecycle/parking.py."""

    cause: StopCause  # "expiry" parks the intent. "idle" starts no clock.
    at: Number
    epoch: int  # The controls' epoch. After a pause or a change of mode, people are warned again.
    attempts: Attempts = field(default_factory=Attempts)
    at_exit: bool = False  # The exit of the job that it lived for decided on it.
    blind: bool = False  # That exit could not see, or record, the whole cluster.
    beside: bool = False  # An exit found no instance, but other compute, which is to be deleted.
    tried: bool = False  # A worker has claimed it, and so may have stopped something.
    confirmed_at: Number | None = None
    kept_until: Number = 0  # The termination waits until then, since its notices came late.
    restarted: str = ""  # What was found running after the intent ended. It spares the cluster.


class Undo(Storable, kw_only=True):
    """The snapshots that let a teardown be undone: record/keeping.py and teardown/undo.py."""

    keep_for: Number  # Zero once somebody has let the rest go without any.
    since: Number  # No earlier snapshot counts.
    until: Number | None = None  # When they expire. It never moves back.
    regions: list[str] = []
    count: int = 0  # Of those that were seen to be completed.
    units: dict[str, Number] = {}  # Their gigabytes, by the key of their price.
    waiting: bool = False  # The teardown waits for snapshots.
    gone: int = 0  # How many of their sources have been seen to go.
    attempts: Attempts = field(default_factory=Attempts)  # At deleting them.

    def look_in(self, regions: Iterable[str]) -> None:
        self.regions = sorted({*self.regions, *regions})

    def keep_from(self, now: float) -> None:
        self.keep_until(math.ceil(now + self.keep_for))

    def keep_until(self, until: float) -> None:
        self.until = max(self.until or 0, until)
        if self.attempts.claim is None:
            self.attempts.due_at = self.until


class Ending(Storable, kw_only=True):
    """Who ended the intent, and how far its teardown has come: the package teardown."""

    at: Number
    by: str
    reason: str
    needs_approval: bool = False
    restored: bool = False  # It needs that because it comes from a restored table.
    undo: Undo | None = None
    attempts: Attempts = field(default_factory=Attempts)
    looked: bool = False  # A worker has looked at it since it ended.
    barred: bool = False  # That worker found something, and was not allowed to delete.
    gate_open: bool = False
    name_free: bool = False  # Unlike the gate, this never goes back.
    work_added_at: Number = 0  # When it last gained something to tear down.
    clean_since: Number | None = None
    # When each controller first lost a node to the teardown: see node_managers.py.
    first_kills: dict[str, Number] = {}
    empty_since: Number | None = None  # Since when an escalated controller has had no node.
    closed_at: Number | None = None
    forget_at: Number | None = None
    unverified: bool = False
    survey_error: str = ""
    unread: dict[str, str] = {}  # What could not be read at closing.


class IdleWatch(Storable, kw_only=True):
    """How long a cluster may be idle, and what its metrics last showed: lifecycle/idle_timer.py."""

    after: Number
    counts_from: Number  # When somebody last showed that they want it.
    check_at: Number
    checked_at: Number | None = None
    idle: bool | None = None
    evidence: str = ""
    unknown_since: Number | None = None
    unknown_told: bool = False


class Enrolment(Storable, kw_only=True):
    """The instance that a tag put under it, which is only ever stopped: stops/enrolment.py."""

    key: str  # The tag that holds its ttl.
    tags: dict[str, str] = {}  # Ours, as they were last seen.
    seen_at: Number = 0  # When they last changed.


class Disks(Storable, kw_only=True):
    """What its instances have, for the notices that say what will be erased: sweep/disks.py."""

    local_gb: Number | None = None  # Of those that run. None if it could not be read.
    deleted: list[str] = []  # The first volumes that go with an instance.
    deleted_count: int = 0
    detached_count: int = 0
    unsure: bool = False  # It has a node that cannot be stopped first, or a group or fleet.
