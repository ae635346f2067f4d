"""What counts as proof of each step of a drill, and what to do when it does not come."""

from collections.abc import Callable
from dataclasses import dataclass

from leaksweep.cli import options
from leaksweep.client.api import View
from leaksweep.domain.basics.names import SWEEPER
from leaksweep.domain.observe.resources import COMPLETED, DOWN, UNSEEN

_DENIALS = ("UnauthorizedOperation", "AccessDenied")
_AGAIN = "Leave the drill's intent and instance alone, and run the drill again."
_REPORT_MODE = "Deploy with Mode=enforce, and run the drill again."


@dataclass(frozen=True)
class Facts:
    """One look at the drill."""

    instance: str
    state: str  # As EC2 shows it to the caller.
    was_stopped: bool  # At this look or an earlier one.
    snapshots: Callable[[], dict[str, str]]  # Their states, by id. It asks EC2 when it is called.
    story: View  # As `leaksweep explain` gives it.
    info: View
    last_sweep_before: str | None  # When the stack had last swept as this step began.
    # It asks when it is called, so its answer is never older than the story.
    unsent: Callable[[], list[View]]

    def when(self, event: str) -> str | None:
        return next((e["time"] for e in self.story["history"] if e["event"] == event), None)


@dataclass(frozen=True)
class Finding:
    ok: bool | None  # None: it could not be checked.
    detail: str
    fix: str = ""


@dataclass(frozen=True)
class NotYet:
    """What to report if the step's time runs out first."""

    detail: str
    fix: str


Verdict = Finding | NotYet


@dataclass(frozen=True)
class Step:
    name: str
    awaits: str
    judge: Callable[[Facts], Verdict]


def _seen(facts: Facts) -> Verdict:
    """Nobody has told leaksweep the instance's id, so only a listing by tag can have found it."""
    members = (each for each in facts.story["instances"] if each["id"] == facts.instance)
    member = next((each for each in members if each["state"] != UNSEEN), None)
    if member is None:
        fix = f"Run {_command('doctor')}, which says whether the stack can read the region."
        return _disturbed(facts) or _awaiting_sweep(facts, "no sweep has found the instance", fix)
    if member["standing"] != "member":
        detail = f"the instance counts as {member['standing']}, not as a member: {member['note']}"
        return Finding(False, detail, "Check whether anything in the account changes new tags.")
    return Finding(True, f"a sweep found {facts.instance} by its tag")


def _warned(facts: Facts) -> Verdict:
    if at := facts.when("suspect"):
        return _published(facts, "suspect", at)
    detail = f"the intent has not become suspect ({facts.story['reason']})"
    return _disturbed(facts) or _awaiting_sweep(facts, detail, _read_the_log("sweeper"))


def _ended(facts: Facts) -> Verdict:
    if facts.story["ended_by"] == SWEEPER:
        return Finding(True, f"the sweeper ended the intent at {facts.story['ended_at']}")
    if facts.story["needs_approval"] and not facts.story["ended_by"]:
        detail = "the intent is waiting for an operator's approval"
        return Finding(False, detail, f"Run {_command('status')} to see what else waits, and why.")
    return _disturbed(facts) or _switched_off(facts) or _in_grace(facts)


def _would_end(facts: Facts) -> Verdict:
    if at := facts.when("would_end"):
        detail = f"the sweeper would have ended the intent at {at}, but report mode ends nothing"
        return Finding(None, detail, _REPORT_MODE)
    if facts.info["mode"] != "report":
        return Finding(False, "the stack left report mode", "Run the drill again.")
    return _disturbed(facts) or _in_grace(facts)


def _in_grace(facts: Facts) -> NotYet:
    detail = f"the intent's grace has not run out (next: {facts.story['next']['step']})"
    fix = f"Grace starts again after a failed probe or a missed sweep: run {_command('doctor')}."
    return _awaiting_sweep(facts, detail, fix)


def _stopped(facts: Facts) -> Verdict:
    if facts.was_stopped:
        return Finding(True, "EC2 showed the instance as stopped")
    if facts.state in DOWN and facts.snapshots():
        return Finding(True, "the worker saw it stopped, between two of the drill's own looks")
    return _awaiting_worker(facts, "stop it", "ec2:DescribeInstanceAttribute and ec2:StopInstances")


def _saved(facts: Facts) -> Verdict:
    states = facts.snapshots()
    if done := [each for each, state in states.items() if state == COMPLETED]:
        return Finding(True, f"EC2 shows the snapshot {done[0]} as completed")
    if states and not facts.story["last_error"]:
        detail = ", and ".join(f"{each} is in the state {state}" for each, state in states.items())
        return NotYet(detail, "EC2 can be slow to finish a snapshot: run the drill again.")
    return _awaiting_worker(facts, "snapshot it", "ec2:CreateSnapshots and ec2:CreateTags")


def _terminated(facts: Facts) -> Verdict:
    if facts.state in DOWN and facts.when("deleting"):
        return Finding(True, f"the worker terminated it, and EC2 shows it as {facts.state}")
    return _awaiting_worker(facts, "terminate it", "ec2:TerminateInstances")


def _awaiting_worker(facts: Facts, task: str, actions: str) -> Verdict:
    error = facts.story["last_error"] or ""
    if any(code in error for code in _DENIALS):
        fix = (
            f"Allow the role in the stack's output TeardownRole to call {actions}: "
            "look for a service control policy or a permissions boundary that denies it."
        )
        return Finding(False, f"the worker was denied: {error}", fix)
    if facts.state in DOWN:
        return NotYet(f"the instance is going, but the worker did not {task}", _AGAIN)
    if error:
        detail, fix = f"the worker failed: {error}", _read_the_log("teardown")
        final = facts.story["state"] == "teardown_failed"
        return _switched_off(facts) or (
            Finding(False, detail, fix) if final else NotYet(detail, fix)
        )
    fix = "Check the teardown function's queue trigger, its log and the Lambda concurrency quota."
    return _switched_off(facts) or NotYet(f"the instance still waits for a worker to {task}", fix)


def _confirmed(facts: Facts) -> Verdict:
    if facts.state != "terminated":
        fix = "Run the drill again. If the instance stays like this, ask AWS Support."
        return NotYet(f"EC2 still shows the instance as {facts.state}", fix)
    if at := facts.when("torn_down"):
        return Finding(True, f"leaksweep saw the instance terminated at {at}")
    detail = f"leaksweep has not seen that the instance is gone ({facts.story['reason']})"
    return _awaiting_sweep(facts, detail, _read_the_log("teardown"))


def _alerted(event: str, kind: str) -> Callable[[Facts], Verdict]:
    """Judge the alert that was raised along with an event that an earlier step has seen."""
    return lambda facts: _published(facts, kind, facts.when(event))


def _not_in_report_mode(what: str) -> Callable[[Facts], Verdict]:
    return lambda _: Finding(None, f"not checked, because report mode {what}")


def _published(facts: Facts, kind: str, raised_at: str | None) -> Verdict:
    """An alert is stored with its entry in the history, and stays until every topic has it."""
    waiting = next((alert for alert in facts.unsent() if alert["kind"] == kind), None)
    if waiting is None:
        return Finding(True, f"SNS accepted the {kind} alert of {raised_at}")
    only = f" by every topic, only by {' and '.join(waiting['sent_to'])}"
    detail = (
        f"the {kind} alert was raised, but not accepted{only if waiting['sent_to'] else ' by SNS'}"
    )
    fix = f"{_read_the_log('sweeper')} SNS, or the topics' KMS key, may be refusing it."
    return _awaiting_sweep(facts, detail, fix)


def _awaiting_sweep(facts: Facts, detail: str, fix: str) -> NotYet:
    if facts.info["last_sweep"] != facts.last_sweep_before:
        return NotYet(detail, fix)
    since = f" since {facts.last_sweep_before}" if facts.last_sweep_before else ""
    return NotYet(
        f"{detail}, and the schedule has run no sweep{since}",
        f"Check that the stack's EventBridge rule is enabled. {_read_the_log('sweeper')}",
    )


def _disturbed(facts: Facts) -> Finding | None:
    """Notice when somebody else has done what only the stack should do, or has prevented it."""
    story = facts.story
    if story["ended_by"] not in (None, SWEEPER):
        return Finding(False, f"{story['ended_by']} ended the intent, not the sweeper", _AGAIN)
    if story["held_by"]:
        return Finding(False, f"{story['held_by']} put a hold on the intent", _AGAIN)
    if facts.state in DOWN and not story["ended_by"]:
        detail = f"the instance is already {facts.state}, though its intent has not ended"
        fix = "See its state reason in EC2: another tool, or a KMS key for EBS, may be the cause."
        return Finding(False, detail, fix)
    return None


def _switched_off(facts: Facts) -> Finding | None:
    if paused_by := facts.info["paused_by"]:
        fix = f"Run {_command('resume')} when it is safe, and run the drill again."
        return Finding(False, f"the stack was paused by {paused_by}", fix)
    if facts.info["mode"] != "enforce":
        return Finding(False, "the stack was switched to report mode", _REPORT_MODE)
    return None


def _command(name: str) -> str:
    return f"`{options.command(name)}`"


def _read_the_log(function: str) -> str:
    return f"Read the {function} function's log."


_SEEN = Step("seen", "a sweep to find the instance", _seen)
_WARNED = Step("warned", "the warning to be published", _warned)
STEPS = {
    "enforce": (
        _SEEN,
        _WARNED,
        Step("ended", "the sweeper to end the intent", _ended),
        Step("stopped", "the worker to stop the instance", _stopped),
        Step("saved", "a snapshot of its disk to complete", _saved),
        Step("terminated", "the worker to terminate the instance", _terminated),
        Step("confirmed", "leaksweep to see that the instance is gone", _confirmed),
        Step("alerted", "the last alert to be published", _alerted("torn_down", "torn_down")),
    ),
    "report": (
        _SEEN,
        _WARNED,
        Step("ended", "the intent's grace to run out", _would_end),
        Step("stopped", "", _not_in_report_mode("stops nothing")),
        Step("saved", "", _not_in_report_mode("takes no snapshot")),
        Step("terminated", "", _not_in_report_mode("deletes nothing")),
        Step("confirmed", "", _not_in_report_mode("has no teardown to confirm")),
        Step("alerted", "the last alert to be published", _alerted("would_end", "would_tear_down")),
    ),
}
