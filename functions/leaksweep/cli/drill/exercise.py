"""One drill: leaks the instance, follows each step, and cleans up whatever happens.

It only reads from the stack while it waits. A sweep or a refresh would do the schedule's work.
"""

import secrets
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from leaksweep.cli import options, terminal
from leaksweep.cli.drill.instance import EC2_ERRORS, Instance
from leaksweep.cli.drill.plan import KEEP_DISKS, Timing
from leaksweep.cli.drill.steps import Facts, Finding, NotYet, Step
from leaksweep.client.api import Api
from leaksweep.client.errors import AccessDenied, LeaksweepError, NotFound, Refused
from leaksweep.cloud.calls import code_of, explain
from leaksweep.cloud.clock import Clock
from leaksweep.domain.basics.durations import format_duration
from leaksweep.domain.basics.names import INTENT_TAG
from leaksweep.domain.basics.undo_tags import SOURCE_TAG
from leaksweep.integrations import process

_ENDING = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM")
_NAP = 0.5  # Seconds between two looks for a signal.
_UNAUTHORIZED = "UnauthorizedOperation"
_LAUNCH_FIX = (
    "Check that your credentials may call ec2:RunInstances and ec2:CreateTags, "
    "or try another --subnet or --region."
)


class _Stop(Exception):
    """No later step can be checked. The argument says why."""


@dataclass
class Exercise:
    client: Api
    instance: Instance
    region: str
    timing: Timing
    clock: Clock
    interrupted: Callable[[], bool]
    name: str = field(default_factory=lambda: f"drill-{secrets.token_hex(4)}")
    intent: str | None = None
    findings: dict[str, Finding] = field(default_factory=dict)

    def run(self, steps: tuple[Step, ...]) -> None:
        """Fill in `findings`, which then has "launched", each of the steps, and "removed"."""
        steps = tuple(step for step in steps if step.name in self.timing.limits)
        try:
            self._record("launched", self._leak())
            for step in steps:
                self._record(step.name, self._follow(step))
        except _Stop as stop:
            for name in ("launched", *(step.name for step in steps)):
                self.findings.setdefault(name, Finding(None, f"not checked, because {stop}"))
        finally:
            say("making sure that the instance is gone and the intent has ended")
            self.findings["removed"] = removed = self._clean_up()
            if not removed.ok:  # Said here, since an error may be about to replace the report.
                say(f"{removed.detail}. {removed.fix}")

    def _record(self, name: str, finding: Finding) -> None:
        self.findings[name] = finding
        if finding.ok is False:
            raise _Stop(f"the step {name} failed")

    def _leak(self) -> Finding:
        """Leave a cluster up past its ttl. Unlike a silent launcher, that is not the breaker's."""
        keep = KEEP_DISKS if self.timing.keeps_disks else None
        opened = self.client.open(
            self.name, regions=[self.region], ttl="1s", nodes=1, keep_disks=keep
        )
        self.intent = opened["id"]
        self._stop_if_interrupted()
        try:
            self.instance.launch(opened["tags"], self.timing.last_resort)
        except EC2_ERRORS as error:
            return Finding(False, f"RunInstances failed: {explain(error)}", _LAUNCH_FIX)
        say(f"launched {self.instance.id} under the intent {self.intent}")
        with suppress(Refused):  # A grace of seconds may be over already, and the steps will tell.
            self.client.up(opened["id"], opened["token"])
        return Finding(True, f"{self.instance.id} ({self.instance.type}) in {self.region}")

    def _follow(self, step: Step) -> Finding:
        limit, began = self.timing.limits[step.name], self.clock.now()
        if step.awaits:
            say(f"waiting up to {format_duration(limit)} for {step.awaits}")
        sweeps: list[str | None] = []
        while True:
            self._stop_if_interrupted()
            overdue = self.clock.now() - began >= limit
            try:
                verdict = step.judge(self._look(sweeps))
            except (LeaksweepError, *EC2_ERRORS) as error:
                if overdue or isinstance(error, AccessDenied) or code_of(error) == _UNAUTHORIZED:
                    detail = f"could not be checked: {explain(error)}"
                    fix = "Check your credentials and your network, and run the drill again."
                    self.findings[step.name] = Finding(None, detail, fix)
                    raise _Stop(f"the step {step.name} could not be followed") from error
            else:
                if not isinstance(verdict, NotYet):
                    return verdict
                if overdue:
                    detail = f"after {format_duration(limit)}, {verdict.detail}"
                    return Finding(False, detail, verdict.fix)
            self._pause()

    def _look(self, sweeps: list[str | None]) -> Facts:
        """`sweeps` gathers the time of the last sweep, as each look of this step has found it."""
        intent = self.intent or ""
        # EC2 comes first, so that the story already has whatever made the instance go.
        state = self.instance.look()
        story, info = self.client.explain(intent)[0], self.client.info()
        sweeps.append(info["last_sweep"])
        return Facts(
            instance=self.instance.id or "",
            state=state,
            was_stopped=self.instance.was_stopped,
            snapshots=self.instance.look_for_snapshots,
            story=story,
            info=info,
            # It is enough that the schedule was silent for the second half of the wait.
            last_sweep_before=sweeps[len(sweeps) // 2],
            unsent=lambda: self.client.unsent_alerts(intent),
        )

    def _pause(self) -> None:
        until = self.clock.now() + self.timing.poll
        while self.clock.now() < until and not self.interrupted():
            self.clock.sleep(_NAP)

    def _stop_if_interrupted(self) -> None:
        if self.interrupted():
            raise _Stop("the drill was interrupted")

    def _clean_up(self) -> Finding:
        """The instance goes first, or a stack in report mode would ask for an approval."""
        left: dict[str, str] = {}  # What is wrong, with the command that puts it right.
        try:
            if trouble := self.instance.remove():
                left[f"the drill's instance may still be running ({trouble})"] = self._removal()
        finally:
            if trouble := self._end_intent():
                command = options.command("down", self.intent or self.name, "--yes", "--no-wait")
                left[f"the drill's intent may not have ended ({trouble})"] = command
        may_have_one = self.timing.keeps_disks and self.instance.id
        if may_have_one and (trouble := self.instance.remove_snapshots()):
            later = f"a working stack deletes it after {KEEP_DISKS}"
            left[f"its snapshot may be left ({trouble}), though {later}"] = self._deletion()
        if left:
            return Finding(False, ", and ".join(left), f"Run: {'; '.join(left.values())}")
        gone = "the instance is terminated or shutting down" if self.instance.id else "nothing ran"
        gone += ", no snapshot of it is left" if may_have_one else ""
        return Finding(True, f"{gone}, and the intent has ended")

    def _end_intent(self) -> str | None:
        """An instance that we could not remove must not wait for a snapshot."""
        keep, reason = "off" if self.timing.keeps_disks else None, "the drill is over"
        try:
            self.client.down(self.intent or self.name, wait=False, reason=reason, keep_disks=keep)
        except NotFound:
            return None  # It was never opened.
        except LeaksweepError as error:
            return str(error)
        return None

    def _removal(self) -> str:
        if running := self.instance.running:
            return self._aws("terminate-instances", "--instance-ids", *running)
        ours = f"Name=tag:{INTENT_TAG},Values={self.intent}"
        find = ("describe-instances", "--filters", ours)
        ids = "Reservations[].Instances[].InstanceId"
        return self._for_each(find, ids, "terminate-instances", "--instance-ids")

    def _deletion(self) -> str:
        ours = f"Name=tag:{SOURCE_TAG},Values={','.join(self.instance.states)}"
        find = ("describe-snapshots", "--owner-ids", "self", "--filters", ours)
        return self._for_each(find, "Snapshots[].SnapshotId", "delete-snapshot", "--snapshot-id")

    def _for_each(self, find: tuple[str, ...], ids: str, remove: str, flag: str) -> str:
        listing = self._aws(*find, "--query", ids, "--output", "text")
        return f'for id in $({listing}); do {self._aws(remove)} {flag} "$id"; done'

    def _aws(self, *words: str) -> str:
        profile = ("--profile", options.chosen.profile) if options.chosen.profile else ()
        return shlex.join(["aws", "ec2", *words, "--region", self.region, *profile])


@contextmanager
def deferring_signals() -> Iterator[Callable[[], bool]]:
    """Yield a function that tells whether one has come. None of them can cut a call short."""
    caught: list[int] = []
    with process.handling(process.heeded(*_ENDING), lambda number, _: caught.append(number)):
        yield lambda: bool(caught)


def say(message: str) -> None:
    with suppress(OSError):  # The terminal may have gone, and the drill must still clean up.
        terminal.warn(message)
