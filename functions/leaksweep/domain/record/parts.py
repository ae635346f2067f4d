"""The parts of an intent that only some intents have, as they are stored."""

from dataclasses import dataclass, field
from typing import Literal

from leaksweep.domain.basics.codec import Storable

Cause = Literal["expiry", "idle"]


@dataclass(slots=True, kw_only=True)
class Hold(Storable):
    at: float
    until: float | None = None
    reason: str = ""
    reminded_at: float = 0


@dataclass(slots=True, kw_only=True)
class Stop(Storable):
    """The decision to stop a cluster's instances, and how far the worker has come with it."""

    cause: Cause  # "expiry" parks the intent. "idle" starts no clock.
    at: float
    epoch: int  # The controls' epoch. After a pause or a change of mode, people are warned again.
    due_at: float | None = None
    claim: str | None = None
    at_exit: bool = False  # The exit of the job that it lived for decided on it.
    blind: bool = False  # That exit could not see, or record, the whole cluster.
    beside: bool = False  # An exit found no instance, but other compute, which is to be deleted.
    tried: bool = False  # A worker has claimed it, and so may have stopped something.
    failures: int = 0
    last_error: str = ""
    confirmed_at: float | None = None
    kept_until: float = 0  # The termination waits until then, since its notices came late.
    restarted: str = ""  # What was found running after the intent ended. It spares the cluster.


@dataclass(slots=True, kw_only=True)
class IdleWatch(Storable):
    """How long a cluster may be idle, and what its metrics last showed."""

    after: float
    counts_from: float  # When somebody last showed that they want it.
    check_at: float
    checked_at: float | None = None
    idle: bool | None = None
    evidence: str = ""
    unknown_since: float | None = None
    unknown_told: bool = False


@dataclass(slots=True, kw_only=True)
class Enrolment(Storable):
    """The instance that a tag put under this intent. It is only ever stopped."""

    key: str  # The tag that holds its ttl.
    tags: dict[str, str] = field(default_factory=dict)  # Ours, as they were last seen.
    seen_at: float = 0  # When they last changed.


@dataclass(slots=True, kw_only=True)
class Disks(Storable):
    """What the cluster's instances have, for the notices that say what will be erased."""

    local_gb: float | None = None  # Of those that run. None if it could not be read.
    deleted: list[str] = field(default_factory=list)  # The first volumes that go with an instance.
    deleted_count: int = 0
    detached_count: int = 0
