"""The way into suspicion, and the two ways out: the intent is wanted again, or leaksweep acts."""

import math

from leaksweep.domain.basics.names import SWEEPER
from leaksweep.domain.record import live_words as words
from leaksweep.domain.record.history import Event
from leaksweep.domain.record.intent import Intent, Record
from leaksweep.domain.record.parts import Suspicion

_INCIDENTS = ("suspect", "would_tear_down", "stuck_suspect")


def begin(intent: Intent, now: float, detail: str, unheard: bool) -> None:
    """A warning of one fate never serves for another, so any earlier suspicion is dropped."""
    drop(intent)
    intent.suspicion = Suspicion(since=now, fate=intent.fate(now) or "terminate", unheard=unheard)
    intent.log(now, SWEEPER, "suspect", detail)
    if intent.suspect_of == "idle" and not intent.enrolment:
        intent.survey_at = math.floor(now)  # A node that lacks the tag may be doing the work.


def latch(intent: Intent, now: float, reason: str, restored_at: float) -> None:
    if intent.suspicion:
        intent.suspicion.latched, intent.suspicion.restored = True, intent.predates(restored_at)
        intent.log(now, SWEEPER, "latched", reason)


def note_trial(intent: Intent, now: float, detail: str) -> None:
    """A stack that was enforcing would have acted now."""
    intent.would_end_at = now
    event: Event = "would_end" if intent.suspect_of == "terminate" else "would_stop"
    intent.log(now, SWEEPER, event, detail, "idle" if intent.suspect_of == "idle" else None)


def clear(record: Record, now: float, by: str = SWEEPER, how: str = "renewed") -> None:
    intent = record.intent
    if intent.suspicion is None:
        return
    if intent.would_end_at is not None:
        intent.false_alarms += 1
        fate = "torn down" if intent.suspect_of == "terminate" else "stopped"
        intent.log(now, by, "false_alarm", f"{how} after it would have been {fate}")
    else:
        intent.log(now, by, "cleared", how)
    for key in _INCIDENTS:
        record.notifier(now).resolve(key, words.no_longer_suspect(how, by))
    drop(intent)


def clear_unless_due(record: Record, now: float, by: str, how: str) -> None:
    if record.intent.fate(now) != record.intent.suspect_of:
        clear(record, now, by, how)


def drop(intent: Intent) -> None:
    """Forget the warning, any approval and the trial, so that none can serve for a later step."""
    intent.would_end_at = None
    finish(intent)


def finish(intent: Intent) -> None:
    intent.suspicion = None
    for key in _INCIDENTS:
        intent.incidents.pop(key, None)
