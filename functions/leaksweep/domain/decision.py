"""What a sweep does about a live intent."""

from dataclasses import dataclass
from typing import Literal

from leaksweep.domain import lifecycle, owner_warnings, safety
from leaksweep.domain.control import Control
from leaksweep.domain.durations import format_duration
from leaksweep.domain.intent import SWEEPER, Intent, Record
from leaksweep.domain.observations import Observation
from leaksweep.domain.settings import Settings
from leaksweep.domain.wording.live import overdue, saw, wanted

Action = Literal["nothing", "clear", "suspect", "latch", "wait", "would_end", "end"]


@dataclass(frozen=True)
class Guards:
    control: Control
    breaker_tripped: bool = False
    published: str | None = None  # The key of this intent's warning, if people have been sent it.


@dataclass(frozen=True)
class Decision:
    action: Action
    reason: str


def decide(intent: Intent, guards: Guards, now: float, settings: Settings) -> Decision:
    """What EC2 shows plays no part here: emptiness never ends an intent."""
    if now < intent.overdue_at:
        return Decision("nothing" if intent.suspect_since is None else "clear", wanted(intent))
    why = overdue(intent)
    if intent.suspect_since is None:
        return Decision("suspect", why)
    if waiting := _for_an_operator(intent, guards, now):
        return Decision("wait" if intent.latched else "latch", f"{why}, and {waiting}")
    enforcing = safety.is_enforcing(guards.control, settings) is safety.ALLOWED
    if enforcing and not _was_warned(intent, guards):
        return Decision("wait", f"{why}, and its grace starts when its warning has been sent")
    grace = intent.grace(settings)
    if (left := grace - guards.control.heard_for(intent.grace_from)) > 0:
        return Decision("wait", f"{why}, and {format_duration(left)} of grace is left")
    why = f"{why}, and nothing changed in {format_duration(grace)} of grace"
    return Decision("end" if enforcing else "would_end", why)


def _for_an_operator(intent: Intent, guards: Guards, now: float) -> str | None:
    """Say why only an operator may let this overdue intent end, if that is so."""
    if intent.restored or intent.predates(guards.control.restored_at):
        return "its record comes from a restored table, so it waits until it is approved"
    if intent.latched:
        return "the breaker holds it until it is approved"
    silent = intent.silent_at is not None and intent.silent_at <= now
    if guards.breaker_tripped and silent and not intent.approved:
        return "too many others fell silent at once"
    return None


def _was_warned(intent: Intent, guards: Guards) -> bool:
    warning = owner_warnings.standing_warning(intent, guards.control)
    return warning is not None and warning.key == guards.published


def review(
    record: Record, seen: Observation, guards: Guards, now: float, settings: Settings
) -> Decision:
    """Decide, and write the decision into the record."""
    intent, enforcing = record.intent, safety.is_enforcing(guards.control, settings)
    owner_warnings.warn_owner(record, seen, guards.control, now, settings)
    owner_warnings.note_publishing(intent, guards.control, guards.published, now, settings)
    decision = decide(intent, guards, now, settings)
    detail = f"{decision.reason}; {saw(record, seen)}"

    if decision.action == "suspect":
        intent.suspect_since = now
        intent.log(now, SWEEPER, "suspect", detail)
        next_step = decide(intent, guards, now, settings)
        decision = next_step if next_step.action == "latch" else decision
    if decision.action == "clear":
        lifecycle.clear_suspicion(record, now)
    elif decision.action == "latch":
        intent.latched, intent.restored = True, intent.predates(guards.control.restored_at)
        intent.log(now, SWEEPER, "latched", decision.reason)
    elif decision.action == "would_end" and intent.would_end_at is None:
        intent.would_end_at = now
        intent.log(now, SWEEPER, "would_end", detail)
    elif decision.action == "end":
        lifecycle.end(record, lifecycle.Act(SWEEPER, now, settings), detail, enforcing)

    if decision.action == "would_end" and enforcing is not safety.ALLOWED:
        owner_warnings.warn_would_end(record, decision.reason, enforcing, now)
    else:
        owner_warnings.warn_suspect(record, decision.reason, guards.control, now, settings)
        owner_warnings.wait_for_publishing(intent, guards.control, guards.published, now)
    return decision
