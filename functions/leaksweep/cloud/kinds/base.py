"""The interface of a resource kind."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from leaksweep.cloud.calls import Json, Region, explain, filters, tags_of
from leaksweep.domain.names import INTENT_TAG, KEEP_TAG
from leaksweep.domain.resources import Resource
from leaksweep.domain.teardown import Removal

_NOT_TERMINATED = ("pending", "running", "shutting-down", "stopping", "stopped")
MANAGED = "is managed by an AWS service"


class Refusal(Exception):
    """A delete that was not made, or that EC2 turned down inside a successful reply."""


class Kind(ABC):
    """Kinds only read and delete. Membership and keep checks are the domain's, for all alike."""

    name: str

    @abstractmethod
    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        """Yield those of `ids` that EC2 shows. Raise if the read is not complete."""

    @abstractmethod
    def delete(self, region: Region, found: Resource) -> None:
        """Ask for one resource to be deleted."""

    def user(self, region: Region, found: Resource) -> str | None:
        """Name something that uses it, for the kinds that AWS would delete regardless."""
        return None

    def remove(
        self, reader: Region, deleter: Region, groups: Sequence[Sequence[Resource]], done: Removal
    ) -> None:
        """Delete each intent's group of resources. One failure never stops the rest (P8)."""
        for found in (found for group in groups for found in group):
            if deleter.expired:
                done.deferred.add(found.id)
                continue
            try:
                # One empty read proves nothing, and AWS would not refuse the delete.
                if user := self.user(reader, found) or self.user(reader, found):
                    raise Refusal(f"it is in use by {user}")
                self.delete(deleter, found)
            except Exception as error:
                done.errors[found.id] = explain(error)
            else:
                done.accepted.add(found.id)


def resource(
    resource_id: str,
    region: Region,
    state: str,
    item: Json,
    born: datetime | None = None,
    untouchable: str = "",
    **facts: Any,
) -> Resource:
    """Build a resource, reading its tags and its managing service as every kind does."""
    tags = tags_of(item.get("Tags") or item.get("TagSet"))
    managed = item.get("Operator", {}).get("Managed")
    managed = managed or item.get("RequesterManaged") or item.get("ServiceManaged")
    return Resource(
        resource_id,
        region.name,
        state,
        tag=tags.get(INTENT_TAG),
        keep=KEEP_TAG in tags,
        born=born.timestamp() if born else None,
        untouchable=MANAGED if managed else untouchable,
        **facts,
    )


def bears_a_tag(item: Json) -> bool:
    """Tell whether it could be any intent's member, and so is worth further calls."""
    return INTENT_TAG in tags_of(item.get("Tags"))


def instance_with(region: Region, name: str, value: str) -> str | None:
    """Return the id of any instance that matches a filter and is not terminated."""
    wanted = filters({name: [value], "instance-state-name": _NOT_TERMINATED})
    found = region.pages(region.ec2.describe_instances, "Reservations", Filters=wanted)
    return next((i["InstanceId"] for each in found for i in each["Instances"]), None)
