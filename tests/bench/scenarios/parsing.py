"""The CPU for reading a full page of each long EC2 reply, by botocore and by the fast reader."""

import time
from statistics import median

from leaksweep.domain.basics.names import INTENT_TAG
from tests.bench import fleet
from tests.bench.endpoints import HERE, HOME
from tests.bench.function import Function
from tests.bench.results import Result, number
from tests.bench.servers import ec2_xml as xml
from tests.bench.servers.ec2 import MAX_FILTER_VALUES, PAGE, Node

NODES = 10
_COLUMNS = [
    "operation",
    "items in the page",
    "page KB",
    "CPU ms with botocore",
    "CPU ms with the fast reader",
    "botocore's CPU, divided by the fast reader's",
]


def _each(render):
    return lambda nodes: map(render, nodes)


def _reservation(nodes):
    return [xml.reservation(xml.instance(node, "running") for node in nodes)]


# The reply's list, the items in a full page, a field that each has once, and a cluster's XML.
# Descriptions are asked for by an id filter, so EC2's limit on filter values bounds their pages.
PAGES = {
    "DescribeInstanceStatus": (
        "instanceStatusSet",
        PAGE,
        "InstanceId",
        _each(lambda node: xml.status(node, "terminated")),
    ),
    "DescribeInstances": ("reservationSet", MAX_FILTER_VALUES, "InstanceId", _reservation),
    "DescribeNetworkInterfaces": (
        "networkInterfaceSet",
        MAX_FILTER_VALUES,
        "NetworkInterfaceId",
        _each(xml.interface),
    ),
    "DescribeTags": (
        "tagSet",
        PAGE,
        "ResourceId",
        _each(lambda node: xml.tag(node.id, "instance", INTENT_TAG, node.tags[INTENT_TAG])),
    ),
    "DescribeVolumes": ("volumeSet", MAX_FILTER_VALUES, "VolumeType", _each(xml.volume)),
}


def run(rig):
    result, rows = Result(), []
    for operation, (name, count, field, render) in PAGES.items():
        items = [item for _ in range(count // NODES) for item in render(_cluster())]
        page = xml.reply(operation, name, items)
        parsed = _parse(rig, operation, page, field)
        assert parsed["same"], f"the two readers disagree on {operation}"
        assert parsed["items"] == count, f"{operation} gave {parsed['items']} items of {count}"
        assert parsed["left_for_botocore"] < len(items[0]), f"the fast reader left {operation}"
        slow, fast = (median(parsed["cpu"][reader]) * 1000 for reader in ("botocore", "fast"))
        rows.append([operation, *map(number, (count, len(page) // 1024, slow, fast, slow / fast))])
        result.raw[operation] = parsed["cpu"]
    result.tables["parsing"] = [_COLUMNS, *rows]
    return result


def _cluster():
    cluster = fleet.invent(HOME, NODES)
    return [Node(each, cluster.zone, cluster.tags, time.time()) for each in cluster.instances]


def _parse(rig, operation, page, field):
    path, log = rig.scratch / "page.xml", rig.scratch / "parsing.log"
    path.write_text(page)
    directories = f"{rig.artifact}:{HERE / 'inside'}"
    function = Function(rig.lambda_python, directories, "parse_page.handler", {}, 120, log)
    event = {"operation": operation, "page": str(path), "each_item_has": repr(field)}
    try:
        return function.invoke({**event, "rounds": rig.size(21, 5)})[0]
    finally:
        function.stop()
