"""Notes each stop and delete, with what the function that sent it had read by then."""

import math
from collections import defaultdict
from dataclasses import dataclass, field, replace

from tests.fakes.ec2 import Resource
from tests.fakes.world import WORKER_TIMEOUT
from tests.simulation.cluster import Cluster
from tests.simulation.last_moment import keys
from tests.simulation.promises import ALWAYS

CONTROL = "control"
_VERBS = {"stop_instances": "stopped", "terminate_instances": "terminated"}
_READ = ("shown", "asked", "metrics", "stopped")
_OF_SNAPSHOTS = {
    "create_snapshots": "snapshotted",
    "create_snapshot": "snapshotted",
    "delete_snapshot": "expired",
}


@dataclass
class Reads:
    """What one run of a function has read."""

    began: float
    shown: dict = field(default_factory=dict)  # An item's key or an instance -> as of when.
    asked: dict = field(default_factory=dict)  # When, which differs if the answer was stale.
    metrics: dict = field(default_factory=dict)  # Instance id -> how far its metrics reached.
    stopped: dict = field(default_factory=dict)  # Instance id -> when EC2 answered that it was.
    listing: tuple = ()  # The two times of the read whose pages it is going through.


@dataclass
class Act:
    """A call counts even if AWS refuses it."""

    verb: str  # A teardown's stop is "halted", and the delete of a snapshot "expired".
    at: float
    target: Resource
    reads: Reads
    table: tuple  # The spans of time whose writes the table had.
    resumed_at: float  # When an operator first tried to accept that table, if it was restored.
    reported: dict  # What each cluster's launchers had named, as far as that table knew.
    cluster: Cluster | None = None  # For a call that names an instance, its tags say whose it is.
    spans: tuple = ALWAYS  # The spans of time whose promises it is judged by.
    was_protected: bool = False

    @property
    def fate(self):
        """Whatever a teardown does needs all the grounds that a termination needs."""
        return "stopped" if self.verb == "stopped" else "terminated"

    @property
    def shown(self):
        return self.target.as_of(self.read_at(self.target.id))

    @property
    def just_before(self):
        """At `at` itself, an instance already shows what the call did to it."""
        return self.at - 1e-5

    def read_at(self, key):
        """What it never read is held against it as of the call."""
        return self.reads.shown.get(key, self.just_before)

    def stops_among(self, acts, nodes, spans):
        """Return the stops that parked these nodes, as far as a table with these spans knows."""
        return [
            stop
            for stop in acts
            if stop.verb == "stopped" and stop.target in nodes
            if stop.target.as_of(stop.at).state in ("stopping", "stopped")
            if any(start <= stop.at and stop.at + WORKER_TIMEOUT <= end for start, end in spans)
        ]


class Witness:
    def __init__(self, stack, oracle):
        self.stack, self.clock, self.oracle = stack, stack.clock, oracle
        self.acts = []
        self._reads = defaultdict(dict)
        stack.aws.before.append(self._sending)  # Last, when the request has arrived.
        stack.aws.after.insert(0, self._answered)  # First, before any time passes.
        oracle.watchers.append(self._dies)

    def _current(self):
        process = self.clock.current
        began = process.deadline - WORKER_TIMEOUT if process else math.inf
        return self._reads[process].setdefault(began, Reads(began))

    def _sending(self, call):
        if verb := _VERBS.get(call.operation):
            region = self.stack.ec2(call.region, call.account)
            region.now()
            for target in map(region.resources.get, call.params["InstanceIds"]):
                if target.state in ("pending", "running") or (verb != "stopped" and target.alive):
                    parks = "stops" in self.clock.current.message or not self.clock.current.message
                    self._note(verb if parks or verb != "stopped" else "halted", target)
                    if verb == "stopped":
                        self.oracle.stops(target)
        elif verb := _OF_SNAPSHOTS.get(call.operation):
            region, given = self.stack.ec2(call.region, call.account), call.params
            named = given.get("SnapshotId") or given.get("VolumeId")
            region.now()
            self._note(
                verb, region.resources[named or given["InstanceSpecification"]["InstanceId"]]
            )

    def _dies(self, resource, cluster):
        if self.stack.call_in_flight.operation != "terminate_instances":
            self._note("terminated", resource, cluster)

    def _note(self, verb, target, cluster=None):
        reads, oracle = self._current(), self.oracle
        copies = {name: dict(getattr(reads, name)) for name in _READ}
        reported = {key: set(each.recorded.reported) for key, each in oracle.clusters.items()}
        known = replace(reads, **copies), oracle.table, oracle.resumed_at, reported
        act = Act(verb, self.clock.now(), target, *known, cluster, was_protected=target.protected)
        self.acts.append(act)
        self.stack.journal.say(f"asks that {target.id} be {verb}")

    def _answered(self, call):
        if _OF_SNAPSHOTS.get(call.operation) == "snapshotted" and call.reply:
            made = self.stack.ec2(call.region, call.account).resources
            for each in call.reply.get("Snapshots", [call.reply]):
                self.oracle.snapshots.append(made[each["SnapshotId"]])
                self.stack.journal.note("snapshots taken", f"takes {each['SnapshotId']}")
        if call.error or self.clock.current.name != "teardown queue":
            return
        reads = self._current()
        if call.service == "dynamodb":
            for key in keys(call.params):
                reads.shown[key] = reads.asked[key] = call.time
        elif call.operation == "describe_instances":
            if "NextToken" not in call.params:
                reads.listing = self.stack.ec2(call.region, call.account).viewed_as_of, call.time
            for reservation in call.reply["Reservations"]:
                for each in reservation["Instances"]:
                    reads.shown[each["InstanceId"]], reads.asked[each["InstanceId"]] = reads.listing
        elif call.operation == "stop_instances":
            for each in call.reply["StoppingInstances"]:
                if each["PreviousState"]["Name"] == "stopped":
                    reads.stopped[each["InstanceId"]] = call.time
        elif call.operation == "get_metric_data":
            for query in call.params["MetricDataQueries"]:
                for dimension in query["MetricStat"]["Metric"]["Dimensions"]:
                    reached = call.time - self.stack.faults.metric_lag
                    reads.metrics.setdefault(dimension["Value"], reached)
