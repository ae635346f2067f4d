"""What a job is told has become of its cluster."""

from collections.abc import Sequence

from leaksweep.domain import denials
from leaksweep.domain.basics.text import some, utc
from leaksweep.domain.record import live_words
from leaksweep.domain.record.control import Control
from leaksweep.domain.record.intent import Intent
from leaksweep.domain.safety import ALLOWED, Verdict

NOTHING_TO_STOP = "its job ended, and left no instance to stop"
_RESTORED = "its record comes from a restored table, which may lack a hold"


def reason(intent: Intent, failed: bool, error: str) -> str:
    if not failed:
        return "its job finished"
    what = "its job" if intent.lifetime.kind == "heartbeat" else "the launch"
    return f"{what} failed: {error}" if error else f"{what} failed"


def ended(intent: Intent, by_job: bool) -> str:
    if not by_job:
        when = utc(intent.ended.at)
        return f"{intent.name} was ended by {intent.ended.by} at {when}: {intent.ended.reason}."
    if intent.needs_approval:
        return (
            f"{intent.name} has ended, but the stack is paused or in report mode. Nothing of it is "
            f"deleted until an operator runs `leaksweep approve {intent.id}`."
        )
    return f"{intent.name} has ended, and its teardown has begun."


def empty(intent: Intent) -> str:
    return f"{intent.name} shows no instance, so it ends soon. One that shows is stopped."


def parked(intent: Intent, unstoppable: Sequence[str]) -> str:
    if unstoppable:
        return (
            f"{intent.name} is parked, but goes on billing: {some(unstoppable)} cannot be "
            f"stopped. {_down(intent)}"
        )
    done = "is" if intent.stop and intent.stop.confirmed_at else "is being"
    return (
        f"{intent.name} {done} stopped, and keeps its EBS volumes. "
        f"{live_words.after_stop(intent)} {_down(intent)}"
    )


def stays(intent: Intent, control: Control, enforcing: Verdict, now: float) -> str:
    if now < intent.overdue_at:
        return f"{intent.name} stays: {_wanted(intent, now)}. {_down(intent)}"
    done = "stopped" if intent.keeps_disks else "torn down"
    if intent.predates(control.restored_at):
        why = f"{_RESTORED}, so it is {done} only if an operator approves"
    elif enforcing is not ALLOWED:
        why = f"it would be {done}, but {denials.explain(enforcing)}"
    else:
        why = f"{live_words.lapse(intent)}, so it is {done} after a warning"
    return f"{intent.name} stays for now: {why}. {_down(intent)}"


def no_failover(intent: Intent, ending: str, now: float) -> str:
    reasons = {"waits": _RESTORED, "parked": "it has been stopped, and its disks may be wanted"}
    why = reasons.get(ending) or _wanted(intent, now)
    return f"{intent.name} is not torn down, so do not fail over: {why}. {_down(intent)}"


def _wanted(intent: Intent, now: float) -> str:
    if intent.is_held(now):
        return f"it is {live_words.held(intent)}"
    if intent.lock and intent.lock.token != intent.opener and now < intent.lock.until:
        return f"{intent.lock.by} is relaunching it"
    if intent.lifetime.kind == "forever":
        return "it lives until it is taken down"
    return f"it is wanted until {utc(intent.lapses_at)}"


def _down(intent: Intent) -> str:
    return f"`leaksweep down {intent.id}` tears it down."
