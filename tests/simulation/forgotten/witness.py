"""Notes each stop and delete, with what the function that sent it had read by then."""

import math
from collections import defaultdict
from dataclasses import dataclass, field, replace

from tests.fakes.ec2 import Region, Resource
from tests.fakes.world import WORKER_TIMEOUT
from tests.simulation.last_moment import keys

CONTROL = "control"
_VERBS = {"stop_instances": "stopped", "terminate_instances": "terminated"}


@dataclass
class Reads:
    """What one run of a function has read."""

    began: float
    shown: dict = field(default_factory=dict)  # An item's key or an instance -> as of when.
    asked: dict = field(default_factory=dict)  # When, which differs if the answer was stale.
    metrics: dict = field(default_factory=dict)  # Instance id -> how far its metrics reached.
    listing: tuple = ()  # The two times of the read whose pages it is going through.


@dataclass
class Act:
    """A call counts even if AWS refuses it."""

    verb: str
    at: float
    region: Region
    target: Resource
    reads: Reads

    @property
    def just_before(self):
        """At `at` itself, an instance already shows what the call did to it."""
        return self.at - 1e-5

    def read_at(self, key):
        """What it never read is held against it as of the call."""
        return self.reads.shown.get(key, self.just_before)


class Witness:
    def __init__(self, stack, region):
        self.stack, self.clock, self.region = stack, stack.clock, region
        self.acts = []
        self._reads = defaultdict(dict)
        self._by_hand = False
        stack.aws.before.append(self._sending)  # Last, when the request has arrived.
        stack.aws.after.insert(0, self._answered)  # First, before any time passes.
        region.watchers.append(self._dies)

    def terminate_by_hand(self, instance):
        self._by_hand = True
        self.region.terminate(instance)
        self._by_hand = False

    def _current(self):
        process = self.clock.current
        began = process.deadline - WORKER_TIMEOUT if process else math.inf
        return self._reads[process].setdefault(began, Reads(began))

    def _sending(self, call):
        if verb := _VERBS.get(call.operation):
            self.region.now()
            for target in map(self.region.resources.get, call.params["InstanceIds"]):
                if target.state in ("pending", "running") or (verb != "stopped" and target.alive):
                    self._note(verb, target)

    def _dies(self, resource):
        if not (self._by_hand or self.stack.call_in_flight.operation == "terminate_instances"):
            self._note("terminated", resource)

    def _note(self, verb, target):
        reads = self._current()
        copies = {name: dict(getattr(reads, name)) for name in ("shown", "asked", "metrics")}
        self.acts.append(Act(verb, self.clock.now(), self.region, target, replace(reads, **copies)))
        self.stack.journal.say(f"asks that {target.id} be {verb}")

    def _answered(self, call):
        if call.error or self.clock.current.name != "teardown queue":
            return
        reads = self._current()
        if call.service == "dynamodb":
            for key in keys(call.params):
                reads.shown[key] = reads.asked[key] = call.time
        elif call.operation == "describe_instances":
            if "NextToken" not in call.params:
                reads.listing = self.region.viewed_as_of, call.time
            for reservation in call.reply["Reservations"]:
                for each in reservation["Instances"]:
                    reads.shown[each["InstanceId"]], reads.asked[each["InstanceId"]] = reads.listing
        elif call.operation == "get_metric_data":
            for query in call.params["MetricDataQueries"]:
                for dimension in query["MetricStat"]["Metric"]["Dimensions"]:
                    reached = call.time - self.stack.faults.metric_lag
                    reads.metrics.setdefault(dimension["Value"], reached)
