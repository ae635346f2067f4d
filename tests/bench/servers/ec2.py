"""One region of a fast EC2. It pages, throttles and fails as EC2 is documented to.

It knows only the calls and filters that the benchmarks need, and refuses any other.
"""

import re
from dataclasses import dataclass
from fnmatch import translate
from functools import lru_cache
from itertools import groupby

from tests.bench.servers import ec2_xml as xml

SHUTDOWN = 30  # Seconds in shutting-down, and in stopping.
SNAPSHOT_TAKES = 180
LISTED_AFTER = 3600
PAGE = 1000
MAX_FILTER_VALUES = 200
# Burst, and refill per second.
DESCRIBES, TERMINATE_CALLS, TERMINATED_INSTANCES = (100, 20), (100, 5), (1000, 20)
OTHER_WRITES, STOPPED_INSTANCES = (50, 5), (1000, 20)


class Refusal(Exception):
    def __init__(self, code, message, status=400):
        self.code, self.message, self.status = code, message, status


@dataclass(slots=True)
class Node:
    """An instance. Its root volume and its interface bear its tags, and go with it."""

    id: str
    zone: str
    tags: dict
    born: float
    fault: str = ""  # protected, denied or ignored
    fault_stops: bool = False  # Whether a stop is denied or ignored too.
    shows_at: float = 0
    stopped_at: float | None = None
    terminated_at: float | None = None

    @property
    def volume(self):
        return f"vol-{self.id[2:]}"

    @property
    def interface(self):
        return f"eni-{self.id[2:]}"

    @property
    def reservation(self):
        return f"r-{self.tags['Name']}"

    def state(self, now):
        """Return None while describes leave it out."""
        if now < self.shows_at:
            return None
        if self.terminated_at is None and self.stopped_at is None:
            return "running"
        if self.terminated_at is None:
            return "stopping" if now - self.stopped_at < SHUTDOWN else "stopped"
        age = now - self.terminated_at
        return "shutting-down" if age < SHUTDOWN else "terminated" if age < LISTED_AFTER else None


@dataclass(slots=True)
class Snapshot:
    id: str
    node: Node
    tags: dict
    born: float
    of_state: str  # Its instance's, when it was taken.
    deleted_at: float | None = None

    @property
    def completed_at(self):
        return self.born + SNAPSHOT_TAKES

    def state(self, now):
        return "pending" if now < self.completed_at else "completed"


class Region:
    def __init__(self):
        self.nodes, self.snapshots = {}, {}
        self._buckets, self._listings, self._tokens = {}, {}, 0

    def call(self, action, form, now):
        if action in _UNPAGED:
            name, limits, answer = _UNPAGED[action]
            self._spend(action, limits, 1, now)
            return xml.reply(action, name, answer(self, form, now))
        if action not in _DESCRIBES:
            raise Refusal("InvalidAction", f"the stand-in does not know {action}")
        self._spend(action, DESCRIBES, 1, now)
        name, find, render = _DESCRIBES[action]
        if action in ("DescribeSnapshots", "DescribeImages") and form.get("Owner.1") != "self":
            raise Refusal("InvalidParameterValue", "the stand-in lists only the account's own")
        if token := form.get("NextToken"):
            rows = self._listings[token]
        else:
            filters = _filters(form)
            rows = find(self, filters, now)
            if filters:
                raise Refusal("InvalidParameterValue", f"unknown filters {list(filters)}")
        size, token = int(form.get("MaxResults", len(rows))), None
        if "MaxResults" in form and not 5 <= size <= PAGE:
            raise Refusal("InvalidParameterValue", f"MaxResults must be from 5 to {PAGE}")
        self._listings.pop(form.get("NextToken"), None)
        if len(rows) > size:
            self._tokens += 1
            token = f"page-{self._tokens}"
            self._listings[token] = rows[size:]
        return xml.reply(action, name, render(rows[:size]), token)

    def _spend(self, bucket, limits, amount, now):
        burst, refill = limits
        level, at = self._buckets.get(bucket, (burst, now))
        level = min(burst, level + (now - at) * refill)
        if level < amount:
            raise Refusal("RequestLimitExceeded", "Request limit exceeded.", 503)
        self._buckets[bucket] = (level - amount, now)

    def _shown(self, ids, now):
        nodes = self.nodes.values() if ids is None else map(self.nodes.get, ids)
        return [(node, state) for node in nodes if node and (state := node.state(now))]

    def instances(self, filters, now):
        found = self._shown(filters.pop("instance-id", None), now)
        if states := filters.pop("instance-state-name", None):
            found = [(node, state) for node, state in found if state in states]
        if intents := set(filters.pop("tag:leaksweep-intent", ())):
            found = [each for each in found if each[0].tags.get("leaksweep-intent") in intents]
        if launches := set(filters.pop("reservation-id", ())):
            found = [each for each in found if each[0].reservation in launches]
        if keys := filters.pop("tag-key", None):
            found = [(node, state) for node, state in found if node.tags.keys() & keys]
        return found

    def parts(self, filters, now):
        ids = filters.pop("volume-id", None) or filters.pop("network-interface-id", None)
        found = self._shown(ids and [f"i-{each.partition('-')[2]}" for each in ids], now)
        return [node for node, state in found if state != "terminated"]

    def kept(self, filters, now):
        found = [each for each in self.snapshots.values() if each.deleted_at is None]
        if intents := set(filters.pop("tag:leaksweep-undo", ())):
            found = [each for each in found if each.tags.get("leaksweep-undo") in intents]
        if keys := filters.pop("tag-key", None):
            found = [each for each in found if each.tags.keys() & keys]
        states = filters.pop("status", ("pending", "completed"))
        return [(each, state) for each in found if (state := each.state(now)) in states]

    def tags(self, filters, now):
        keys, kinds = filters.pop("key"), filters.pop("resource-type", None)
        values = filters.pop("value", ["*"])
        wanted = lru_cache(None)(re.compile("|".join(map(translate, values))).match)
        rows = []
        for node, state in self._shown(None, now):
            for key in keys:
                if key in node.tags and wanted(value := node.tags[key]):
                    rows.append((node.id, "instance", key, value))
                    if state != "terminated" and kinds != ["instance"]:
                        rows.append((node.volume, "volume", key, value))
                        rows.append((node.interface, "network-interface", key, value))
        for snapshot, _ in self.kept({}, now):
            pairs = ((key, snapshot.tags[key]) for key in keys if key in snapshot.tags)
            rows += [(snapshot.id, "snapshot", *pair) for pair in pairs if wanted(pair[1])]
        return [row for row in rows if kinds is None or row[1] in kinds]

    def _named(self, ids, now):
        if not 1 <= len(ids) <= PAGE:
            raise Refusal("InvalidParameterValue", f"give from 1 to {PAGE} ids")
        found = self._shown(ids, now)
        if len(found) < len(ids):
            raise Refusal("InvalidInstanceID.NotFound", "An instance ID does not exist")
        return found

    def terminate(self, form, now):
        found = self._named(_values(form, "InstanceId."), now)
        _authorize(node for node, _ in found)
        self._spend("terminated", TERMINATED_INSTANCES, len(found), now)
        # A protected instance spares its zone. The other zones go, though the call fails.
        spared = {node.zone: node.id for node, _ in found if node.fault == "protected"}
        for node, _ in found:
            if not node.terminated_at and node.zone not in spared and node.fault != "ignored":
                node.terminated_at = now
        if spared:
            message = f"The instance '{min(spared.values())}' may not be terminated."
            raise Refusal("OperationNotPermitted", message)
        return [xml.state_change(node, state, "shutting-down") for node, state in found]

    def stop(self, form, now):
        found = self._named(_values(form, "InstanceId."), now)
        _authorize(node for node, _ in found if node.fault_stops)
        _refuse_terminated(node for node, _ in found)
        self._spend("stopped", STOPPED_INSTANCES, len(found), now)
        for node, state in found:
            if state == "running" and not (node.fault_stops and node.fault == "ignored"):
                node.stopped_at = now
        return [xml.state_change(node, state, "stopping") for node, state in found]

    def protection(self, form, now):
        if form["Attribute"] != "disableApiTermination":
            raise Refusal("InvalidParameterValue", f"unknown attribute {form['Attribute']}")
        ((node, _),) = self._named([form["InstanceId"]], now)
        return [f"<value>{str(node.fault == 'protected').lower()}</value>"]

    def take_snapshots(self, form, now):
        if unknown := [key for key in form if not _OF_SNAPSHOTS.fullmatch(key)]:
            raise Refusal("InvalidParameterValue", f"unknown parameters {unknown}")
        ((node, state),) = self._named([form["InstanceSpecification.InstanceId"]], now)
        _refuse_terminated([node])
        pairs = (key.removesuffix("Key") for key in form if key.endswith(".Key"))
        tags = {form[f"{each}Key"]: form[f"{each}Value"] for each in pairs}
        made = Snapshot(f"snap-{len(self.snapshots) + 1:017x}", node, tags, now, state)
        self.snapshots[made.id] = made
        return [xml.snapshot(made, "pending", "state")]

    def delete_snapshot(self, form, now):
        snapshot = self.snapshots.get(form["SnapshotId"])
        if snapshot is None or snapshot.deleted_at:
            raise Refusal("InvalidSnapshot.NotFound", "The snapshot does not exist.")
        snapshot.deleted_at = now
        return ["true"]


def _values(form, prefix):
    return [value for key, value in form.items() if key.startswith(prefix)]


def _authorize(nodes):
    if any(node.fault == "denied" for node in nodes):
        raise Refusal("UnauthorizedOperation", "You are not authorized to do this.", 403)


def _refuse_terminated(nodes):
    if any(node.terminated_at for node in nodes):
        raise Refusal("IncorrectInstanceState", "An instance has been terminated.")


def _filters(form):
    filters = {}
    for key, value in form.items():
        if key.partition(".")[0].endswith("Id"):
            raise Refusal("InvalidParameterValue", "the stand-in describes by filter only")
        if key.startswith("Filter.") and ".Value." in key:
            filters.setdefault(form[f"{key.partition('.Value.')[0]}.Name"], []).append(value)
    if sum(map(len, filters.values())) > MAX_FILTER_VALUES:
        raise Refusal("FilterLimitExceeded", f"at most {MAX_FILTER_VALUES} filter values")
    return filters


def _reservations(rows):
    launches = groupby(rows, key=lambda row: row[0].reservation)
    return (xml.reservation((xml.instance(*row) for row in rows), name) for name, rows in launches)


def _types(_region, filters, _now):
    return filters.pop("instance-type")


def _images(_region, filters, _now):
    filters.pop("tag:leaksweep-undo", None)
    return []


def _nothing(_region, filters, _now):
    filters.clear()
    return []


_OF_SNAPSHOTS = re.compile(
    r"Action|Version|Description|InstanceSpecification\.InstanceId|TagSpecification\.1\..+"
)
# The reply's element, the limits, and what answers.
_UNPAGED = {
    "TerminateInstances": ("instancesSet", TERMINATE_CALLS, Region.terminate),
    "StopInstances": ("instancesSet", OTHER_WRITES, Region.stop),
    "DescribeInstanceAttribute": ("disableApiTermination", DESCRIBES, Region.protection),
    "CreateSnapshots": ("snapshotSet", OTHER_WRITES, Region.take_snapshots),
    "DeleteSnapshot": ("return", OTHER_WRITES, Region.delete_snapshot),
}
# The reply's list, what finds its rows, and what renders a page of them.
_DESCRIBES = {
    "DescribeTags": ("tagSet", Region.tags, lambda rows: (xml.tag(*row) for row in rows)),
    "DescribeInstances": ("reservationSet", Region.instances, _reservations),
    "DescribeInstanceStatus": (
        "instanceStatusSet",
        Region.instances,
        lambda rows: (xml.status(*row) for row in rows),
    ),
    "DescribeInstanceTypes": ("instanceTypeSet", _types, lambda rows: map(xml.instance_type, rows)),
    "DescribeSnapshots": (
        "snapshotSet",
        Region.kept,
        lambda rows: (xml.snapshot(*row) for row in rows),
    ),
    "DescribeImages": ("imagesSet", _images, iter),
    "DescribeAddresses": ("addressesSet", _nothing, iter),
    "DescribeCapacityReservations": ("capacityReservationSet", _nothing, iter),
    "DescribeHosts": ("hostSet", _nothing, iter),
    "DescribeNatGateways": ("natGatewaySet", _nothing, iter),
    "DescribeSpotInstanceRequests": ("spotInstanceRequestSet", _nothing, iter),
    "DescribeVpcEndpoints": ("vpcEndpointSet", _nothing, iter),
    "DescribeVolumes": ("volumeSet", Region.parts, lambda rows: map(xml.volume, rows)),
    "DescribeNetworkInterfaces": (
        "networkInterfaceSet",
        Region.parts,
        lambda rows: map(xml.interface, rows),
    ),
}
