"""Keeps an intent's catch up to date after each change to its record.

Nothing that stops or deletes ever reads what this writes.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field

from leaksweep.domain.basics.kinds import INSTANCE
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.lifecycle.stop_words import STOPPED_ALREADY, SWITCHED
from leaksweep.domain.observe.resources import UNSEEN
from leaksweep.domain.record import billing
from leaksweep.domain.record.intent import SWEEPER, Entry, Intent, Record, running
from leaksweep.domain.record.leak import Catch, Cause, Outcome
from leaksweep.domain.record.live_words import IDLE_FOR
from leaksweep.domain.stops.enrolment_words import SWITCHED_OFF

_SETTLED = ("torn_down", "stopped")
_SETS_ASIDE = ("closed", "abandoned", "left_behind")
_TRIALS, _STOPS = ("would_end", "would_stop"), ("parked", "idle", "would_stop")
_CANCELS = ("unparked", "stop_cancelled")
# Time before one of these was wanted, or is part of an earlier catch.
_FRESH_STARTS = ("released", "false_alarm", *_CANCELS)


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
        news.catches += take(intent, entry, runs, settings)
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
    return [e for e in intent.history if e.at == intent.would_end_at and begins(e)]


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


def begins(entry: Entry) -> bool:
    acted = entry.event in (*_TRIALS, *_STOPS, "ended", "late_arrival")
    return acted and entry.by == SWEEPER and entry.detail != STOPPED_ALREADY


def take(intent: Intent, entry: Entry, runs: bool, settings: Settings) -> list[Catch]:
    """Finish the intent's catch, or begin one, as the entry says. Return the one that finished.

    `runs` is False if none of the cluster's instances was running by then.
    """
    last, outcome = intent.catch, None
    if last and (outcome := _final_outcome(intent, last, entry, runs)):
        intent.catch = None
    if intent.catch is None and begins(entry):
        intent.catch = catch = _begin(intent, entry, settings)
        if last and last.trial:  # It has been metered since the deadline.
            catch.peak, catch.billing = dict(last.billing), dict(last.billing)
            catch.hours, catch.metered_at = dict(last.hours), last.metered_at
    if not (last and outcome):
        return []
    last.outcome = outcome
    last.meter({}, entry.at)
    return [last]


def _final_outcome(intent: Intent, catch: Catch, entry: Entry, runs: bool) -> Outcome | None:
    if catch.trial:
        return _end_of_trial(intent, entry, runs)
    if catch.stops:
        return _end_of_stop(intent, catch, entry)
    if entry.event != "closed":
        return None
    return catch.outcome if catch.outcome in ("spared", "wanted_again") else "torn_down"


def _end_of_trial(intent: Intent, entry: Entry, runs: bool) -> Outcome | None:
    """The sweeper also clears a suspicion, or releases an enrolment, when a machine has gone."""
    if begins(entry):
        return "enforced"
    if entry.event == "closed" and intent.end_reason == SWITCHED_OFF:
        return "called_off"
    if entry.event in ("false_alarm", "closed"):
        return "wanted_again" if runs or entry.by != SWEEPER else "taken_down"
    if entry.event in ("suspect", "postponed"):  # It is due for something else, or not yet.
        return "called_off"
    return "taken_down" if _is_taken_down(entry) else None


def _end_of_stop(intent: Intent, catch: Catch, entry: Entry) -> Outcome | None:
    if entry.event in _CANCELS:
        if entry.detail == SWITCHED:
            return "called_off"
        return "wanted_again" if _has_stopped_any(intent, catch) else "not_stopped"
    if not (begins(entry) or _is_taken_down(entry) or entry.event == "closed"):
        return None
    if catch.outcome == "stopped":
        return "stopped"
    return "taken_down" if _is_taken_down(entry) else "called_off"


def _is_taken_down(entry: Entry) -> bool:
    """A job's exit may park its cluster. That is its own doing, and begins no catch."""
    return entry.event == "ended" or (entry.event == "parked" and entry.by != SWEEPER)


def _has_stopped_any(intent: Intent, catch: Catch) -> bool:
    asked = any(e.event == "stopping" and e.at >= catch.at for e in intent.history)
    return asked or catch.outcome == "stopped" or catch.billing != catch.peak


def _begin(intent: Intent, entry: Entry, settings: Settings) -> Catch:
    trial, stops = entry.event in _TRIALS, entry.event in _STOPS
    cause, deadline = _cause(intent, entry)
    return Catch(
        intent=intent.id,
        name=intent.name,
        account=intent.account,
        owner=intent.owner,
        contact=intent.contact,
        launcher=intent.launcher,
        cause=cause,
        stops=stops,
        trial=trial,
        outcome="unclaimed" if trial else "stopping" if stops else "tearing_down",
        deadline=deadline,
        at=entry.at,
        metered_at=entry.at,
        forget_at=entry.at + settings.retention,
    )


def _cause(intent: Intent, entry: Entry) -> tuple[Cause, float]:
    """Return why the cluster was caught, and since when nobody had wanted it."""
    if entry.event == "late_arrival":
        return "late_arrival", entry.at
    times = {each.event: each.at for each in intent.history if each.at <= entry.at}
    noticed, stop = times.get("suspect", entry.at), intent.stop
    if entry.detail.startswith(IDLE_FOR):
        return "idle", noticed
    cause, lapsed = _lapse(intent, was_up=intent.up_at is not None and intent.up_at <= entry.at)
    if entry.event not in _STOPS and stop and stop.confirmed_at and intent.keep_stopped:
        cause, lapsed = (
            "left_stopped",
            max(stop.confirmed_at + intent.keep_stopped, stop.kept_until),
        )
    return cause, min(noticed, max(lapsed, *(times.get(each, 0) for each in _FRESH_STARTS)))


def _lapse(intent: Intent, was_up: bool) -> tuple[Cause, float]:
    lapsed = intent.lapsed_as(launching=not was_up)
    if intent.lifetime == "ttl" and (intent.expires_at or 0) <= lapsed:
        return "ttl_ran_out", lapsed
    if intent.exited:
        return "job_ended", lapsed
    return "heartbeats_stopped" if was_up else "launcher_died", lapsed
