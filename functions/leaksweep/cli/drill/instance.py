"""A drill's instance: launching, watching and removing it and its snapshots, as the caller."""

import math
import secrets
from collections.abc import Mapping
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from leaksweep.cli.drill.plan import Plan
from leaksweep.cloud.calls import Json, code_of, every, explain, filters
from leaksweep.cloud.clock import Clock
from leaksweep.domain.basics.durations import MINUTE
from leaksweep.domain.basics.undo_tags import SOURCE_TAG
from leaksweep.domain.observe.resources import DOWN, STOPPED, UNSEEN

EC2_ERRORS = (BotoCoreError, ClientError)
# Refusals that may concern only the type: the zone lacks it, or the account may not use it.
_TRY_ANOTHER_TYPE = (
    "InsufficientInstanceCapacity",
    "InvalidParameterCombination",
    "UnauthorizedOperation",
    "Unsupported",
)
_DENIED = ("AuthFailure", "OperationNotPermitted", "RequestExpired", "UnauthorizedOperation")
_PATIENCE = 2 * MINUTE  # For EC2 to show a new instance, and take the call to terminate it.
_PAUSE = 2


class Instance:
    def __init__(self, ec2: Any, plan: Plan, clock: Clock) -> None:
        self._ec2, self._plan, self._clock = ec2, plan, clock
        self._tags: Mapping[str, str] = {}
        self._tokens: set[str] = set()
        self._unanswered = False  # A launch may have worked without our hearing of it.
        self.type: str | None = None
        # By id. An emulator may launch a second instance when the SDK repeats its request.
        self.states: dict[str, str] = {}
        self.was_stopped = False
        self.snapshots: dict[str, str] = {}  # The state of each that was seen and is not deleted.

    @property
    def id(self) -> str | None:
        return next(iter(self.states), None)

    @property
    def running(self) -> list[str]:
        """The ids that have not been seen shutting down or terminated."""
        return [each for each, state in self.states.items() if state not in DOWN]

    def launch(self, tags: Mapping[str, str], lifetime: float) -> None:
        """Launch the first type that EC2 accepts, or raise the first type's refusal."""
        self._tags, refusals = tags, []
        for name in self._plan.images:
            self._unanswered = True
            try:
                reply = self._ec2.run_instances(**self._request(name, lifetime))
            except ClientError as error:
                self._unanswered = _may_have_launched(error)
                if self._unanswered or code_of(error) not in _TRY_ANOTHER_TYPE:
                    raise
                refusals.append(error)
            else:
                self.states = {each["InstanceId"]: UNSEEN for each in reply["Instances"]}
                self.type, self._unanswered = name, False
                return
        raise refusals[0]

    def _request(self, name: str, lifetime: float) -> Json:
        self._tokens.add(token := secrets.token_hex(16))
        tags = {"Name": "leaksweep drill", **self._tags}
        interface = {
            "DeviceIndex": 0,
            "SubnetId": self._plan.subnet,
            "AssociatePublicIpAddress": False,
            "DeleteOnTermination": True,
        }
        return {
            "ImageId": self._plan.images[name],
            "InstanceType": name,
            "MinCount": 1,
            "MaxCount": 1,
            "ClientToken": token,
            "NetworkInterfaces": [interface],
            "MetadataOptions": {"HttpTokens": "required"},
            "TagSpecifications": [
                {
                    "ResourceType": "instance",
                    "Tags": [{"Key": key, "Value": value} for key, value in tags.items()],
                }
            ],
            # The last resort, if this process is killed and the stack does not work.
            "InstanceInitiatedShutdownBehavior": "terminate",
            "UserData": f"#!/bin/sh\nshutdown -h +{math.ceil(lifetime / MINUTE)}\n",
        }

    def look(self) -> str:
        """Ask EC2, and return the instance's state."""
        self._note(self._describe({"instance-id": list(self.states)}))
        return next(iter(self.states.values()))

    def look_for_snapshots(self) -> dict[str, str]:
        wanted = filters({f"tag:{SOURCE_TAG}": list(self.states)})
        found = every(
            self._ec2, "describe_snapshots", "Snapshots", OwnerIds=["self"], Filters=wanted
        )
        self.snapshots |= {each["SnapshotId"]: each["State"] for each in found}
        return self.snapshots

    def remove_snapshots(self) -> str | None:
        """Return why one may be left. One that was only just asked for takes time to show."""
        deadline = self._clock.now() + _PATIENCE * self.was_stopped
        try:
            while not self.look_for_snapshots() and self._clock.now() < deadline:
                self._clock.sleep(_PAUSE)
            for each in list(self.snapshots):
                self._ec2.delete_snapshot(SnapshotId=each)
                del self.snapshots[each]
        except EC2_ERRORS as error:
            return explain(error)
        return None

    def remove(self) -> str | None:
        """Return None once nothing of ours runs, or else the reason why something may."""
        deadline = self._clock.now() + _PATIENCE
        while self._tokens:
            try:
                trouble = self._terminate()
            except EC2_ERRORS as error:
                trouble = explain(error)
                if code_of(error) in _DENIED:
                    deadline = 0
            if not (self.running or self._unanswered):
                break
            if self._clock.now() >= deadline:
                return trouble
            self._clock.sleep(_PAUSE)
        return None

    def _terminate(self) -> str:
        """Terminate what runs, and say what is wrong if it is not then seen to go."""
        try:
            self._find()
        except EC2_ERRORS:
            if not self.running:  # Otherwise terminating it matters more than looking first.
                raise
        if not self.running:
            return "EC2 did not answer the launch, and has shown no instance since"
        self._ec2.terminate_instances(InstanceIds=self.running)
        self.look()
        return "EC2 accepted the call to terminate it, but does not show it shutting down"

    def _find(self) -> None:
        """Look for what our requests launched. The tag is no proof, since anyone can copy it."""
        tagged = self._describe({f"tag:{key}": [value] for key, value in self._tags.items()})
        self._note([each for each in tagged if each.get("ClientToken") in self._tokens])
        if self.states:
            self._unanswered = False
            self.look()

    def _describe(self, wanted: Mapping[str, list[str]]) -> list[Json]:
        found = every(self._ec2, "describe_instances", "Reservations", Filters=filters({**wanted}))
        return [each for reservation in found for each in reservation["Instances"]]

    def _note(self, described: list[Json]) -> None:
        for each in described:
            state = each["State"]["Name"]
            self.was_stopped |= state == STOPPED
            # No instance comes back, so an answer that says so is a stale one.
            if state in DOWN or self.states.get(each["InstanceId"]) not in DOWN:
                self.states[each["InstanceId"]] = state


def _may_have_launched(error: ClientError) -> bool:
    """A refusal is certain unless it is a server's fault, or answers a repeated request."""
    if code_of(error) == "InsufficientInstanceCapacity":
        return False
    metadata = error.response.get("ResponseMetadata", {})
    return bool(metadata.get("HTTPStatusCode", 0) >= 500 or metadata.get("RetryAttempts"))
