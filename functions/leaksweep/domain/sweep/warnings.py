"""When the owner of a live intent is warned. Nothing here ends an intent."""

from leaksweep.domain.basics.durations import HOUR
from leaksweep.domain.basics.kinds import INSTANCE
from leaksweep.domain.basics.names import SWEEPER
from leaksweep.domain.basics.settings import MAX_GAP_PERIODS, Settings
from leaksweep.domain.lifecycle import words as lifetime_words
from leaksweep.domain.members import preview
from leaksweep.domain.observe.observations import Observation
from leaksweep.domain.observe.resources import UNSEEN
from leaksweep.domain.record import deadlines, live_words
from leaksweep.domain.record.alert import Incident, outbox_key
from leaksweep.domain.record.control import Control
from leaksweep.domain.record.intent import Intent, Record, ids
from leaksweep.domain.record.parts import LastWarning
from leaksweep.domain.safety import ALLOWED, Denied, is_enforcing
from leaksweep.domain.stops import lingering, stop_attempts
from leaksweep.domain.stops.words import with_others
from leaksweep.domain.sweep import words


def warn_would_end(record: Record, reason: str, denied: Denied, now: float) -> None:
    intent = record.intent
    intent.incidents.pop("suspect", None)
    intent.incidents.pop("stuck_suspect", None)
    draft = words.would_act(intent, reason, denied, ids(record.nodes()))
    record.notifier(now).incident(draft, key="would_tear_down")


def standing_warning(intent: Intent, control: Control) -> LastWarning | None:
    """Return the warning of this suspicion, unless the stack has been switched off or on since."""
    warning = intent.suspicion.warning if intent.suspicion else None
    return warning if warning and warning.epoch == control.epoch else None


def warn_suspect(
    record: Record, reason: str, control: Control, now: float, settings: Settings
) -> None:
    intent, enforcing = record.intent, is_enforcing(control, settings)
    if intent.suspicion is None:
        return
    if intent.would_end_at is not None and enforcing is not ALLOWED:
        return
    intent.incidents.pop("would_tear_down", None)
    notifier, nodes = record.notifier(now), ids(record.nodes())
    draft = words.suspect(intent, intent.suspicion, enforcing, now, settings, nodes)
    if enforcing is ALLOWED and not standing_warning(intent, control):
        # Whatever was said while the stack was not enforcing was no warning of a teardown.
        alert = notifier.notice(draft)
        key = outbox_key(alert, len(record.alerts) - 1)
        intent.suspicion.warning = LastWarning(key=key, at=now, epoch=control.epoch)
        intent.incidents["suspect"] = Incident(kind=alert.kind, since=now, announced_at=now)
    notifier.incident(draft, key="suspect")

    patience = max(HOUR, intent.grace(settings) + MAX_GAP_PERIODS * settings.period)
    warned = intent.incidents.get("suspect")
    if warned and not intent.latched and now - warned.since >= patience:
        notifier.incident(words.stuck_suspect(warned.since, reason, nodes))


def wait_for_publishing(
    intent: Intent, control: Control, published: str | None, now: float
) -> None:
    """Start the grace anew for as long as the warning has not reached people."""
    warning = standing_warning(intent, control)
    if warning and warning.key != published:
        warning.at = max(warning.at, now)


def note_publishing(
    intent: Intent, control: Control, published: str | None, now: float, settings: Settings
) -> None:
    """It may have gone out just now, so a gap between sweeps costs at most a period of grace."""
    warning = standing_warning(intent, control)
    if warning and warning.key == published and not warning.sent:
        warning.at, warning.sent = max(warning.at, now - settings.period), True


def warn_owner(
    record: Record, seen: Observation, control: Control, now: float, settings: Settings
) -> None:
    """Tell the owner of whatever deserves a look."""
    _warn_of_deadlines(record, control, now, settings)
    _remind_of_hold(record, seen, now)
    stop_attempts.announce_delay(record, now)
    _warn_if_nothing_is_tagged(record, seen, now)
    _warn_of_nodes(record, now, settings)


def _warn_of_deadlines(record: Record, control: Control, now: float, settings: Settings) -> None:
    intent, lock = record.intent, record.intent.lock
    if min(deadlines.warning_at(intent), deadlines.notice_at(intent)) <= now:
        intent.lifetime.warned |= deadlines.warning_at(intent) <= now
        intent.lifetime.noticed_at = now
        if now < intent.overdue_at and not (intent.enrolment and intent.at_rest):
            draft = words.expiring(intent, control, settings, ids(record.nodes()))
            record.notifier(now).notice(draft)
    if lock and deadlines.relaunch_lapses_at(intent) <= now:
        lock.lapse_announced = True
        intent.log(now, SWEEPER, "relaunch_failed", "its lock lapsed")
        record.notifier(now).notice(live_words.relaunch_lapsed(intent, lock, ids(record.nodes())))
    if lock and (since := deadlines.overruns_at(intent)) <= now:
        record.notifier(now).incident(live_words.overrun(intent, lock, since, ids(record.nodes())))
    elif "overrun" in intent.incidents:
        record.notifier(now).resolve("overrun", live_words.NO_OVERRUN)


def _remind_of_hold(record: Record, seen: Observation, now: float) -> None:
    intent = record.intent
    if (hold := intent.hold) and deadlines.reminder_at(intent) <= now:
        hold.reminded_at = now
        price = seen.prices.hourly(record.shape()) if seen.prices else None
        draft = lifetime_words.still_held(intent, hold.at, now, price, ids(record.nodes()))
        others = [each for each in lingering.members(record) if each.kind is not INSTANCE]
        preview.price(others, seen)
        record.notifier(now).notice(with_others(draft, others))


def _warn_if_nothing_is_tagged(record: Record, seen: Observation, now: float) -> None:
    intent = record.intent
    if intent.check_at is None:
        return
    if any(member.tagged for member in record.members.values()):
        intent.check_at = None
    elif intent.check_at <= now and seen.answers_gate:
        intent.check_at = None
        if not seen.listed:
            record.notifier(now).notice(live_words.no_members(intent))


def _warn_of_nodes(record: Record, now: float, settings: Settings) -> None:
    intent, notifier, nodes = record.intent, record.notifier(now), record.nodes()
    present = [m for m in nodes if m.state != UNSEEN and m.absent_since is None]
    if intent.nodes is not None and len(present) > intent.nodes:
        notifier.incident(live_words.surplus_nodes(intent, intent.nodes, ids(present)))
    elif intent.nodes is not None and len(nodes) <= intent.nodes:
        notifier.resolve("surplus_nodes", live_words.NO_SURPLUS)

    groups = [m for m in record.pending() if m.adopted and m.kind is not INSTANCE]
    untagged = [m for m in (*nodes, *groups) if not m.tagged and (m.adopted or m.note)]
    if not untagged:
        notifier.resolve("untagged", live_words.ALL_TAGGED)
    elif now - intent.opened_at >= intent.grace(settings):
        notifier.incident(live_words.never_tagged(intent, ids(untagged)))
