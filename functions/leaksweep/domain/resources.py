"""A resource as AWS describes it, and the states that it can be in."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from leaksweep.domain.kinds import Kind, kind_of
from leaksweep.domain.names import INTENT_TAG, KEEP_TAG

# Instances have EC2's own states. Every other kind is in one of the first four here.
ACTIVE, IN_USE, DELETING, DELETED = "active", "in-use", "deleting", "deleted"
SHUTTING_DOWN, TERMINATED = "shutting-down", "terminated"
UNSEEN = "unseen"  # We know the id, and AWS has never described it.
ABSENT = "absent"  # Missing from complete reads for long enough to count as gone.

FINAL = (TERMINATED, DELETED)
GOING = (SHUTTING_DOWN, DELETING)
GONE = (*FINAL, ABSENT)
DOWN = (*GOING, *GONE)
NO_RETURN = (SHUTTING_DOWN, *FINAL)  # A read that shows it alive after one of these is stale.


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
    outlives: tuple[str, ...] = ()  # An instance's volumes and interfaces that EC2 leaves.
    uses: tuple[str, ...] = ()  # An instance's security groups, template and placement group.
    reservation: str = ""  # Instances that were launched by one call share this id.
    respawns: bool = False  # It would replace an instance that was terminated.
    goes_with_instance: bool = False
    untouchable: str | None = None  # Why leaksweep must never delete it.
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
