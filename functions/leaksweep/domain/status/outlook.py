"""Says where an intent stands, and what happens to it next."""

import math

from leaksweep.domain import denials, safety
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.record import keeping, live_words
from leaksweep.domain.record.control import Control
from leaksweep.domain.record.intent import Intent, Record
from leaksweep.domain.record.parts import Undo
from leaksweep.domain.safety import ALLOWED
from leaksweep.domain.teardown import words as teardown_words

Step = tuple[str, float | None]  # What happens, and the earliest time of it if there is one.


def reason(record: Record, now: float) -> str:
    intent = record.intent
    if not intent.live:
        return teardown_words.progress(intent)
    fate = intent.fate(now)
    return live_words.why_due(intent, fate) if fate else live_words.wanted(intent)


def next_step(record: Record, control: Control, now: float, settings: Settings) -> Step:
    """Return what happens if nobody acts."""
    if record.intent.live:
        return _while_live(record.intent, control, settings)
    return _once_ended(record, control, now, settings)


def _while_live(intent: Intent, control: Control, settings: Settings) -> Step:
    if intent.suspicion is None:
        return _while_wanted(intent)
    done = "torn down" if intent.suspect_of == "terminate" else "stopped"
    if intent.latched:
        return "Nothing, until it is renewed or an operator runs `leaksweep approve`", None
    if (verdict := safety.is_enforcing(control, settings)) is not ALLOWED:
        return f"It is not {done}, because {denials.explain(verdict)}", None
    if control.good_since is None:
        return "Its grace starts anew when the sweeper can reach the API again", None
    began = max(intent.grace_from, control.good_since, control.switched_at)
    return f"It is {done} unless it is {_rescue(intent)}", began + intent.grace(settings)


def _while_wanted(intent: Intent) -> Step:
    if intent.stop and intent.stop.confirmed_at is None:
        return "The worker makes its next attempt at the stop", intent.stop.attempts.due_at
    if intent.held_until < math.inf:
        return "Its hold runs out", intent.held_until
    if intent.idle_check_at < intent.overdue_at:
        return "Its metrics are read, to see whether it is idle", intent.idle_check_at
    if intent.overdue_at < math.inf:
        return f"It becomes suspect unless it is {_rescue(intent)}", intent.overdue_at
    if intent.hold:
        return "Nothing, until `leaksweep release`", None
    if intent.stop:
        return "Nothing, until an instance is started", None
    return f"Nothing, until {'its tag changes' if intent.enrolment else '`leaksweep down`'}", None


def _rescue(intent: Intent) -> str:
    if intent.suspect_of == "idle":
        return "held, or its metrics show work"
    return f"{'started' if intent.parked else 'renewed'}, extended or held"


def _once_ended(record: Record, control: Control, now: float, settings: Settings) -> Step:
    intent, ending, waiting = record.intent, record.intent.ended, record.pending()
    if intent.state == "closed" and ending.undo and ending.undo.attempts.due_at:
        return expiry(ending.undo, control, now, settings)
    if intent.state == "closed":
        return "Nothing, unless a late arrival shows. The record is then removed", ending.forget_at
    if waiting and (verdict := safety.may_tear_down(intent, control, settings)) is not ALLOWED:
        return f"Nothing is deleted, because {denials.explain(verdict)}", None
    if keeping.is_saving(record):
        return "The worker checks whether its snapshots are completed", ending.attempts.due_at
    if waiting or not ending.gate_open:
        return "The worker makes its next attempt", ending.attempts.due_at
    rechecked = (ending.clean_since or now) + settings.recheck
    closing = max(rechecked, ending.at + intent.grace(settings))
    return "It closes if two listings show no member", closing


def expiry(undo: Undo, control: Control, now: float, settings: Settings) -> Step:
    if now < (undo.until or 0):
        return "Its snapshots expire, and it can no longer be restored", undo.until
    late, attempts = "Its snapshots are past their time", undo.attempts
    if (verdict := safety.is_enforcing(control, settings)) is not ALLOWED:
        return f"{late}, and stay because {denials.explain(verdict)}", None
    if error := attempts.last_error.rstrip("."):
        return f"{late}, but {error}", attempts.due_at
    return f"{late}. Each goes unless it has the keep tag or its disk remains", attempts.due_at
