"""The table of an intent's states. Nothing but `move` changes one.

Being suspect, held or parked is no state: each is a part that a live intent may have.
"""

from typing import Literal

from leaksweep.domain.basics.names import State
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.record.intent import Intent
from leaksweep.domain.record.parts import Ending

Change = Literal["up", "end", "escalate", "recover", "close", "reopen"]

TRANSITIONS: dict[State, dict[Change, State]] = {
    "launching": {"up": "up", "end": "tearing_down"},
    "up": {"end": "tearing_down"},
    "tearing_down": {"escalate": "teardown_failed", "close": "closed"},
    "teardown_failed": {"recover": "tearing_down", "close": "closed"},
    "closed": {"reopen": "tearing_down"},
}


def move(intent: Intent, change: Change) -> None:
    """Raise, so that nothing is written, unless the table has this change for this state."""
    if change not in TRANSITIONS[intent.state]:
        raise RuntimeError(f"{intent.id} is {intent.state}, from which there is no `{change}`")
    intent.state = TRANSITIONS[intent.state][change]


def count_as_up(intent: Intent, now: float) -> None:
    """From now on its lifetime decides, whatever becomes of its first launcher."""
    if intent.state == "launching":
        move(intent, "up")
        intent.up_at = now
        if intent.lock and intent.lock.until <= now:
            intent.lock.lapse_announced = True


def end(intent: Intent, ending: Ending) -> None:
    move(intent, "end")
    intent.ending = ending


def close(intent: Intent, now: float, settings: Settings) -> None:
    move(intent, "close")
    ending = intent.ended
    ending.closed_at = now
    ending.forget_at = now + max(settings.retention, intent.terms.late_window)
    ending.gate_open = ending.name_free = True
    ending.attempts.due_at = ending.attempts.claim = None
    ending.attempts.failures = 0


def reopen(intent: Intent) -> None:
    move(intent, "reopen")
    intent.ended.closed_at = intent.ended.forget_at = None
