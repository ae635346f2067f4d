"""What came of asking AWS to delete a resource. None of these means that it has gone (P5)."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Requested:
    """AWS accepted the call that deletes it."""

    controllers: tuple[str, ...] = ()  # Those that lose a node by it. No driver needs to set this.


@dataclass(frozen=True)
class Working:
    """An earlier step is under way, so the driver must be asked again later."""

    step: str  # For example "its node groups are being deleted".


@dataclass(frozen=True)
class DeleteFailed:
    """The delete failed, or was not made."""

    error: str


@dataclass(frozen=True)
class InUse(DeleteFailed):
    """The delete was not made, because something uses the resource. That is no failure."""


@dataclass(frozen=True)
class Halting:
    """AWS accepted the call that stops it, so that its disks can be kept."""


@dataclass(frozen=True)
class Deferred:
    """The worker had no time, or no API allowance, left to ask the driver."""


Progress = Requested | Working | DeleteFailed  # What a driver can answer.
Outcome = Progress | Halting | Deferred
Outcomes = Mapping[str, Outcome]  # By resource id, for one attempt.


def ids_with(outcomes: Outcomes, wanted: type[Outcome]) -> set[str]:
    return {resource_id for resource_id, each in outcomes.items() if isinstance(each, wanted)}
