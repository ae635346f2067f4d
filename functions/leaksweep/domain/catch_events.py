"""Says which entries of an intent's history begin a catch, and which finish one."""

from leaksweep.domain.catch import Catch, Cause, Outcome
from leaksweep.domain.intent import SWEEPER, Entry, Intent
from leaksweep.domain.settings import Settings
from leaksweep.domain.wording.enrolment import SWITCHED_OFF
from leaksweep.domain.wording.live import IDLE_FOR
from leaksweep.domain.wording.stops import STOPPED_ALREADY, SWITCHED

_TRIALS, _STOPS = ("would_end", "would_stop"), ("parked", "idle", "would_stop")
_CANCELS = ("unparked", "stop_cancelled")
# Time before one of these was wanted, or is part of an earlier catch.
_FRESH_STARTS = ("released", "false_alarm", *_CANCELS)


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
