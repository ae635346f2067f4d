"""A resource as AWS describes it, and the states that it can be in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from leaksweep.domain.basics.kinds import Kind, kind_of
from leaksweep.domain.basics.names import INTENT_TAG, KEEP_TAG

# Instances have EC2's own states. Every other kind is mostly in one of the first four here.
ACTIVE, IN_USE, DELETING, DELETED = "active", "in-use", "deleting", "deleted"
SHUTTING_DOWN, TERMINATED = "shutting-down", "terminated"
UNSEEN = "unseen"  # We know the id, and AWS has never described it.
ABSENT = "absent"  # Missing from complete reads for long enough to count as gone.
LISTED = "listed"  # The Tagging API lists it, and no driver can check that it exists.
ENDING, ENDED = "ending", "ended"  # For a kind that is stopped, and not deleted.
STOPPED = "stopped"
PENDING, COMPLETED = "pending", "completed"  # A snapshot's. An instance is pending too, at a start.
EMPTY = "empty"  # A cluster with no node left that is not going, and nothing that launches one.
DELETE_FAILED = "delete-failed"  # AWS gave up part-way.

FINAL = (TERMINATED, DELETED, ENDED)
GOING = (SHUTTING_DOWN, DELETING, ENDING)
GONE = (*FINAL, ABSENT)
DOWN = (*GOING, *GONE)
NO_RETURN = (SHUTTING_DOWN, *FINAL)  # A read that shows it alive after one of these is stale.


def has_compute(kind: Kind, state: str) -> bool:
    """Tell whether it runs, may run, or launches instances."""
    if state == DELETE_FAILED and kind.node_tag:
        return False  # Any nodes that it has left are members of their own.
    return kind.holds_gate and state not in DOWN and state != EMPTY


@dataclass(frozen=True, slots=True)
class Resource:
    """One resource as its driver described it."""

    id: str
    region: str
    state: str
    tags: Mapping[str, str] = field(default_factory=dict)
    born: float | None = None
    started: float | None = None  # An instance's latest start. A restart changes it.
    type: str = ""
    name: str = ""
    parents: tuple[str, ...] = ()  # The groups, fleets and requests that an instance belongs to.
    children: tuple[str, ...] = ()  # The instances of a group, fleet or request.
    takes: tuple[str, ...] = ()  # What EC2 deletes along with an instance.
    outlives: tuple[str, ...] = ()  # Its volumes, interfaces and addresses that EC2 leaves.
    root: str = ""  # The volume that it boots from.
    uses: tuple[str, ...] = ()  # What it needs, such as an instance's security groups.
    reservation: str = ""  # Instances that were launched by one call share this id.
    parts: tuple[str, ...] = ()  # What must go before it, such as a cluster's node groups.
    part_of: str = ""  # For a snapshot, its volume.
    needed_by: tuple[str, ...] | None = ()  # HyperPod clusters that run on it. None: unread.
    respawns: bool = False  # It would replace an instance that was terminated.
    goes_with_instance: bool = False
    untouchable: str | None = None  # Why leaksweep must never delete it.
    protected: bool = False  # Its owner has turned on AWS's protection against deletion.
    busy: str = ""  # What AWS is doing to it, if it refuses a delete meanwhile, or why it failed.
    public: bool = False  # An instance has a public address, which a stop takes away.
    vpc: str = ""
    # Units of each price, such as {"volume:gp3": 100}. None: it has no price that we know.
    units: Mapping[str, float] | None = None
    border_group: str = ""  # Where an address is advertised from: a region or a Local Zone.
    unread: str | None = None  # Why part of it could not be read. It then counts as unknown.

    @property
    def kind(self) -> Kind:
        return kind_of(self.id)

    @property
    def tag(self) -> str | None:
        """The intent that its tag names."""
        return self.tags.get(INTENT_TAG)

    @property
    def running(self) -> bool:
        """Whether it is an instance that bills for its compute."""
        return self.state in ("pending", "running")

    @property
    def keep(self) -> bool:
        return KEEP_TAG in self.tags


class Hardware(NamedTuple):
    vcpus: int
    gpus: int = 0  # NVIDIA's, which are the only ones that the CloudWatch agent reports.
    other_accelerators: bool = False
    local_gb: float = 0  # Instance storage.
