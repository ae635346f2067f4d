"""Says where an intent stands, and what happens to it next."""

import math

from leaksweep.domain import teardown
from leaksweep.domain.control import Control
from leaksweep.domain.decision import overdue, wanted
from leaksweep.domain.intent import Record
from leaksweep.domain.settings import Settings


def reason(record: Record, now: float) -> str:
    intent = record.intent
    if not intent.live:
        return teardown.progress(record)
    return wanted(intent) if now < intent.overdue_at else overdue(intent)


def next_step(
    record: Record, control: Control, now: float, settings: Settings
) -> tuple[str, float | None]:
    """Return what happens if nobody acts, and the earliest time of it if there is one."""
    intent, forbidden = record.intent, control.forbids(settings)
    if intent.state == "closed":
        return "Nothing, unless a late arrival shows. The record is then removed", intent.forget_at
    if not intent.live:
        waiting = record.pending()
        if waiting and (why := teardown.bar(intent, forbidden)):
            return f"Nothing is deleted, because {why}", None
        if waiting or not intent.gate_open:
            return "The worker makes its next attempt", intent.due_at
        rechecked = (intent.clean_since or now) + settings.recheck
        closing = max(rechecked, (intent.ended_at or now) + settings.grace)
        return "It closes if two listings show no member", closing
    if intent.overdue_at == math.inf:
        until = "`leaksweep release`" if intent.held_by else "`leaksweep down`"
        return f"Nothing, until {until}", None
    if intent.suspect_since is None:
        return "It becomes suspect unless it is renewed, extended or held", intent.overdue_at
    if intent.latched:
        return "Nothing, until it is renewed or an operator runs `leaksweep approve`", None
    if forbidden:
        return f"It is not torn down, because {forbidden}", None
    if control.good_since is None:
        return "Its grace starts anew when the sweeper can reach the API again", None
    began = max(intent.grace_from, control.good_since, control.switched_at)
    return "It is torn down unless it is renewed, extended or held", began + settings.grace
