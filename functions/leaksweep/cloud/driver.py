"""What a kind's driver must do, and helpers for reading EC2's descriptions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from botocore.exceptions import ClientError

from leaksweep.cloud.calls import CallFailed, Delete, Json, Read, explain, tags_of
from leaksweep.cloud.region import Region
from leaksweep.domain.names import INTENT_TAG
from leaksweep.domain.outcomes import Progress, Refused
from leaksweep.domain.resources import DELETED, DELETING, Resource
from leaksweep.domain.safety import Permit
from leaksweep.domain.text import printable

MANAGED = "is managed by an AWS service"


class Driver(ABC):
    """A driver describes and deletes one kind. It decides nothing: `domain/safety.py` does."""

    # The calls that it makes. `make policies` writes the templates' IAM actions from these.
    reads: tuple[Read, ...]
    deletes: tuple[Delete, ...]

    @abstractmethod
    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        """Yield those of `ids` that AWS shows. Raise if the read is not complete."""

    @abstractmethod
    def advance(self, region: Region, permit: Permit) -> Progress:
        """Take the next step in deleting one resource, and return without waiting for it.

        It is called on each attempt until the resource is described as going or gone. An error
        that it raises counts as a refusal.
        """

    def user(self, region: Region, found: Resource) -> str | None:
        """Name something that uses the resource. Only a kind with `check_users` is asked."""
        raise NotImplementedError(f"the driver of {found.kind.name} cannot look for users")


class BatchDriver(Driver):
    """The driver of a kind that is deleted many at a time. One bad id may fail a whole batch."""

    batch_size: int
    allowance: int  # How many AWS accepts in a burst. The rest wait for a later attempt.

    @abstractmethod
    def advance_batch(self, region: Region, permits: Sequence[Permit]) -> Progress:
        """Do as `advance` does, for all of these in one call."""

    def advance(self, region: Region, permit: Permit) -> Progress:
        return self.advance_batch(region, [permit])


class TiedDriver(Driver):
    """The driver of a kind whose resources name each other. Its row must have `check_users`."""

    @abstractmethod
    def named_by(self, region: Region, found: Resource) -> set[str]:
        """Return the others of its kind that name it. AWS refuses its delete while any does."""

    @abstractmethod
    def untie(self, reader: Region, deleter: Region, permit: Permit, *named: Permit) -> None:
        """Make the first resource stop naming the others, and change nothing else."""


def resource(
    resource_id: str,
    region: Region,
    state: str,
    item: Json,
    born: datetime | None = None,
    untouchable: str | None = None,
    **facts: Any,
) -> Resource:
    """Build a resource from one of EC2's items, reading its tags and its managing service."""
    return Resource(
        resource_id,
        region.name,
        state,
        tags=tags_of(item.get("Tags") or item.get("TagSet")),
        born=born.timestamp() if born else None,
        untouchable=managed(item) or untouchable,
        **facts,
    )


def managed(item: Json) -> str | None:
    """Say so, if an AWS service manages it. A group's `Operator` has only a `Principal`."""
    operator = item.get("Operator", {})
    principal = operator.get("Principal")
    if operator.get("Managed", principal):
        return f"{MANAGED} ({printable(principal, 60)})" if principal else MANAGED
    return MANAGED if item.get("RequesterManaged") or item.get("ServiceManaged") else None


def with_children(parent: Resource, read: Callable[[], Iterable[str]]) -> Resource:
    """Add a parent's instances. If AWS refuses the read, only this parent is unknown (P8)."""
    try:
        return replace(parent, children=tuple(dict.fromkeys(read())))
    except (ClientError, CallFailed) as error:
        return replace(parent, unread=explain(error))


def over_once_empty(fleet: Resource) -> Resource:
    """A deleted fleet launches nothing, so it is over once it has no instance left to end."""
    return (
        replace(fleet, state=DELETED) if fleet.state == DELETING and not fleet.children else fleet
    )


def bears_a_tag(item: Json) -> bool:
    """Tell whether it could be any intent's member, and so is worth further calls."""
    return INTENT_TAG in tags_of(item.get("Tags"))


def refusal(failure: Json) -> Refused:
    """Read a failure that EC2 reported inside a successful reply."""
    error = failure["Error"]
    return Refused(printable(f"{error.get('Code')}: {error.get('Message')}", 300))
