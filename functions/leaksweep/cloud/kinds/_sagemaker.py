"""What SageMaker's kinds share. No description has tags, and calls take names.

A name may have capitals that its ARN lacks, and SageMaker may then say of either spelling that it
does not exist. So one such answer never shows that a resource has gone.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from botocore.exceptions import ClientError

from leaksweep.cloud.calls import Delete, Json, Read, code_of, is_missing, last_part, tags_of
from leaksweep.cloud.driver import Driver, delete_or_wait
from leaksweep.cloud.region import Region
from leaksweep.cloud.sources import ServiceSource, TagsById
from leaksweep.domain.observe.outcomes import Progress
from leaksweep.domain.observe.resources import Resource
from leaksweep.domain.safety import Permit

TAGS = Read("sagemaker", "ListTags")
# Most of SageMaker's errors have one code, so only their words say that something is not there.
_NOT_THERE = ("could not find", "not found", "recordnotfound", "does not exist")


class Family(Driver, ServiceSource):
    """The driver of a kind whose calls are named alike, as ListEndpoints and DeleteEndpoint are."""

    def __init__(
        self,
        verb: str,
        operation: str,
        *reads: Read,
        noun: str = "",
        key: str = "",
        version: str = "",
    ) -> None:
        """`operation` follows List, Describe and `verb`. Keywords name a kind's exceptions."""
        self.noun = noun or operation  # What the fields for its name, ARN and status begin with.
        self._list, self._key = Read("sagemaker", f"List{operation}s"), key or f"{operation}s"
        self._describe = Read("sagemaker", f"Describe{operation}{version}")
        self.reads = (self._list, self._describe, TAGS, *reads)
        self.deletes = (Delete("sagemaker", verb + operation),)

    @abstractmethod
    def from_item(self, region: Region, arn: str, item: Json, tags: dict[str, str]) -> Resource: ...

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        return (self.from_item(region, *each) for each in self.described(region, ids))

    def advance(self, region: Region, permit: Permit) -> Progress:
        named = {f"{self.noun}Name": permit.resource.name}
        return delete_or_wait(region, self.deletes[0], permit, **named)

    def listed(self, region: Region, **filters: Any) -> Iterator[Json]:
        return region.items(self._list, self._key, MaxResults=100, **filters)

    def tags_by_id(self, region: Region, since: float) -> TagsById:
        listed = self.listed(region)
        return self.with_tags(region, (e for e in listed if e["CreationTime"].timestamp() >= since))

    def with_tags(self, region: Region, listed: Iterable[Json]) -> TagsById:
        """One whose tags cannot be read fails the listing, but hides no other (P8)."""
        failure = None
        for each in listed:
            arn = each[f"{self.noun}Arn"]
            try:
                yield arn, self._tags(region, arn, each[f"{self.noun}Name"]) or {}
            except ClientError as error:
                if not _says_missing(error):
                    raise
                failure = error
        if failure:
            raise failure

    def described(
        self, region: Region, arns: Iterable[str]
    ) -> Iterator[tuple[str, Json, dict[str, str]]]:
        """Yield the ARN, description and tags of each that exists."""
        for arn in arns:
            item = self._named(region, last_part(arn))
            if item is None and (name := region.recent(self._capitalised).get(last_part(arn))):
                item = self._named(region, name)
            if item and (found := self._tags(region, arn, item[f"{self.noun}Name"])) is not None:
                yield arn, item, found

    def resource(
        self, region: Region, arn: str, item: Json, tags: dict[str, str], state: str, **facts: Any
    ) -> Resource:
        born, name = item["CreationTime"].timestamp(), item[f"{self.noun}Name"]
        return Resource(arn, region.name, state, tags, born, name=name, **facts)

    def _named(self, region: Region, name: str) -> Json | None:
        return read(region, self._describe, **{f"{self.noun}Name": name})

    def _capitalised(self, region: Region) -> dict[str, str]:
        names = (each[f"{self.noun}Name"] for each in self.listed(region))
        return {name.lower(): name for name in names if name != name.lower()}

    def _tags(self, region: Region, arn: str, name: str) -> dict[str, str] | None:
        def status() -> str | None:
            item = self._named(region, name)
            return item.get(f"{self.noun}Status", "") if item else None

        start = arn.rpartition("/")[0]
        return tags(region, status, arn, f"{start}/{name}", f"{start}/{name.lower()}")


def read(region: Region, operation: Read, /, **params: Any) -> Json | None:
    """Return None if what the call names does not exist."""
    try:
        return region.read(operation, **params)
    except ClientError as error:
        if _says_missing(error):
            return None
        raise


def tags(region: Region, status: Callable[[], str | None], *arns: str) -> dict[str, str] | None:
    """Try each spelling of an ARN. Return None only if `status` then finds that it has gone."""
    for arn in dict.fromkeys(arns):
        try:
            return tags_of(region.items(TAGS, "Tags", ResourceArn=arn))
        except ClientError as error:
            if not _says_missing(error):
                raise
            failure = error
    if (now := status()) not in (None, "Deleting", "Deleted"):
        raise failure
    return {} if now else None


def _says_missing(error: ClientError) -> bool:
    words = error.response["Error"].get("Message", "").lower()
    invalid = code_of(error) == "ValidationException"
    return is_missing(error) or (invalid and any(each in words for each in _NOT_THERE))
