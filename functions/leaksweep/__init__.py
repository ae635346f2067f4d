"""Tears down leaked EC2 clusters, and never one that is still wanted."""

from typing import TYPE_CHECKING, Any

from leaksweep.client.errors import (
    AccessDenied,
    InvalidInput,
    LeaksweepError,
    NotFound,
    Refused,
    TeardownFailed,
    Unreachable,
)

if TYPE_CHECKING:
    from leaksweep.client.client import Client
    from leaksweep.client.launch import Launch
    from leaksweep.domain.basics.options import LaunchOptions

__all__ = [
    "AccessDenied",
    "Client",
    "InvalidInput",
    "Launch",
    "LaunchOptions",
    "LeaksweepError",
    "NotFound",
    "Refused",
    "TeardownFailed",
    "Unreachable",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Load the client on first use: the Lambdas import this package too."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from leaksweep.client import client

        return getattr(client, name)
