"""The way into suspicion, and the two ways out: the intent is wanted again, or leaksweep acts."""

import math

from leaksweep.domain.record import live_words as words
from leaksweep.domain.record.intent import SWEEPER, Intent, Record

_INCIDENTS = ("suspect", "would_tear_down", "stuck_suspect")


def begin(intent: Intent, now: float, detail: str) -> None:
    """A warning of one fate never serves for another, so any earlier suspicion is dropped."""
    if intent.suspect_since is not None:
        drop(intent)
    intent.suspect_since, intent.suspect_of = now, intent.fate(now) or "terminate"
    intent.log(now, SWEEPER, "suspect", detail)
    if intent.suspect_of == "idle" and not intent.enrolment:
        intent.survey_at = math.floor(now)  # A node that lacks the tag may be doing the work.


def clear(record: Record, now: float, by: str = SWEEPER, how: str = "renewed") -> None:
    intent = record.intent
    if intent.would_end_at is not None:
        intent.false_alarms += 1
        fate = "torn down" if intent.suspect_of == "terminate" else "stopped"
        intent.log(now, by, "false_alarm", f"{how} after it would have been {fate}")
    else:
        intent.log(now, by, "cleared", how)
    for key in _INCIDENTS:
        record.notifier(now).resolve(key, words.no_longer_suspect(how, by))
    drop(intent)


def drop(intent: Intent) -> None:
    """Forget the warning and any approval, so that neither can serve for a later step."""
    intent.would_end_at, intent.approved = None, False
    finish(intent)


def finish(intent: Intent) -> None:
    intent.suspect_since, intent.suspect_of, intent.warning = None, "terminate", None
    intent.latched = intent.restored = False
    for key in _INCIDENTS:
        intent.incidents.pop(key, None)
