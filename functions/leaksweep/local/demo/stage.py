"""What the scenes play on: the stack, a faulty EC2, and a view of the truth behind it."""

import json
from collections.abc import Sequence
from typing import Any

from leaksweep.cloud.calls import Json
from leaksweep.domain.basics.undo_tags import UNDO_TAG
from leaksweep.local.account import Place
from leaksweep.local.demo.timeline import Timeline
from leaksweep.local.faults import FaultyEc2
from leaksweep.local.stack import Stack

REGIONS = ("us-east-1", "us-east-2", "us-west-2")


class Stage:
    def __init__(self, stack: Stack, faults: FaultyEc2, true_url: str) -> None:
        self.url, self.faults = stack.url, faults
        self.wanted: set[str] = set()  # These may outlive the demo.
        self.forgotten: set[str] = set()  # So may these, if they are stopped.
        self._clients = stack.clients
        self._truth = {
            r: stack.session.create_client("ec2", r, endpoint_url=true_url) for r in REGIONS
        }
        self._timelines: dict[str, Timeline] = {}

    def ec2(self, region: str) -> Any:
        """Return EC2 as launchers and the stack see it, faults and all."""
        return self.aws("ec2", region)

    def aws(self, service: str, region: str) -> Any:
        return self._clients(service, region, None)

    def place(self, region: str) -> Place:
        return Place(self._clients, region)

    def instances(self, regions: Sequence[str] = REGIONS) -> dict[str, str]:
        """Return the state of every instance, read past the faults."""
        return {
            instance["InstanceId"]: instance["State"]["Name"]
            for region in regions
            for reservation in self._truth[region].describe_instances()["Reservations"]
            for instance in reservation["Instances"]
        }

    def snapshots(self, intent_id: str) -> list[str]:
        """Return the ids of those that keep an intent's disks."""
        kept = [{"Name": f"tag:{UNDO_TAG}", "Values": [intent_id]}]
        replies = (each.describe_snapshots(Filters=kept) for each in self._truth.values())
        return [each["SnapshotId"] for reply in replies for each in reply["Snapshots"]]

    def has_leaked(self, instance: str, state: str) -> bool:
        at_rest = state == "terminated" or (state == "stopped" and instance in self.forgotten)
        return not (at_rest or instance in self.wanted)

    def listen(self, name: str, timeline: Timeline) -> None:
        """Send the events about a cluster to a timeline."""
        self._timelines[name] = timeline

    def receive(self, notification: Json) -> None:
        event = json.loads(notification["Message"])
        if timeline := self._timelines.get(event["name"]):
            timeline.hear(event)
