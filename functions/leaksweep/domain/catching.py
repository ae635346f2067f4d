"""Keeps an intent's catch up to date after each change to its record.

Nothing that stops or deletes ever reads what this writes.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field

from leaksweep.domain import billing, catch_events
from leaksweep.domain.catch import Catch, Outcome
from leaksweep.domain.intent import Entry, Intent, Record, running
from leaksweep.domain.kinds import INSTANCE
from leaksweep.domain.resources import UNSEEN
from leaksweep.domain.settings import Settings

_SETTLED = ("torn_down", "stopped")
_SETS_ASIDE = ("closed", "abandoned", "left_behind")


@dataclass
class News:
    """What one change to a record adds to the journal."""

    catches: list[Catch] = field(default_factory=list)
    left_at: float | None = None  # When it was found to have closed with something still billing.


def follow(
    record: Record, entries: Sequence[Entry], has_members: bool, now: float, settings: Settings
) -> News:
    """Take in the entries that a change has added to the history, and what now bills."""
    intent, news = record.intent, News()
    before = deepcopy(intent.catch)
    for entry in [*entries, *(_unfollowed_trial(intent) if has_members and not entries else ())]:
        runs = not (intent.catch and has_members) or bool(running(record.members.values()))
        news.catches += catch_events.take(intent, entry, runs, settings)
    if catch := intent.catch:
        if not _is_under_way(catch, intent):  # An earlier release has changed the record.
            catch.unmetered, catch.billing, intent.catch = bool(catch.billing), {}, None
            catch.outcome = catch.outcome if catch.outcome in _SETTLED else "unknown"
        elif has_members:
            _meter(catch, record, now, is_new=before is None or before.at != catch.at)
        news.catches += [catch] if catch != before else []
    settled = intent.state == "closed" and any(entry.event in _SETS_ASIDE for entry in entries)
    if settled and billing.left_billing(record, now):
        news.left_at = now
    return news


def _unfollowed_trial(intent: Intent) -> list[Entry]:
    """A trial that began under an earlier release is taken up when its record is next read."""
    if not (intent.live and intent.would_end_at and intent.catch is None):
        return []
    return [e for e in intent.history if e.at == intent.would_end_at and catch_events.begins(e)]


def _is_under_way(catch: Catch, intent: Intent) -> bool:
    if catch.trial:
        return intent.live and intent.would_end_at == catch.at
    if catch.stops:
        return intent.live and intent.stop is not None and intent.stop.at == catch.at
    return intent.state != "closed" or intent.unverified  # What was abandoned can be retried.


def _meter(catch: Catch, record: Record, now: float, is_new: bool) -> None:
    """Count what the stop or the teardown is for. A noted member with a note is going to stay."""
    intent = record.intent
    going = [m for m in record.pending() if not (m.noted and m.note)]
    going = [m for m in going if m.kind is INSTANCE or not catch.stops]
    units = billing.units_of([m for m in going if m.state != UNSEEN])
    # The worker's first look finds what a sweep of a live intent does not describe.
    first_look = not intent.live and (catch.unseen or not intent.looked)
    if first_look:
        catch.exclude(billing.units_of(record.survivors(now)), units, now)
    (catch.backdate if is_new or first_look or catch.unseen else catch.meter)(units, now)
    nothing_yet = not (intent.live or intent.gate_open or catch.peak)
    catch.unseen = nothing_yet or any(m.state == UNSEEN and m.kind is INSTANCE for m in going)
    catch.launcher, catch.outcome = intent.launcher, _outcome_so_far(catch, record, now)
    catch.unmetered |= catch.outcome == "abandoned"


def _outcome_so_far(catch: Catch, record: Record, now: float) -> Outcome:
    intent, stop = record.intent, record.intent.stop
    if catch.trial:
        return "unclaimed"
    if catch.stops:
        return "stopped" if stop and stop.confirmed_at else "stopping"
    if intent.unverified and intent.state == "closed":
        return "abandoned"
    if stop and stop.restarted:
        return "wanted_again"
    if catch.billing or not intent.gate_open:
        return "tearing_down"
    compute = [member for member in record.survivors(now) if member.kind.holds_gate]
    return "spared" if not catch.peak and billing.units_of(compute) else "torn_down"
