"""Helpers for calling AWS in one account and region."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from botocore.exceptions import ClientError

from leaksweep.domain.text import printable

T = TypeVar("T")
Json = dict[str, Any]
# (service, region, role ARN or None for our own credentials) -> boto3 client
Clients = Callable[[str, str, str | None], Any]

FILTER_VALUES = 190  # EC2 allows 200 a call, over all filters.
_LISTED_IDS = 50


class Clock(Protocol):
    def now(self) -> float: ...

    def sleep(self, seconds: float) -> None: ...


class OutOfTime(Exception):
    def __init__(self) -> None:
        super().__init__("it did not answer in full in the time available")


@dataclass(frozen=True)
class Region:
    """One role's access to one region, until a deadline."""

    name: str
    clients: Clients
    role: str | None
    clock: Clock
    deadline: float

    @property
    def ec2(self) -> Any:
        return self.clients("ec2", self.name, self.role)

    @property
    def autoscaling(self) -> Any:
        return self.clients("autoscaling", self.name, self.role)

    @property
    def expired(self) -> bool:
        return self.clock.now() >= self.deadline

    def pages(self, call: Callable[..., Json], key: str, **params: Any) -> Iterator[Json]:
        """Yield the items of every page. An empty page may still carry a token."""
        while True:
            if self.expired:
                raise OutOfTime
            page = call(**params)
            yield from page.get(key, ())
            if not page.get("NextToken"):
                return
            params["NextToken"] = page["NextToken"]

    def by_filter(
        self, call: Callable[..., Json], key: str, name: str, ids: Sequence[str], **params: Any
    ) -> Iterator[Json]:
        """Describe by an id filter, which unlike an id list does not fail on an unknown id."""
        for chunk in chunks(ids, FILTER_VALUES):
            yield from self.pages(call, key, Filters=filters({name: chunk}), **params)

    def by_id(
        self, call: Callable[..., Json], key: str, name: str, ids: Sequence[str]
    ) -> Iterator[Json]:
        """Describe by an id list, where there is no id filter. An unknown id fails a whole list."""
        todo = chunks(ids, _LISTED_IDS)
        while todo:
            chunk = todo.pop()
            try:
                yield from self.pages(call, key, **{name: list(chunk)})
            except ClientError as error:
                if not is_missing(error):
                    raise
                if len(chunk) > 1:
                    todo += chunks(chunk, (len(chunk) + 1) // 2)


def filters(values: dict[str, Sequence[str]]) -> list[Json]:
    """Build filters that match their values exactly."""
    if not all(values.values()):
        raise ValueError("a filter with no values may match everything")
    return [{"Name": name, "Values": [_literal(v) for v in each]} for name, each in values.items()]


def _literal(value: str) -> str:
    return value.replace("\\", "\\\\").replace("*", "\\*").replace("?", "\\?")


def chunks(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def tags_of(pairs: Iterable[Json] | None) -> dict[str, str]:
    return {pair["Key"]: pair.get("Value", "") for pair in pairs or ()}


def code_of(error: Exception) -> str:
    return (
        str(error.response.get("Error", {}).get("Code")) if isinstance(error, ClientError) else ""
    )


def is_missing(error: Exception) -> bool:
    return code_of(error).endswith(("NotFound", "NotFoundException", ".Unknown"))


def explain(error: Exception) -> str:
    """Word an error for a person, without the part that differs on every call."""
    if not isinstance(error, ClientError):
        return printable(str(error) or type(error).__name__, 300)
    message = str(error.response.get("Error", {}).get("Message", ""))
    return printable(f"{code_of(error)}: {message.split(' Encoded authorization')[0]}", 300)
