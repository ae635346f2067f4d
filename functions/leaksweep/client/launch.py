"""`Launch`, which keeps an intent alive while a `with` block runs."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from types import TracebackType
from typing import Any, Self, TypeVar, overload

from leaksweep.client import attach, inputs
from leaksweep.client.api import Api
from leaksweep.client.errors import (
    InvalidInput,
    LeaksweepError,
    Refused,
    TeardownFailed,
    Unreachable,
)
from leaksweep.client.gate import gate_unknown, not_ended
from leaksweep.client.heartbeat import Heartbeat, patience_for
from leaksweep.client.standby import Standby
from leaksweep.domain.basics.names import INTENT_TAG, MAX_NODES
from leaksweep.domain.basics.replies import IntentView, StopView
from leaksweep.domain.basics.text import printable
from leaksweep.tagger import operations, tags

T = TypeVar("T")

_log = logging.getLogger("leaksweep")
# Stands for a missing argument. A client that is None by mistake must not attach everything.
_PROCESS = object()


class Launch:
    """An open intent, as `Client.launch` and `Client.lease` yield it.

    A thread sends heartbeats while the `with` block runs, and a standby process sends them while
    that thread cannot run. When the block ends, it reports how, and the stack decides what becomes
    of the cluster. If that is a teardown, the block waits until every known instance is shutting
    down or terminated, and raises `TeardownFailed` if that cannot be confirmed.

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
        outcome: After the block, what the stack decided, as `Api.report_exit` describes it.
        spared: Whether the cluster outlives a block that would normally have ended it.
        view: The intent as a dict: as it was opened, and later as the block left it.
        active: Whether the block is running.
    """

    def __init__(
        self,
        api: Api,
        opened: IntentView,
        warn: Callable[[str], object] = _log.warning,
        standby: bool = True,
        *,
        inform: Callable[[str], object] = _log.info,
        failover: bool = False,
        on_teardown: Callable[["Launch"], object] = lambda _: None,
    ) -> None:
        """`opened` is the result of `Api.open`. `warn` gets each warning, and `inform` other news.

        Without `standby`, only the thread sends heartbeats. With `failover`, a block that fails
        raises its own error only if it is safe to launch elsewhere. `on_teardown` is called once
        the stack has ended the intent for this block, before the wait at the gate.
        """
        self.id: str = opened["id"]
        self.name: str = opened["name"]
        self.tags: dict[str, str] = dict(opened["tags"])
        self.regions: list[str] = list(opened["regions"])
        self.account: str = opened["account"]
        self.kinds: list[str] = list(opened["kinds"])
        self.joined: bool = opened["joined"]
        self.client_token = inputs.new_token()
        self.lost: Refused | None = None
        self.outcome: str | None = None
        self.view = opened
        self.active = False
        self._api, self._token, self._warn = api, opened["token"], harmless(warn)
        self._inform, self._failover, self._on_teardown = harmless(inform), failover, on_teardown
        self._said: list[str] = []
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
    def spared(self) -> bool:
        return self.outcome in ("stays", "parked") or (self.outcome == "up" and self._leased)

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

        `kinds` names the groups of kinds to tag, as the stack's setting does. The default is every
        group that the intent has enabled.
        """
        groups = self.kinds if kinds is None else inputs.kinds(kinds)
        if target is _PROCESS:
            attach.to_process(self, groups)
            self._advice_if_unused = "attach() does not cover the programs that this one starts"
            return None
        attach.to_target(self, target, groups)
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
        self._pass_on(self.view["notes"])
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
        self.finish(error)

    def finish(self, error: BaseException | None = None) -> None:
        """End the block: stop the heartbeats, and report that it succeeded or had this error."""
        self.active = False
        attach.detach(self)
        self._heartbeat.stop()
        try:
            if self._report(error):
                self._follow(failed=error is not None)
        except TeardownFailed as failure:
            if error is not None:
                failure.launch_error = error
                failure.add_note(f"The launch had failed with {_describe(error)}")
                if failure.__cause__ and failure.__cause__.__context__ is None:
                    failure.__cause__.__context__ = error  # So that a traceback shows both.
            raise
        if error is None and self._advice_if_unused and not self.instances:
            self.warn_if_unused(self._advice_if_unused)

    def _renew(self) -> None:
        self._deliver()
        # A `lease` block ends in a teardown, never in `up`, so send `up` at its first instance.
        if self._leased and not self._is_up and self._has_instances():
            self._heard(self._api.up(self.id, self._token))
            self._is_up = True

    def _has_instances(self) -> bool:
        return bool(self.instances or ((view := self._api.find(self.id)) and view["instances"]))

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

    def _heard(self, view: IntentView) -> None:
        self._heartbeat.lease = view["lease_seconds"]
        self._pass_on(
            [*view["notes"], *([_stop_began(view, view["stop"])] if view["stop"] else [])]
        )

    def _pass_on(self, news: list[str]) -> None:
        """Warn of what the last answer did not say already."""
        for each in news:
            if each not in self._said:
                self._warn(each)
        self._said = news

    def _undelivered(self) -> list[str]:
        with self._guard:
            return [each for each, done in self._delivered.items() if not done][:MAX_NODES]

    def _lose(self, refusal: Refused) -> None:
        self._warn(f"WARNING: {self.name} is no longer this launch's: {refusal}")
        self.lost = refusal

    def _report(self, error: BaseException | None) -> bool:
        """Tell the stack how the block ended, and return whether it answered."""
        to_stay = error is None and not self._leased
        try:
            # A launch that is never recorded is torn down, so that report is worth insisting on.
            self.view = self._insist(error, self._heartbeat.lease / 2 if to_stay else 0)
        except LeaksweepError as problem:
            if to_stay and isinstance(problem, Refused):
                raise
            if to_stay:
                raise self._unrecorded(problem) from problem
            if not self.joined:
                raise gate_unknown(self.id, problem) from problem
            self._warn(f"the lock on {self.name} was not given back: {problem}")
            return False
        return True

    def _insist(self, error: BaseException | None, seconds: float) -> IntentView:
        deadline = time.monotonic() + seconds
        while True:
            try:
                return self._api.report_exit(
                    self.id,
                    self._token,
                    self._undelivered(),
                    failed=error is not None,
                    error="" if error is None else _describe(error),
                    failover=self._failover and error is not None,
                )
            except Unreachable:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(1)

    def _unrecorded(self, problem: LeaksweepError) -> LeaksweepError:
        fate = "stays locked for a lease" if self.joined else "may be stopped or torn down"
        return type(problem)(
            f"{self.name} was launched, but that could not be recorded: {problem}. It {fate} "
            f"unless you run `leaksweep up {self.id} --token {self._token}`",
            problem.code,
            self.id,
        )

    def _follow(self, failed: bool) -> None:
        """Say what the stack decided, and wait for a teardown that it has begun."""
        self.outcome, text = self.view["outcome"], self.view["outcome_text"]
        self._pass_on(self.view["notes"])
        (self._warn if self.spared else self._inform)(text)
        if self.outcome == "too_late":
            self.lost = Refused(text, "ended", self.id)
            if not (failed or self._leased):
                raise self.lost
        if self.outcome == "ended":
            self._on_teardown(self)
        elif failed and self._failover:
            raise not_ended(self.id, text)
        if self.view["ended_at"]:
            self._wait_at_gate(must_open=failed and self._failover)

    def _wait_at_gate(self, must_open: bool) -> None:
        try:
            self.view = self._api.wait_at_gate(self.id)
        except TeardownFailed as failure:
            if must_open or not failure.needs_approval:
                raise
            with suppress(LeaksweepError):
                self.view = self._api.status(self.id)
            self._warn(f"WARNING: {failure}")
        except LeaksweepError as problem:
            raise gate_unknown(self.id, problem) from problem


def _stop_began(view: IntentView, stop: StopView) -> str:
    why = "it was idle" if stop["cause"] == "idle" else "its lifetime ran out"
    return (
        f"WARNING: leaksweep began to stop {view['name']} at {stop['since']}, because "
        f"{why}. See `leaksweep status {view['id']}`"
    )


def harmless(warn: Callable[[str], object]) -> Callable[[str], None]:
    """Wrap `warn` so that its failure, as on a closed pipe, cannot stop a heartbeat or launch."""

    def attempt(message: str) -> None:
        with suppress(Exception, SystemExit):
            warn(message)

    return attempt


def _describe(error: BaseException) -> str:
    return printable(f"{type(error).__name__}: {error}".removesuffix(": "), 300)
