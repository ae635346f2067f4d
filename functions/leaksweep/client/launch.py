"""`Launch`, which keeps an intent alive while a `with` block runs."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from types import TracebackType
from typing import Any, Self, TypeVar, overload

from leaksweep.client import attach, inputs, stops
from leaksweep.client.api import Api, View, gate_unknown
from leaksweep.client.errors import (
    InvalidInput,
    LeaksweepError,
    Refused,
    TeardownFailed,
    Unreachable,
)
from leaksweep.client.heartbeat import Heartbeat, patience_for
from leaksweep.client.standby import Standby
from leaksweep.domain.kinds import EC2
from leaksweep.domain.names import INTENT_TAG, MAX_NODES
from leaksweep.domain.text import printable
from leaksweep.tagger import operations, tags

T = TypeVar("T")

_log = logging.getLogger("leaksweep")
# Stands for a missing argument. A client that is None by mistake must not attach everything.
_PROCESS = object()


class Launch:
    """An open intent, as `Client.launch` and `Client.lease` yield it.

    A thread sends heartbeats while the `with` block runs, and a standby process sends them while
    that thread cannot run. What happens when the block ends depends on the cluster:

    | the cluster              | on a clean exit       | on an exception              |
    |--------------------------|-----------------------|------------------------------|
    | has a ttl, or is forever | recorded as up        | torn down, even if held      |
    | lives on heartbeats      | torn down unless held | torn down unless held        |
    | was already up           | lock released         | lock released, owner alerted |
    | was stopped by leaksweep | kept, with a warning  | kept, with a warning         |

    After starting a teardown, the block waits until every known instance is shutting down or
    terminated, and raises `TeardownFailed` if that cannot be confirmed.

    Attributes:
        id: The intent id.
        name: The cluster's name.
        account: The AWS account that the cluster is in.
        regions: The regions that the cluster may use.
        kinds: The groups of kinds that the intent has enabled.
        tags: The tag to put on everything that you create, as a dict.
        client_token: A `ClientToken` for one RunInstances call and its retries.
        joined: Whether `reuse` found the cluster already up.
        lost: The refusal, if the intent was ended or its lock was taken while the block ran.
        spared: Whether the block left out its teardown, because leaksweep had stopped the cluster.
        view: The intent as a dict: as it was opened, and later as the block left it.
        active: Whether the block is running.
    """

    def __init__(
        self,
        api: Api,
        opened: View,
        warn: Callable[[str], object] = _log.warning,
        standby: bool = True,
    ) -> None:
        """`opened` is the result of `Api.open`. `warn` is called with each warning.

        Without `standby`, only the thread sends heartbeats.
        """
        self.id: str = opened["id"]
        self.name: str = opened["name"]
        self.tags: dict[str, str] = dict(opened["tags"])
        self.regions: list[str] = list(opened["regions"])
        self.account: str = opened["account"]
        self.kinds: list[str] = list(opened.get("kinds", [EC2]))  # An older stack does not say.
        self.joined: bool = opened["joined"]
        self.client_token = inputs.new_token()
        self.lost: Refused | None = None
        self.spared = False
        self.view = opened
        self.active = False
        self._api, self._token, self._warn = api, opened["token"], harmless(warn)
        self._stops = stops.StopWatch(opened, self._warn)
        self._advice_if_unused: str | None = None
        self._leased = opened["lifetime"] == "heartbeat" and not self.joined
        self._is_up = False
        self._delivered: dict[str, bool] = {}
        self._guard, self._process = threading.Lock(), os.getpid()
        self._heartbeat = Heartbeat(
            self.name,
            opened["lease_seconds"],
            self._renew,
            self._warn,
            self._lose,
            Standby(api, opened, self._warn) if standby else None,
        )

    @property
    def instances(self) -> list[str]:
        """The ids of the instances that have been recorded so far."""
        with self._guard:
            return list(self._delivered)

    def tag_specifications(self, spot: bool = False) -> list[dict[str, Any]]:
        """Return the `TagSpecifications` argument for RunInstances.

        It tags the instances, their volumes and their network interfaces. With `spot`, it also tags
        the spot request. While the block runs, a boto3 call that uses them is corrected to tag
        only what it really creates, and what your role may tag.
        """
        attach.watch(self)
        types = [operations.INSTANCE, operations.VOLUME, operations.INTERFACE]
        types += [operations.SPOT_REQUEST] if spot else []
        return list(tags.specified({}, types, self.id)["TagSpecifications"])

    def record(self, instances: Iterable[str]) -> None:
        """Report instance ids, so that a teardown waits for them even before EC2 lists them."""
        ids = inputs.instances(instances)
        with self._guard:
            self._delivered.update((each, False) for each in ids if each not in self._delivered)
        self._heartbeat.hurry()

    def warn(self, message: str) -> None:
        """Give a warning in the way that the block gives its own."""
        self._warn(printable(message, 100_000))

    @overload
    def attach(self, *, kinds: Iterable[str] | None = None) -> None: ...
    @overload
    def attach(self, target: T, kinds: Iterable[str] | None = None) -> T: ...
    def attach(self, target: Any = _PROCESS, kinds: Iterable[str] | None = None) -> Any:
        """Tag and record what `target` creates until the block ends, and return `target`.

        `target` is a boto3 client, resource or session, or the `boto3` module for its default
        session. A session covers only the clients that are made after it was first attached.
        Without `target`, every botocore and aiobotocore client of the process is covered.

        `kinds` names the groups of kinds to tag, as the stack's setting does. The default is `ec2`
        for a target, and every group that the intent has enabled for the whole process.
        """
        groups = None if kinds is None else inputs.kinds(kinds)
        if target is _PROCESS:
            attach.to_process(self, groups or self.kinds)
            self._advice_if_unused = "attach() does not cover the programs that this one starts"
            return None
        attach.to_target(self, target, groups or [EC2])
        self._advice_if_unused = "A session covers only the clients made after it was attached"
        return target

    def warn_if_unused(self, advice: str) -> None:
        """Warn, adding `advice`, if EC2 shows nothing with the tag. Call this after the block."""
        view = self.view
        if view["gate"] is None and not view.get("instances"):
            with suppress(LeaksweepError):
                view = self._api.status(self.id, refresh=True)
        if not (view.get("instances") or view.get("resources") or view.get("unreadable")):
            self._warn(f"WARNING: EC2 shows nothing with the tag {INTENT_TAG}={self.id}. {advice}")

    def __enter__(self) -> Self:
        self.active = True
        self._stops.read(self.view)
        if self.joined and self.view["expires_at"]:
            self._warn(
                f"joined {self.name}, whose {self.view['lifetime']} lifetime stays and runs until "
                f"{self.view['expires_at']}: `leaksweep extend {self.id} 8h` adds to it"
            )
        self._heartbeat.start()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if os.getpid() != self._process:
            return  # Only the process that opened the intent may end it, not a forked child.
        if isinstance(error, SystemExit) and error.code in (0, None):
            error = None
        self.active = False
        attach.detach(self)
        self._heartbeat.stop()
        if error is None and not self._leased:
            self._up()
        elif error is not None and self.joined:
            self._give_back(error)
        else:
            self._tear_down(error)
        if error is None and self._advice_if_unused and not self.instances:
            self.warn_if_unused(self._advice_if_unused)

    def _renew(self) -> None:
        self._deliver()
        # A `lease` block ends in a teardown, never in `up`, so send `up` at its first instance.
        if self._leased and not self._is_up and self._has_instances():
            self._heard(self._api.up(self.id, self._token))
            self._is_up = True

    def _has_instances(self) -> bool:
        return bool(self.instances or (self._api.find(self.id) or {}).get("instances"))

    def _deliver(self) -> None:
        ids, patience = self._undelivered(), patience_for(self._heartbeat.lease)
        try:
            view = self._api.renew(self.id, self._token, ids, patience=patience)
        except InvalidInput as error:
            if error.code != "too_large":
                raise
            # Too many ids. Send the heartbeat without them: their tag still identifies them.
            view = self._api.renew(self.id, self._token, patience=patience)
        self._heard(view)
        with self._guard:
            self._delivered.update(dict.fromkeys(ids, True))

    def _heard(self, view: View) -> None:
        self._heartbeat.lease = view["lease_seconds"]
        self._stops.read(view, heartbeat=True)

    def _undelivered(self) -> list[str]:
        with self._guard:
            return [each for each, done in self._delivered.items() if not done][:MAX_NODES]

    def _lose(self, refusal: Refused) -> None:
        self._warn(f"WARNING: {self.name} is no longer this launch's: {refusal}")
        self.lost = refusal

    def _up(self) -> None:
        try:
            self.view = self._insist_on_up()
        except Refused:
            raise
        except LeaksweepError as error:
            fate = "stays locked for a lease" if self.joined else "will be torn down"
            raise type(error)(
                f"{self.name} was launched, but that could not be recorded: {error}. It {fate} "
                f"unless you run `leaksweep up {self.id} --token {self._token}`",
                error.code,
                self.id,
            ) from error
        self._stops.read(self.view)

    def _insist_on_up(self) -> View:
        """Retry `up` for half a lease, since a launch that is never recorded is torn down."""
        deadline = time.monotonic() + self._heartbeat.lease / 2
        while True:
            try:
                return self._api.up(self.id, self._token, self._undelivered())
            except Unreachable:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(1)

    def _give_back(self, error: BaseException) -> None:
        try:
            self.view = self._fail(error, wait=False)
        except LeaksweepError as problem:
            self._warn(f"the lock on {self.name} was not given back: {problem}")

    def _fail(self, error: BaseException, wait: bool) -> View:
        return self._api.fail(self.id, self._token, self._undelivered(), _describe(error), wait)

    def _tear_down(self, error: BaseException | None) -> None:
        try:
            try:
                if stopped := self._stopped(failed=error is not None):
                    self._spare(stopped, error)
                elif error is None or self._leased:
                    self.view = self._down(error)
                else:
                    self.view = self._fail(error, wait=True)
            except TeardownFailed:
                raise
            except LeaksweepError as problem:
                raise gate_unknown(self.id, problem) from problem
        except TeardownFailed as failure:
            if error is not None:
                failure.launch_error = error
                failure.add_note(f"The launch had failed with {_describe(error)}")
                if failure.__cause__ and failure.__cause__.__context__ is None:
                    failure.__cause__.__context__ = error  # So that a traceback shows both.
            raise

    def _stopped(self, failed: bool) -> View | None:
        """Return the intent if its cluster was stopped, which may be what ended the job."""
        if "stop" not in self.view:
            return None  # An older stack stops nothing.
        try:
            view = self._api.find(self.id)
        except LeaksweepError:
            if self._stops.possible:
                raise  # Without an answer, a teardown could delete disks that were to be kept.
            return None
        if view is None or view["ended_at"]:
            return None
        return view if stops.is_stopped(view) or (failed and self._stops.happened) else None

    def _spare(self, view: View, error: BaseException | None) -> None:
        """Write nothing. Once the heartbeats have ended, the sweeper keeps the cluster parked."""
        self.view, self.spared = view, True
        self._stops.read(view)
        self._warn(stops.left_alone(view))
        if error is not None:
            error.add_note(stops.left_alone(view))

    def _down(self, error: BaseException | None) -> View:
        if self._undelivered():
            with suppress(Refused):  # If the intent has ended, the teardown finds them by tag.
                self._deliver()
        reason = f"its job failed: {_describe(error)}" if error else "its job finished"
        view = self._api.down(self.id, reason=reason, unless_held=True)
        if view["gate"] is None:
            self._warn(f"{self.name} stays up, since it is held by {view['held_by']}")
        return view


def harmless(warn: Callable[[str], object]) -> Callable[[str], None]:
    """Wrap `warn` so that its failure, as on a closed pipe, cannot stop a heartbeat or launch."""

    def attempt(message: str) -> None:
        with suppress(Exception, SystemExit):
            warn(message)

    return attempt


def _describe(error: BaseException) -> str:
    return printable(f"{type(error).__name__}: {error}".removesuffix(": "), 300)
