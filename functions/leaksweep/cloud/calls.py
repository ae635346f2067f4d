"""The parts of a call to AWS: its operation, its filters and its errors."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from botocore.exceptions import ClientError

from leaksweep.domain.basics.text import printable
from leaksweep.domain.sweep.denied_regions import SCP

T = TypeVar("T")
Json = dict[str, Any]
# (service, region, role ARN or None for our own credentials) -> boto3 client
Clients = Callable[[str, str, str | None], Any]

FILTER_VALUES = 190  # EC2 allows 200 a call, over all filters.


@dataclass(frozen=True)
class Operation:
    """An AWS operation, by botocore's names for it, such as "ec2" and "DescribeTags"."""

    service: str
    name: str
    iam_prefix: str | None = None  # Give it where IAM has another name for the service.

    @property
    def action(self) -> str:
        return f"{self.iam_prefix or self.service}:{self.name}"


class Read(Operation):
    """An operation that changes nothing. Every function of the stack may call it."""


class Delete(Operation):
    """An operation that deletes or stops. Only the worker may call it, and only with a permit."""


class Stop(Delete):
    """An operation that stops instances, and the only one that a permit to stop allows."""


class Save(Operation):
    """An operation that takes snapshots. Only the worker may call it, and only with a permit."""


class OutOfTime(Exception):
    def __init__(self) -> None:
        super().__init__("it did not answer in full in the time available")


class CallFailed(Exception):
    """An error that names the IAM action of its call."""


@contextmanager
def naming(operation: Operation) -> Iterator[None]:
    """Name the action in an error. A member account's role may be too old to allow it."""
    try:
        yield
    except ClientError as error:
        raise CallFailed(f"{operation.action} failed: {explain(error)}") from error


def filters(values: dict[str, Sequence[str]]) -> list[Json]:
    """Build filters that match their values exactly."""
    if not all(values.values()):
        raise ValueError("a filter with no values may match everything")
    return [{"Name": name, "Values": [_literal(v) for v in each]} for name, each in values.items()]


def _literal(value: str) -> str:
    return value.replace("\\", "\\\\").replace("*", "\\*").replace("?", "\\?")


def every(client: Any, operation: str, key: str, /, **params: Any) -> Iterator[Any]:
    """Yield what each page has under `key`. A driver uses `Region.items`, which has a deadline."""
    for page in client.get_paginator(operation).paginate(**params):
        yield from page[key]


def chunks(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def tags_of(pairs: Iterable[Json] | None) -> dict[str, str]:
    """ECS spells the fields of a tag in lower case."""
    return {p.get("Key") or p["key"]: p.get("Value") or p.get("value", "") for p in pairs or ()}


def last_part(arn: str) -> str:
    """Return the name or id that ends an ARN."""
    return arn.rpartition(":")[2].rpartition("/")[2]


def code_of(error: Exception) -> str:
    return (
        str(error.response.get("Error", {}).get("Code")) if isinstance(error, ClientError) else ""
    )


def is_missing(error: Exception) -> bool:
    return code_of(error).endswith(("NotFound", "NotFoundException", "NotFoundFault", ".Unknown"))


def is_denial(error: Exception) -> bool:
    return code_of(error).startswith(("AccessDenied", "Unauthorized", "AuthorizationError"))


def unless_missing(call: Callable[..., T], /, *arguments: Any, **params: Any) -> T | None:
    """Return None if AWS answers that what the call names does not exist."""
    try:
        return call(*arguments, **params)
    except ClientError as error:
        if is_missing(error):
            return None
        raise


def explain(error: Exception) -> str:
    """Word an error for a person, without the part that differs on every call."""
    if not isinstance(error, ClientError):
        return printable(str(error) or type(error).__name__, 300)
    message = str(error.response.get("Error", {}).get("Message", ""))
    words = printable(f"{code_of(error)}: {message.split(' Encoded authorization')[0]}", 300)
    # AWS gives this cause last, after an ARN that can take up all the room.
    return f"{words} (denied by a {SCP})" if SCP in message and SCP not in words else words
