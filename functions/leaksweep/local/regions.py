"""Which regions the embedded account has enabled. moto alone lists every partition's."""

from collections.abc import Iterable
from xml.etree import ElementTree

# What AWS enables in a new account.
DEFAULT = (
    *("ap-northeast-1", "ap-northeast-2", "ap-northeast-3", "ap-south-1", "ap-southeast-1"),
    *("ap-southeast-2", "ca-central-1", "eu-central-1", "eu-north-1", "eu-west-1", "eu-west-2"),
    *("eu-west-3", "sa-east-1", "us-east-1", "us-east-2", "us-west-1", "us-west-2"),
)


class EnabledRegions:
    """A call to a region enables it, so that nothing can be created where no scan would look."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(names)
        self.used: set[str] = set()  # Any other region is empty.

    def enable(self, name: str) -> None:
        self._names.add(name)
        self.used.add(name)

    def narrow(self, form: dict[str, str], reply: bytes) -> bytes:
        """Drop the other regions from DescribeRegions' reply, unless they were asked for."""
        if form.get("AllRegions") == "true" or "RegionName.1" in form:
            return reply
        root = ElementTree.fromstring(reply)
        for listing in root.iterfind("{*}regionInfo"):
            listing[:] = [each for each in listing if each.findtext("{*}regionName") in self._names]
        return bytes(ElementTree.tostring(root))
