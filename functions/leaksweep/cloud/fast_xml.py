"""A hand-written reader of EC2's XML, for the sweeper alone. The worker reads with botocore's.

It gives the same result several times faster, because botocore tries every field that an item
could have, and this visits only those that it has. It covers the operations that dominate a
large sweep; the benchmark's `parsing` scenario measures each. Of an instance's description, it
leaves out fields that no driver reads.
"""

import re
import threading
from collections.abc import Callable
from datetime import datetime
from functools import cache
from itertools import groupby
from typing import Any
from xml.etree import ElementTree

from botocore.utils import parse_timestamp

Reader = Callable[[ElementTree.Element], Any]

OPERATIONS = ("DescribeInstanceStatus", "DescribeInstances", "DescribeTags")
# These make up three quarters of an instance's description.
_UNUSED = """
    amiLaunchIndex architecture association attachmentId availabilityZone bootMode
    capacityReservationSpecification clientToken code cpuOptions currentInstanceBootMode description
    dnsName ebsOptimized enaSupport enclaveOptions groupName hibernationOptions
    hypervisor iamInstanceProfile imageId interfaceType ipv6AddressesSet keyName
    macAddress maintenanceOptions metadataOptions monitoring networkCardIndex
    networkPerformanceOptions ownerId platformDetails privateDnsName privateDnsNameOptions
    privateIpAddress privateIpAddressesSet productCodes reason rootDeviceType
    sourceDestCheck status subnetId tenancy usageOperation usageOperationUpdateTime
    virtualizationType vpcId
"""
_readers: dict[str, Reader] = {}
# Threads cannot parse at once in any case, and taking turns keeps one tree in memory, not many.
_one_at_a_time = threading.Lock()


def speed_up(ec2: Any) -> None:
    for operation in OPERATIONS:
        ec2.meta.events.register(f"before-parse.ec2.{operation}", _read_first)


def _read_first(
    operation_model: Any,
    response_dict: dict[str, Any],
    customized_response_dict: dict[str, Any],
    **_: Any,
) -> None:
    """Leave botocore an empty reply. An error, or anything unusual, stays botocore's to read."""
    if response_dict["status_code"] != 200:
        return
    try:
        with _one_at_a_time:
            read = _reader(operation_model.output_shape)
            body = trimmed(operation_model.name, response_dict["body"])
            customized_response_dict.update(read(ElementTree.fromstring(body)))
    except (ElementTree.ParseError, KeyError, ValueError):
        return
    response_dict["body"] = b"<Response/>"


def trimmed(operation: str, body: bytes) -> bytes:
    """Cutting an element out costs far less than parsing it."""
    return _unused_elements().sub(b"", body) if operation == "DescribeInstances" else body


@cache
def _unused_elements() -> re.Pattern[bytes]:
    """XML escapes each < in a value, so only an element can match.

    `re` tries alternatives one by one, so the names are grouped by their first letter.
    """

    def after_initial(name: str) -> str:
        return f"{name[1:]}(?:>(?:[^<]*+<)+?/{name}>|/>)"

    by_initial = groupby(sorted(_UNUSED.split()), key=lambda name: name[0])
    groups = (
        f"{initial}(?:{'|'.join(map(after_initial, names))})" for initial, names in by_initial
    )
    return re.compile(f"<(?:{'|'.join(groups)})".encode())


def _reader(shape: Any) -> Reader:
    if shape.name not in _readers:
        if shape.type_name == "structure":
            _readers[shape.name] = _structure(shape)
        elif shape.type_name == "list":
            item = _reader(shape.member)
            _readers[shape.name] = lambda node: [item(child) for child in node]
        else:
            _readers[shape.name] = _SCALARS[shape.type_name]
    return _readers[shape.name]


def _structure(shape: Any) -> Reader:
    members = {
        member.serialization.get("name", name): (name, member)
        for name, member in shape.members.items()
    }
    met: dict[str, tuple[str, Reader] | None] = {}  # By tag, with its namespace.

    def read(node: ElementTree.Element) -> dict[str, Any]:
        found = {}
        for child in node:
            tag = child.tag
            if tag not in met:
                member = members.get(tag.rpartition("}")[2])
                met[tag] = member and (member[0], _reader(member[1]))
            if field := met[tag]:
                name, reader = field
                found[name] = (child.text or "") if reader is _text else reader(child)
        return found

    return read


def _text(node: ElementTree.Element) -> str:
    return node.text or ""


def _timestamp(node: ElementTree.Element) -> Any:
    text = node.text or ""
    return datetime.fromisoformat(text) if text.endswith("Z") else parse_timestamp(text)


_SCALARS: dict[str, Reader] = {
    "string": _text,
    "boolean": lambda node: node.text == "true",
    "integer": lambda node: int(node.text or ""),
    "long": lambda node: int(node.text or ""),
    "timestamp": _timestamp,
}
