"""What `attach` or the run decides about one call: whose it is, and how much of it to tag."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from .operations import Creation
from .tags import Params


class Intent(Protocol):
    id: str
    name: str
    account: str
    regions: list[str]

    def record(self, instances: Iterable[str]) -> None:
        """Report the ids of instances that were launched."""

    def warn(self, message: str) -> None:
        """Tell the user. This never fails."""


@dataclass(frozen=True)
class Call:
    """A call that creates something, as the program made it."""

    client: Any
    operation: str
    creation: Creation
    params: Params
    region: str
    account: str = ""  # Empty unless a launch template has shown it.


class Tokens(Protocol):
    def lend(self, call: Call, model: Any, params: Params) -> Callable[[], None]:
        """Put a client token in `params`. Return a function that keeps it for a repeat."""

    def remember(self, call: Call, types: list[str]) -> None:
        """Note what a failed call was to tag, since a token fits only the very same request."""

    def recall(self, call: Call) -> list[str] | None:
        """Return what was noted for a call with the same arguments."""


@dataclass(frozen=True)
class Claim:
    intent: Intent
    groups: Collection[str]  # The groups of kinds to tag. Anything else is named in a warning.
    why_not: str  # The reason that such a warning gives.
    tokens: Tokens | None = None
    chosen: bool = False  # The program chose the intent for this very client or call.
    by_hand: bool = False  # The program tagged the call itself, so its tags are only corrected.
    unasked: Callable[[list[str]], None] | None = None  # Is told what got a tag unbidden.


def everything(intent: Intent, groups: Collection[str]) -> Claim:
    return Claim(intent, groups, f"only these kinds are tagged: {', '.join(groups)}")


def of_daemon(intent: Intent) -> Claim:
    """A daemon may serve other people, whose clusters must not get this intent's tag."""
    return Claim(
        intent, (), "a daemon created it, or another process that the job does not wait for"
    )
