"""Reads of EKS that its three kinds share. Every call takes names, and each ARN holds them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from leaksweep.cloud.calls import Json, Read, unless_missing
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import ACTIVE, DELETE_FAILED, DELETING, Resource

_STATES = {"DELETING": DELETING, "DELETE_FAILED": DELETE_FAILED}
_BUSY = {"CREATING": "it is still being created", "UPDATING": "it is being updated"}


class Parts(NamedTuple):
    """How to read a cluster's node groups, or its Fargate profiles."""

    list_call: Read
    list_key: str
    describe_call: Read
    noun: str  # What the reply's key and the fields for its name and ARN begin with.

    @property
    def reads(self) -> tuple[Read, ...]:
        return self.list_call, self.describe_call

    def of_cluster(self, region: Region, cluster: str) -> Iterator[Json]:
        def names() -> list[Any]:
            return list(region.items(self.list_call, self.list_key, clusterName=cluster))

        for name in unless_missing(names) or ():
            if item := self._named(region, cluster, name):
                yield item

    def by_arn(self, region: Region, arn: str) -> Json | None:
        """A later part with the same name has another ARN."""
        item = self._named(region, *arn.split("/")[1:3])
        return item if item and self.arn(item) == arn else None

    def arn(self, item: Json) -> str:
        return str(item[f"{self.noun}Arn"])

    def resource(self, region: Region, item: Json, **facts: Any) -> Resource:
        arn = self.arn(item)
        cluster = f"{arn.rpartition(':')[0]}:cluster/{item['clusterName']}"
        return resource(region, arn, item, name=item[f"{self.noun}Name"], part_of=cluster, **facts)

    def names(self, part: Resource) -> dict[str, str]:
        """Return the parameters of a call about this part."""
        return {"clusterName": part.id.split("/")[1], f"{self.noun}Name": part.name}

    def _named(self, region: Region, cluster: str, name: str) -> Json | None:
        names = {"clusterName": cluster, f"{self.noun}Name": name}
        reply = unless_missing(region.read, self.describe_call, **names)
        return reply[self.noun] if reply else None


NODE_GROUPS = Parts(
    Read("eks", "ListNodegroups"), "nodegroups", Read("eks", "DescribeNodegroup"), "nodegroup"
)
PROFILES = Parts(
    Read("eks", "ListFargateProfiles"),
    "fargateProfileNames",
    Read("eks", "DescribeFargateProfile"),
    "fargateProfile",
)


def resource(region: Region, arn: str, item: Json, **facts: Any) -> Resource:
    return Resource(
        arn,
        region.name,
        _STATES.get(item["status"], ACTIVE),
        item.get("tags") or {},
        item["createdAt"].timestamp(),
        busy=_BUSY.get(item["status"], ""),
        **facts,
    )
