"""Says where an intent stands, and what happens to it next."""

import math

from leaksweep.domain import safety
from leaksweep.domain.control import Control
from leaksweep.domain.intent import Intent, Record
from leaksweep.domain.safety import ALLOWED
from leaksweep.domain.settings import Settings
from leaksweep.domain.wording import denials, live, teardown

Step = tuple[str, float | None]  # What happens, and the earliest time of it if there is one.


def reason(record: Record, now: float) -> str:
    intent = record.intent
    if not intent.live:
        return teardown.progress(intent)
    return live.wanted(intent) if now < intent.overdue_at else live.overdue(intent)


def next_step(record: Record, control: Control, now: float, settings: Settings) -> Step:
    """Return what happens if nobody acts."""
    if record.intent.live:
        return _while_live(record.intent, control, settings)
    return _once_ended(record, control, now, settings)


def _while_live(intent: Intent, control: Control, settings: Settings) -> Step:
    if intent.overdue_at == math.inf:
        until = "`leaksweep release`" if intent.held_by else "`leaksweep down`"
        return f"Nothing, until {until}", None
    if intent.suspect_since is None:
        return "It becomes suspect unless it is renewed, extended or held", intent.overdue_at
    if intent.latched:
        return "Nothing, until it is renewed or an operator runs `leaksweep approve`", None
    if (verdict := safety.is_enforcing(control, settings)) is not ALLOWED:
        return f"It is not torn down, because {denials.explain(verdict)}", None
    if control.good_since is None:
        return "Its grace starts anew when the sweeper can reach the API again", None
    began = max(intent.grace_from, control.good_since, control.switched_at)
    return "It is torn down unless it is renewed, extended or held", began + intent.grace(settings)


def _once_ended(record: Record, control: Control, now: float, settings: Settings) -> Step:
    intent, waiting = record.intent, record.pending()
    if intent.state == "closed":
        return "Nothing, unless a late arrival shows. The record is then removed", intent.forget_at
    if waiting and (verdict := safety.may_tear_down(intent, control, settings)) is not ALLOWED:
        return f"Nothing is deleted, because {denials.explain(verdict)}", None
    if waiting or not intent.gate_open:
        return "The worker makes its next attempt", intent.due_at
    rechecked = (intent.clean_since or now) + settings.recheck
    closing = max(rechecked, (intent.ended_at or now) + intent.grace(settings))
    return "It closes if two listings show no member", closing
