"""What a kind's driver must do, and helpers for reading AWS's descriptions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from botocore.exceptions import ClientError

from leaksweep.cloud.calls import (
    CallFailed,
    Delete,
    Json,
    Read,
    code_of,
    explain,
    tags_of,
)
from leaksweep.cloud.region import Region
from leaksweep.domain.basics.names import INTENT_TAG
from leaksweep.domain.basics.text import printable
from leaksweep.domain.observe.outcomes import DeleteFailed, Progress, Requested, Working
from leaksweep.domain.observe.resources import Resource
from leaksweep.domain.safety import Permit

MANAGED = "is managed by an AWS service"


class Describer(ABC):
    """The driver of a kind that is only reported needs no more than this."""

    reads: tuple[Read, ...]  # `make policies` writes the templates' IAM actions from these.

    @abstractmethod
    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        """Yield those of `ids` that AWS shows. Raise if the read is not complete."""

    def describe_whole(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        """Do as `describe` does, which may leave out the children of what has no intent's tag."""
        return self.describe(region, ids)


class Driver(Describer):
    """A driver describes and deletes one kind. It decides nothing: `domain/safety.py` does."""

    deletes: tuple[Delete, ...]

    @abstractmethod
    def advance(self, region: Region, permit: Permit) -> Progress:
        """Take the next step in deleting one resource, and return without waiting for it.

        It is called on each attempt until the resource is described as going or gone. An error
        that it raises counts as a refusal.
        """

    def user(self, region: Region, found: Resource) -> str | None:
        """Name something that uses the resource. Only a kind with `check_users` is asked."""
        raise NotImplementedError(f"the driver of {found.kind.name} cannot look for users")


class OneCallDriver(Driver):
    """The driver of a kind that goes with one call, the first of `deletes`, given only its id."""

    id_parameter: str
    by_name = False  # The call takes its name in place of its id.

    def advance(self, region: Region, permit: Permit) -> Progress:
        named = permit.resource.name if self.by_name else permit.resource.id
        region.delete(self.deletes[0], permit, **{self.id_parameter: named})
        return Requested()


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


def delete_or_wait(region: Region, operation: Delete, permit: Permit, /, **params: Any) -> Progress:
    """Send the delete, unless AWS is busy with the resource or says that it is."""
    if permit.resource.busy:
        return Working(permit.resource.busy)
    try:
        region.delete(operation, permit, **params)
    except ClientError as error:
        if code_of(error) == "ResourceInUseException" or "in-progress" in explain(error):
            return Working(explain(error))
        raise
    return Requested()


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


def bears_a_tag(item: Json) -> bool:
    """Tell whether it could be any intent's member, and so is worth further calls."""
    return INTENT_TAG in tags_of(item.get("Tags"))


def refusal_in(reply: Json, key: str) -> Progress:
    """Read the first failure that EC2 listed under `key` in a successful reply, if there is one."""
    if not (failures := reply.get(key)):
        return Requested()
    error = failures[0]["Error"]
    return DeleteFailed(printable(f"{error.get('Code')}: {error.get('Message')}", 300))
