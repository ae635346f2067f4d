"""Calls to AWS in one account and region. Reads are paged by botocore, and deletes need permits."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from botocore import xform_name
from botocore.exceptions import ClientError
from botocore.loaders import Loader
from botocore.paginate import Paginator

from leaksweep.cloud.calls import (
    FILTER_VALUES,
    Clients,
    Delete,
    Json,
    Operation,
    OutOfTime,
    Read,
    chunks,
    filters,
    is_missing,
)
from leaksweep.cloud.clock import Clock
from leaksweep.domain.safety import Permit

_LISTED_IDS = 50
_EC2_PAGING = {"input_token": "NextToken", "output_token": "NextToken"}
_loader = Loader()
_loading = threading.Lock()  # Or every region's thread would load the same file on a cold start.


@dataclass(frozen=True)
class Region:
    """One role's access to one region, until a deadline."""

    name: str
    clients: Clients
    role: str | None
    clock: Clock
    deadline: float

    @property
    def expired(self) -> bool:
        return self.clock.now() >= self.deadline

    def read(self, operation: Read, /, **params: Any) -> Json:
        """Make one call, unless the deadline has passed."""
        if self.expired:
            raise OutOfTime
        return self._method(operation)(**params)

    def items(self, operation: Read, key: str, /, **params: Any) -> Iterator[Json]:
        """Yield the items that every page of the reply has under `key`."""
        # A client's own paginator would go on asking for pages after the deadline.
        paginator = Paginator(
            lambda **page: self.read(operation, **page),
            {**_paging_rules(operation), "result_key": key},
            None,
        )
        for page in paginator.paginate(**params):
            yield from page.get(key, ())

    def by_filter(self, operation: Read, key: str, name: str, ids: Sequence[str]) -> Iterator[Json]:
        """Describe by an id filter, which unlike an id list does not fail on an unknown id."""
        for chunk in chunks(ids, FILTER_VALUES):
            yield from self.items(operation, key, Filters=filters({name: chunk}))

    def by_id(self, operation: Read, key: str, name: str, ids: Sequence[str]) -> Iterator[Json]:
        """Describe by an id list, where there is no id filter. An unknown id fails a whole list."""
        todo = chunks(ids, _LISTED_IDS)
        while todo:
            chunk = todo.pop()
            try:
                yield from self.items(operation, key, **{name: list(chunk)})
            except ClientError as error:
                if not is_missing(error):
                    raise
                if len(chunk) > 1:
                    todo += chunks(chunk, (len(chunk) + 1) // 2)

    def delete(self, operation: Delete, permit: Permit, /, *more: Permit, **params: Any) -> Json:
        """Send a call that deletes. It takes a permit for each resource that the call names."""
        permits = (permit, *more)
        valid = all(isinstance(p, Permit) and p.resource.region == self.name for p in permits)
        if not (valid and _names_exactly(params, permits)):
            raise PermissionError(f"{operation.action} in {self.name} has no permit")
        return self._method(operation)(**params)

    def _method(self, operation: Operation) -> Callable[..., Json]:
        client = self.clients(operation.service, self.name, self.role)
        method: Callable[..., Json] = getattr(client, xform_name(operation.name))
        return method


def _names_exactly(params: Json, permits: Sequence[Permit]) -> bool:
    """Tell whether a call names each permitted resource, by id or by name, and lists no other."""
    names = [{each.resource.id, each.resource.name} - {""} for each in permits]
    listed = {item for value in params.values() if isinstance(value, list) for item in value}
    named = listed | {value for value in params.values() if isinstance(value, str)}
    return all(each & named for each in names) and listed <= set().union(*names)


def _paging_rules(operation: Read) -> Json:
    with _loading:
        rules: Json | None = _paginators(operation.service).get(operation.name)
    # All of EC2 pages alike, though botocore has no rules for some, such as DescribeFleetInstances.
    if rules is None and operation.service != "ec2":
        raise ValueError(f"botocore cannot page {operation.action}: call it with `read` instead")
    return rules or _EC2_PAGING


@cache
def _paginators(service: str) -> Json:
    found: Json = _loader.load_service_model(service, "paginators-1")["pagination"]
    return found
