"""Records that a cluster is to be stopped, and undoes that once somebody wants it again."""

import math

from leaksweep.domain import safety
from leaksweep.domain.basics.names import SWEEPER
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.basics.text import utc
from leaksweep.domain.lifecycle import idle_timer, suspicion
from leaksweep.domain.lifecycle import stop_words as words
from leaksweep.domain.observe.observations import Observation
from leaksweep.domain.observe.resources import STOPPED
from leaksweep.domain.record import deadlines, restarts, states
from leaksweep.domain.record.claims import Attempts
from leaksweep.domain.record.control import Control
from leaksweep.domain.record.history import Cause
from leaksweep.domain.record.intent import Intent, Record
from leaksweep.domain.record.parts import Stop, StopCause


def begin(
    record: Record,
    cause: StopCause,
    reason: str,
    seen: Observation | None,
    control: Control,
    now: float,
    by: str = SWEEPER,
) -> Stop:
    """Decide on the stop. Like an ending, it lands only if the record has not changed (P2)."""
    intent = record.intent
    if cause == "expiry":
        intent.lifetime.on_expiry = "stop"
        if intent.was_silenced(now):
            intent.lifetime.keep_stopped = None
    suspicion.drop(intent)
    intent.stop = Stop(cause=cause, at=now, epoch=control.epoch, attempts=Attempts(due_at=now))
    for member in record.members.values():
        member.started = member.stopped_at = None
    if seen:
        restarts.note(record, seen, now)
    if intent.parked:
        intent.log(now, by, "parked", reason)
        record.notifier(now).notice(words.parked(record, reason))
    else:
        intent.log(now, by, "idle", reason, "idle")
    return intent.stop


def cancel(record: Record, now: float, by: str, how: str, cause: Cause | None = None) -> None:
    """Call off the stop, and the termination that might have followed it."""
    intent, stop = record.intent, record.intent.stop
    if stop is None:
        return
    if intent.parked:
        suspicion.clear(record, now, by, how)
    intent.was_idle |= stop.tried and stop.cause == "idle"
    intent.had_stop |= stop.tried and stop.cause == "expiry"
    intent.stop, intent.lifetime.noticed_at = None, now
    intent.stop_note, intent.stop_note_at = words.what_was_stopped(stop), now
    idle_timer.start_again(intent, now)
    intent.log(now, by, "unparked" if stop.cause == "expiry" else "stop_cancelled", how, cause)
    notifier = record.notifier(now)
    notifier.resolve("stop_failed", f"It was {how}, so the stop is called off.")
    notifier.notice(words.unparked(record, stop, how, now))


def start_lifetime_again(intent: Intent, since: float, settings: Settings) -> None:
    """Give it its original length once more."""
    states.count_as_up(intent, since)
    life = intent.lifetime
    if life.ttl and life.expires_at is not None:
        life.expires_at, life.warned = max(life.expires_at, since + life.ttl), False
    elif life.kind == "heartbeat" and not intent.exited:
        life.extend_to(since + intent.lease(settings))


def _restart(intent: Intent, since: float, settings: Settings) -> None:
    """Whoever starts a machine by hand sends no heartbeats, and needs more than a lease."""
    length = min(deadlines.AFTER_RESTART, settings.max_ttl)
    if intent.lifetime.kind == "heartbeat":
        intent.lifetime.extend_to(since + length)
    start_lifetime_again(intent, since, settings)


def park_if_stopped(record: Record, seen: Observation, now: float) -> None:
    """An enrolled instance that its owner has stopped needs neither a warning nor a worker."""
    intent, found = record.intent, seen.resources.get(record.intent.name)
    if intent.fate(now) == "stop" and found and found.state == STOPPED and found.started:
        suspicion.clear(record, now, how="found stopped")
        intent.stop = Stop(cause="expiry", at=now, epoch=0, confirmed_at=now)
        member = record.members[found.id]
        member.started, member.stopped_at = found.started, now
        intent.log(now, SWEEPER, "parked", words.STOPPED_ALREADY, "stopped_already")


def watch(record: Record, seen: Observation, now: float, settings: Settings) -> None:
    """Notice a restart, and compute that has turned up since the stop was confirmed."""
    intent, stop = record.intent, record.intent.stop
    if stop is None:
        _notice_late_start(record, seen, now, settings)
    elif instance := restarts.restarted(record, seen):
        if intent.parked or intent.fate(now) == "stop":
            _restart(intent, now, settings)
        suspicion.clear(record, now, how=words.restarted(instance))
        stop.tried, stop.attempts.claim = True, None
        cancel(record, now, SWEEPER, words.restarted(instance))
        intent.stop_note = ""
    else:
        restarts.note(record, seen, now)
        if stop.confirmed_at is not None and seen.at > stop.confirmed_at:
            _notice_arrivals(record, stop, seen, now)
    restarts.note_rest(record)


def _notice_late_start(record: Record, seen: Observation, now: float, settings: Settings) -> None:
    """A start after the last notice counts as it would have once the cluster was parked."""
    intent = record.intent
    if intent.fate(now) != "stop" or not (found := restarts.last_restarted(record, seen)):
        return
    if found.started and found.started > deadlines.starts_count_from(intent):
        warned = intent.lifetime.warned
        _restart(intent, found.started, settings)
        if intent.fate(now) == "stop":
            intent.lifetime.warned = warned  # That time is over too.
        elif intent.suspicion:
            suspicion.clear(record, now, how=words.restarted(found.id))
        else:
            intent.log(now, SWEEPER, "cleared", words.restarted(found.id))


def wait_for_notices(record: Record, control: Control, now: float, settings: Settings) -> None:
    """Put off a parked cluster's termination, so that each notice still comes its time ahead."""
    intent, stop = record.intent, record.intent.stop
    enforcing = safety.is_enforcing(control, settings) is safety.ALLOWED
    if not (enforcing and stop and intent.parked and stop.confirmed_at):
        return
    if intent.lifetime.noticed_at < control.switched_at:  # It said that nothing would be deleted.
        intent.lifetime.noticed_at = stop.confirmed_at
    if now - (due := deadlines.notice_at(intent)) > deadlines.TTL_WARNING:
        stop.kept_until = math.floor(now) + round(intent.overdue_at - due)
        intent.would_end_at = None
        why = f"its notices are late, so it is kept until {utc(intent.overdue_at)}"
        intent.log(now, SWEEPER, "postponed", why)
        suspicion.clear(record, now, how="given more time")


def _notice_arrivals(record: Record, stop: Stop, seen: Observation, now: float) -> None:
    known = (record.members.get(each) for each in restarts.unrest(record, seen))
    turned_up = [m.id for m in known if m and m.stopped_at is None]
    if not record.intent.parked:
        if running := [each for each in turned_up if each in seen.resources]:
            cancel(record, now, SWEEPER, f"found to have {running[0]} running")
    elif turned_up:
        suspicion.clear(record, now, how=f"found to have {turned_up[0]} running")
        stop.confirmed_at, stop.attempts.due_at = None, now


def cancel_if_switched(record: Record, control: Control, now: float) -> None:
    """After a pause, a restore or a change of mode, a stop needs a new warning and a new grace."""
    stop = record.intent.stop
    if stop and stop.confirmed_at is None and stop.epoch < control.epoch:
        cancel(record, now, SWEEPER, words.SWITCHED, "switched")
