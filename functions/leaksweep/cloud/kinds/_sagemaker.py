"""Reads of SageMaker that its kinds share. No description has tags, and calls take names."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from botocore.exceptions import ClientError

from leaksweep.cloud.calls import Json, Read, code_of, is_missing, last_part, tags_of
from leaksweep.cloud.region import Region
from leaksweep.cloud.sources import TagsById

T = TypeVar("T")

TAGS = Read("sagemaker", "ListTags")
# Most of SageMaker's errors have one code, so only their words say that something is not there.
_NOT_THERE = ("could not find", "not found", "recordnotfound", "does not exist")


def read(region: Region, operation: Read, /, **params: Any) -> Json | None:
    """Return None if what the call names does not exist."""
    return _unless_missing(lambda: region.read(operation, **params))


def tags(region: Region, arn: str) -> dict[str, str] | None:
    return _unless_missing(lambda: tags_of(region.items(TAGS, "Tags", ResourceArn=arn)))


def described(
    region: Region, operation: Read, name_key: str, arns: Iterable[str]
) -> Iterator[tuple[str, Json, dict[str, str]]]:
    """Yield the ARN, description and tags of each that exists. `operation` takes its name."""
    for arn in arns:
        item = read(region, operation, **{name_key: last_part(arn)})
        if item and (found := tags(region, arn)) is not None:
            yield arn, item, found


def tags_by_id(region: Region, listed: Iterable[Json], key: str, since: float) -> TagsById:
    for each in listed:
        if each["CreationTime"].timestamp() >= since and (found := tags(region, each[key])):
            yield each[key], found


def _unless_missing(call: Callable[[], T]) -> T | None:
    try:
        return call()
    except ClientError as error:
        words = error.response["Error"].get("Message", "").lower()
        invalid = code_of(error) == "ValidationException"
        if is_missing(error) or (invalid and any(each in words for each in _NOT_THERE)):
            return None
        raise
