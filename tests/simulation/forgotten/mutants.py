"""Faults to plant in stopping, each of which one of the oracle's rules must notice."""

from functools import partial

from tests.simulation.faults import Fault

SAFETY, PARKING, STILLNESS = "domain/safety.py", "domain/parking.py", "domain/stillness.py"
DECISION, INTENT, IDLENESS = "domain/decision.py", "domain/intent.py", "domain/idleness.py"
ENROLMENT, LIFETIMES = "domain/enrolment.py", "domain/lifetimes.py"
STOPPING, ATTEMPTS = "service/stopping.py", "domain/stop_attempts.py"

fault = partial(Fault, family="forgotten")


def without(condition):
    return SAFETY, f"    yield {condition}\n", ""


_NO_LOOK_BEFORE_A_DELETE = (
    (STILLNESS, 'stop.restarted = next(shown, "")', "pass"),
    without("stayed_stopped(evidence)"),
)

FAULTS = (
    fault(
        "a rescue leaves the stop in place",
        "was wanted|was held",
        (
            (
                "domain/lifecycle.py",
                "    parking.cancel(record, act.now, act.by, how)\n    idle",
                "    idle",
            ),
        ),
    ),
    fault(
        "the worker goes on with a stop whose claim it has lost",
        "was wanted|was held",
        ((STOPPING, "None if intent_id in self.lost else self.token", "self.token"),),
    ),
    fault(
        "a stop needs no published warning",
        "without a warning|before the grace",
        (
            (DECISION, "enforcing and not _was_warned(intent, guards)", "False"),
            ("domain/owner_warnings.py", "warning and warning.key != published", "False"),
        ),
    ),
    fault(
        "a stop outlasts a pause",
        "switched off",
        (
            (PARKING, "stop.epoch < control.epoch", "False"),
            (SAFETY, " or stop.epoch != control.epoch", ""),
        ),
    ),
    fault(
        "the worker misses a pause just before its stop",
        "while the stack was switched off",
        (
            (
                "service/worker.py",
                "self.control = self.services.store.control.get()",
                "self.services.store.control.get()",
            ),
        ),
    ),
    fault(
        "a restart between two reads goes unnoticed",
        "was restarted",
        (
            (
                STILLNESS,
                "found.started > member.started or (runs_again and",
                "(runs_again or 0 and",
            ),
            (STILLNESS, "STOPPED and found.started == member.started", "STOPPED"),
        ),
    ),
    fault(
        "a restart earns no fresh lifetime",
        "was wanted|without a warning",
        ((PARKING, "            start_lifetime_again(intent, now, settings)", "            pass"),),
    ),
    fault("a restart after the ending spares nothing", "was restarted", _NO_LOOK_BEFORE_A_DELETE),
    fault(
        "a failed stop counts as done",
        "was not stopped",
        (
            (ATTEMPTS, "if not (left or unread):", "if stop.failures or not (left or unread):"),
            (PARKING, "if m and m.stopped_at is None", "if False"),
            (DECISION, "(seen.gate_errors or stillness.unrest(record, seen))", "False"),
            *_NO_LOOK_BEFORE_A_DELETE,
        ),
    ),
    fault(
        "keep_stopped counts from the parking",
        "keep_stopped was over|without a warning",
        (
            (
                INTENT,
                "self.stop.confirmed_at + self.keep_stopped",
                "self.stop.at + self.keep_stopped",
            ),
        ),
    ),
    fault(
        "a group's member is stopped",
        "its group would replace it",
        (without("can_be_stopped(found)"),),
    ),
    fault(
        "a new value of the tag starts no new ttl",
        "was wanted|without a warning",
        ((ENROLMENT, "tags[enrolled.key] != before.get(enrolled.key)", "False"),),
    ),
    fault(
        "losing the tag releases nothing",
        "nobody had chosen",
        (
            (ENROLMENT, "release(record, words.why_released(", "(record, words.why_released("),
            (SAFETY, "yield is_still_enrolled(intent, found, evidence.settings)", "pass"),
        ),
    ),
    fault(
        "an enrolled instance is terminated after its stop",
        "only enrolled",
        (
            (ENROLMENT, 'on_expiry="stop",', 'on_expiry="stop", keep_stopped=300,'),
            ("domain/lifecycle.py", "    refuse_enrolled(intent)\n", ""),
            without("is_not_enrolled(record.intent)"),
            (
                SAFETY,
                "ALLOWED if found.tag == intent.id else",
                "ALLOWED if intent.enrolment or found.tag == intent.id else",
            ),
        ),
    ),
    fault(
        "a stop for idleness lets silent heartbeats end the cluster",
        "only a stop for idleness",
        ((PARKING, 'intent.was_idle |= cause == "idle"', "pass"),),
    ),
    fault(
        "a busy GPU does not count",
        "was busy",
        (
            (
                IDLENESS,
                "if point.value >= point.limit]",
                "if point.value >= point.limit and point.series.signal != GPU]",
            ),
        ),
    ),
    fault(
        "the worker trusts the sweep's finding of idleness",
        "was busy",
        (
            without("is_idle_if_that_is_why(intent, idle)"),
            (STOPPING, "and finding and not finding.idle", "and False"),
        ),
    ),
    fault(
        "a gap in the metrics counts as idle",
        "without a whole window",
        ((IDLENESS, "if period not in series.points", "if False"),),
    ),
    fault(
        "a GPU with no agent counts as idle",
        "without a whole window",
        ((IDLENESS, "if len(whole) < gpus else", "if False else"),),
    ),
    fault(
        "a stop whose worker died is never tried again",
        "was never stopped|never ended",
        ((ATTEMPTS, "token, now + CLAIM, True", "token, None, True"),),
    ),
    fault(
        "a failed stop tells nobody",
        "cannot be stopped",
        ((ATTEMPTS, "record.notifier(now).incident(words.stop_failed(record, error))", "pass"),),
    ),
    fault(
        "a parked cluster is kept for ever",
        "was never ended",
        ((INTENT, "return self.stop.confirmed_at + self.keep_stopped", "return math.inf"),),
    ),
)
