"""When a live intent's owner is due a notice. A sweep wakes for each of these times."""

import math

from leaksweep.domain.basics.durations import DAY, HOUR, MINUTE
from leaksweep.domain.record.intent import Intent

TTL_WARNING = 15 * MINUTE
AHEAD = (DAY, HOUR)
WEEK = 7 * DAY
AFTER_RESTART = 8 * HOUR  # For a cluster that has no ttl to start again.


def warning_at(intent: Intent) -> float:
    if intent.lifetime != "ttl" or intent.expires_at is None or intent.warned or intent.held_by:
        return math.inf
    return math.inf if intent.parked else deadline(intent) - TTL_WARNING


def deadline(intent: Intent) -> float:
    """Return when the intent becomes suspect at a time that is known in advance."""
    if intent.parked or intent.held_by:
        return intent.overdue_at
    if intent.lives_on_relaunches and intent.extended_until > (intent.expires_at or 0):
        return intent.extended_until
    if intent.lifetime != "ttl" or intent.expires_at is None:
        return math.inf
    return max(intent.expires_at, intent.extended_until)


def starts_count_from(intent: Intent) -> float:
    """Return the time after which whoever starts an instance gives it its lifetime again."""
    if intent.lifetime == "heartbeat":
        return intent.expires_at or 0
    return intent.overdue_at - (TTL_WARNING if intent.state == "up" else 0)


def notice_at(intent: Intent) -> float:
    """Return when the next early notice is due. None comes right after the deadline was set."""
    known_since = max(intent.opened_at, intent.vouched_at, intent.noticed_at)
    times = (deadline(intent) - ahead for ahead in AHEAD)
    return min((at for at in times if at >= known_since + TTL_WARNING), default=math.inf)


def reminder_at(intent: Intent) -> float:
    if not intent.held_by or intent.held_until < math.inf:
        return math.inf
    return max(held_at(intent), intent.hold.reminded_at if intent.hold else 0) + WEEK


def held_at(intent: Intent) -> float:
    """An older release stored the time of a hold only in the history."""
    times = (entry.at for entry in intent.history if entry.event == "held")
    return intent.hold.at if intent.hold else max(times, default=intent.opened_at)


def relaunch_lapses_at(intent: Intent) -> float:
    relaunching = intent.state == "up" and intent.lock and not intent.lapse_announced
    return intent.lock_until if relaunching else math.inf


def overruns_at(intent: Intent) -> float:
    """Return the time from which only a relaunch's lock keeps the intent from being suspect."""
    wanted = intent.held_by or intent.lives_on_relaunches
    if relaunch_lapses_at(intent) == math.inf or intent.expires_at is None or wanted:
        return math.inf
    return max(intent.expires_at, intent.extended_until)
