"""When the owner of a live intent is warned. Nothing here ends an intent."""

from leaksweep.domain.control import MAX_GAP_PERIODS
from leaksweep.domain.durations import HOUR
from leaksweep.domain.intent import SWEEPER, Record, ids
from leaksweep.domain.observations import Observation
from leaksweep.domain.resources import UNSEEN
from leaksweep.domain.safety import ALLOWED, Denied, Verdict
from leaksweep.domain.settings import Settings
from leaksweep.domain.summary import relaunch_lapses_at, warning_at
from leaksweep.domain.wording import live as words


def warn_would_end(record: Record, reason: str, denied: Denied, now: float) -> None:
    intent = record.intent
    intent.incidents.pop("suspect", None)
    intent.incidents.pop("stuck_suspect", None)
    draft = words.would_tear_down(intent, reason, denied, ids(record.nodes()))
    record.notifier(now).incident(draft)


def warn_suspect(
    record: Record, reason: str, enforcing: Verdict, now: float, settings: Settings
) -> None:
    intent = record.intent
    if intent.suspect_since is None:
        return
    if intent.would_end_at is not None and enforcing is not ALLOWED:
        return
    # If it would have been torn down before the stack enforced, its owner is now warned anew.
    intent.incidents.pop("would_tear_down", None)
    notifier, nodes = record.notifier(now), ids(record.nodes())
    notifier.incident(words.suspect(intent, enforcing, settings, nodes))

    patience = max(HOUR, settings.grace + MAX_GAP_PERIODS * settings.period)
    warned = intent.incidents.get("suspect")
    if warned and not intent.latched and now - warned.since >= patience:
        notifier.incident(words.stuck_suspect(warned.since, reason, nodes))


def warn_owner(record: Record, seen: Observation, now: float, settings: Settings) -> None:
    """Tell the owner of whatever deserves a look."""
    _warn_of_deadlines(record, now)
    _warn_if_nothing_is_tagged(record, seen, now)
    _warn_of_nodes(record, now, settings)


def _warn_of_deadlines(record: Record, now: float) -> None:
    intent = record.intent
    if warning_at(intent) <= now:
        intent.warned = True
        if now < intent.overdue_at:
            draft = words.expiring(intent, intent.expires_at or now, ids(record.nodes()))
            record.notifier(now).notice(draft)
    if relaunch_lapses_at(intent) <= now:
        intent.lapse_announced = True
        intent.log(now, SWEEPER, "relaunch_failed", "its lock lapsed")
        record.notifier(now).notice(words.relaunch_lapsed(intent, ids(record.nodes())))


def _warn_if_nothing_is_tagged(record: Record, seen: Observation, now: float) -> None:
    intent = record.intent
    if intent.check_at is None:
        return
    if any(member.tagged for member in record.members.values()):
        intent.check_at = None
    elif intent.check_at <= now and seen.complete:
        intent.check_at = None
        if not seen.listed:
            record.notifier(now).notice(words.no_members(intent))


def _warn_of_nodes(record: Record, now: float, settings: Settings) -> None:
    intent, notifier, nodes = record.intent, record.notifier(now), record.nodes()
    present = [m for m in nodes if m.state != UNSEEN and m.absent_since is None]
    if intent.nodes is not None and len(present) > intent.nodes:
        notifier.incident(words.surplus_nodes(intent, intent.nodes, ids(present)))
    elif intent.nodes is not None and len(nodes) <= intent.nodes:
        notifier.resolve("surplus_nodes", words.NO_SURPLUS)

    untagged = [m for m in nodes if not m.tagged and (m.adopted or m.note)]
    if not untagged:
        notifier.resolve("untagged", words.ALL_TAGGED)
    elif now - intent.opened_at >= settings.grace:
        notifier.incident(words.never_tagged(intent, ids(untagged)))
