"""SageMaker Studio apps, such as a JupyterLab space's instance. They are only reported."""

from collections.abc import Iterator, Sequence
from functools import partial

from leaksweep.cloud.calls import Json, Read
from leaksweep.cloud.driver import Describer
from leaksweep.cloud.kinds import _sagemaker
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import ACTIVE, DELETING, Resource

LIST = Read("sagemaker", "ListApps")
DESCRIBE = Read("sagemaker", "DescribeApp")
_OVER = (None, "Deleted", "Failed")


class Apps(Describer):
    reads = (LIST, DESCRIBE, _sagemaker.TAGS)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        """Only a listing tells whether the name in an ARN is a space's or a user's."""
        wanted = {each.partition("/")[2].lower(): each for each in ids}
        for names in listed(region):
            if arn := wanted.get("/".join(names.values()).lower()):
                yield from described(region, names, arn)


def listed(region: Region) -> Iterator[dict[str, str]]:
    """Yield the names that identify each app, in the order of its ARN."""
    for each in region.items(LIST, "Apps", MaxResults=100):
        if each["Status"] not in _OVER:
            owner = "SpaceName" if each.get("SpaceName") else "UserProfileName"
            yield {key: each[key] for key in ("DomainId", owner, "AppType", "AppName")}


def described(region: Region, names: dict[str, str], arn: str = "") -> Iterator[Resource]:
    item = _item(region, names)
    if item.get("Status") in _OVER:
        return
    arn = arn or item["AppArn"]
    tags = _sagemaker.tags(region, partial(_status, region, names), item["AppArn"], arn)
    size = item.get("ResourceSpec", {}).get("InstanceType", "")
    units = {f"sagemaker-app:{names['AppType']}-{size}": 1} if size else None
    owner = "space" if "SpaceName" in names else "user-profile"
    if tags is not None:
        yield Resource(
            arn,
            region.name,
            DELETING if item["Status"] == "Deleting" else ACTIVE,
            tags,
            item["CreationTime"].timestamp(),
            type=size,
            name="/".join([owner, *list(names.values())[1:]]),
            units={} if size == "system" else units,  # Studio Classic's own server is free.
        )


def _item(region: Region, names: dict[str, str]) -> Json:
    return _sagemaker.read(region, DESCRIBE, **names) or {}


def _status(region: Region, names: dict[str, str]) -> str | None:
    return _item(region, names).get("Status")


DRIVER = Apps()
