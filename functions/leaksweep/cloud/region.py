"""Calls to AWS in one account and region. Reads are paged by botocore, and deletes need permits."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar, cast

from botocore import xform_name
from botocore.exceptions import ClientError
from botocore.loaders import Loader
from botocore.paginate import Paginator

from leaksweep.cloud import sending
from leaksweep.cloud.calls import (
    FILTER_VALUES,
    Clients,
    Delete,
    Json,
    Operation,
    Read,
    Save,
    Stop,
    chunks,
    filters,
    is_missing,
)
from leaksweep.cloud.clock import Clock
from leaksweep.domain.safety import Permit, SavePermit, StopPermit

T = TypeVar("T")

# An account can hide what AWS services manage from these reads, unless they ask for it.
CAN_HIDE = frozenset(
    Read("ec2", f"Describe{what}")
    for what in (
        "Instances",
        "InstanceStatus",
        "LaunchTemplates",
        "LaunchTemplateVersions",
        "NetworkInterfaces",
        "Volumes",
    )
)
_RECENT = 10  # Seconds.
_LISTED_IDS = 50
_EC2_PAGING = {"input_token": "NextToken", "output_token": "NextToken"}
_loader = Loader()
_loading = threading.Lock()  # Or every region's thread would load the same file on a cold start.


@dataclass(frozen=True)
class Region:
    """One role's access to one region. After the deadline, every call raises OutOfTime."""

    name: str
    clients: Clients
    role: str | None
    clock: Clock
    deadline: float
    account: str = ""  # This and the partition are needed only by `arn`.
    partition: str = "aws"
    _recent: dict[object, tuple[float, object]] = field(
        default_factory=dict, init=False, compare=False
    )

    @property
    def expired(self) -> bool:
        return self.clock.now() >= self.deadline

    def arn(self, service: str, resource: str) -> str:
        return f"arn:{self.partition}:{service}:{self.name}:{self.account}:{resource}"

    def read(self, operation: Read, /, **params: Any) -> Json:
        if operation in CAN_HIDE:
            params["IncludeManagedResources"] = True
        return self._call(operation, params)

    def recent(self, read: Callable[["Region"], T]) -> T:
        """Return `read(self)`, or what it returned within the last few seconds."""
        if read not in self._recent or self.clock.now() >= self._recent[read][0]:
            result = read(self)
            self._recent[read] = (self.clock.now() + _RECENT, result)
        return cast(T, self._recent[read][1])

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
        """Describe by an id list, where there is no id filter. `name` is such as "GroupIds".

        An unknown id fails a whole list. The others are then picked from a listing of everything.
        """
        found, unsure = self.by_list(operation, key, name, ids)
        yield from found
        if wanted := set(unsure):
            yield from (item for item in self.items(operation, key) if item[name[:-1]] in wanted)

    def by_list(
        self, operation: Read, key: str, name: str, ids: Sequence[str], splits: int = 0
    ) -> tuple[list[Json], list[str]]:
        """Return what was described, and the ids that shared a list with an unknown one.

        A list that fails is asked for again in halves, up to `splits` times in all.
        """
        found: list[Json] = []
        unsure: list[str] = []
        todo = chunks(ids, _LISTED_IDS)
        while todo:
            chunk = todo.pop()
            try:
                found += list(self.items(operation, key, **{name: list(chunk)}))
            except ClientError as error:
                if not is_missing(error):
                    raise
                if len(chunk) > 1 and splits > 0:
                    todo += chunks(chunk, (len(chunk) + 1) // 2)
                    splits -= 1
                elif len(chunk) > 1:
                    unsure += chunk
        return found, unsure

    def delete(self, operation: Delete, permit: Permit, /, *more: Permit, **params: Any) -> Json:
        """Send a call that deletes. It takes a permit for each resource that the call names."""
        permits = (permit, *more)
        valid = all(isinstance(p, Permit) and p.resource.region == self.name for p in permits)
        if not (valid and _names_exactly(params, permits)):
            raise PermissionError(f"{operation.action} in {self.name} has no permit")
        return self._call(operation, params)

    def stop(self, operation: Stop, permits: Sequence[StopPermit]) -> Json:
        """Stop exactly the instances that have permits. The stop is never forced."""
        valid = all(isinstance(p, StopPermit) and p.resource.region == self.name for p in permits)
        if not (valid and permits and isinstance(operation, Stop)):
            raise PermissionError(f"{operation.action} in {self.name} has no permit")
        return self._call(operation, {"InstanceIds": [each.resource.id for each in permits]})

    def save(self, operation: Save, permit: SavePermit, /, **params: Any) -> None:
        """Take snapshots of the one instance or volume that has the permit."""
        named = params.get("VolumeId") or params["InstanceSpecification"]["InstanceId"]
        valid = isinstance(permit, SavePermit) and isinstance(operation, Save)
        if not (valid and (permit.resource.id, permit.resource.region) == (named, self.name)):
            raise PermissionError(f"{operation.action} in {self.name} has no permit")
        self._call(operation, params)

    def _call(self, operation: Operation, params: Json) -> Json:
        with sending.until(self.clock, self.deadline):
            client = self.clients(operation.service, self.name, self.role)
            reply: Json = getattr(client, xform_name(operation.name))(**params)
        return reply


def _names_exactly(params: Json, permits: Sequence[Permit]) -> bool:
    """Tell whether a call names each permitted resource, by id or by name, and lists no other."""
    names = [{each.resource.id, each.resource.name} - {""} for each in permits]
    listed = {each for value in params.values() if isinstance(value, list) for each in _ids(value)}
    named = listed | {value for value in params.values() if isinstance(value, str)}
    return all(each & named for each in names) and listed <= set().union(*names)


def _ids(items: list[Any]) -> Iterator[str]:
    """Yield the ids in a list, and those in its structures, such as the groups in a rule."""
    for item in items:
        if not isinstance(item, dict):
            yield item
            continue
        for key, value in item.items():
            if isinstance(value, list):
                yield from _ids(value)
            elif key.endswith("Id"):
                yield value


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
