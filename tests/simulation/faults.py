"""Faults to plant, each of which one of the oracle's rules must notice."""

from typing import NamedTuple

SAFETY, PARKING, STILLNESS = "domain/safety.py", "domain/parking.py", "domain/stillness.py"
DECISION, INTENT, IDLENESS = "domain/decision.py", "domain/intent.py", "domain/idleness.py"
ENROLMENT, LIFETIMES = "domain/enrolment.py", "domain/lifetimes.py"
STOPPING, ATTEMPTS = "service/stopping.py", "domain/stop_attempts.py"
MEMBERSHIP, ENDINGS = "domain/membership.py", "domain/endings.py"


class Fault(NamedTuple):
    name: str
    complaint: str  # What the oracle must say.
    edits: tuple  # Of (file, code, its replacement). Guards that back each other up all go.


def without(condition):
    return SAFETY, f"    yield {condition}\n", ""


_NO_LOOK_BEFORE_A_DELETE = (
    (STILLNESS, 'stop.restarted = next(shown, "")', "pass"),
    without("stayed_stopped(evidence)"),
)

_OF_STOPS = (
    Fault(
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
    Fault(
        "the worker goes on with a stop whose claim it has lost",
        "was wanted|was held",
        ((STOPPING, "None if intent_id in self.lost else self.token", "self.token"),),
    ),
    Fault(
        "a stop needs no published warning",
        "without a warning|before the grace",
        (
            (DECISION, "enforcing and not _was_warned(intent, guards)", "False"),
            ("domain/owner_warnings.py", "warning and warning.key != published", "False"),
        ),
    ),
    Fault(
        "a stop outlasts a pause",
        "switched off",
        (
            (PARKING, "stop.epoch < control.epoch", "False"),
            (SAFETY, " or stop.epoch != control.epoch", ""),
        ),
    ),
    Fault(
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
    Fault(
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
    Fault(
        "a restart earns no fresh lifetime",
        "was wanted|without a warning",
        ((PARKING, "            _restart(intent, now, settings)", "            pass"),),
    ),
    Fault("a restart after the ending spares nothing", "was restarted", _NO_LOOK_BEFORE_A_DELETE),
    Fault(
        "a failed stop counts as done",
        "was not stopped",
        (
            (ATTEMPTS, "if not (left or unread):", "if stop.failures or not (left or unread):"),
            (PARKING, "if m and m.stopped_at is None", "if False"),
            (DECISION, "(seen.gate_errors or stillness.unrest(record, seen))", "False"),
            *_NO_LOOK_BEFORE_A_DELETE,
        ),
    ),
    Fault(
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
    Fault(
        "a group's member is stopped",
        "its group would replace it",
        (without("can_be_stopped(found)"),),
    ),
    Fault(
        "a new value of the tag starts no new ttl",
        "was wanted|without a warning",
        ((ENROLMENT, "tags[enrolled.key] != before.get(enrolled.key)", "False"),),
    ),
    Fault(
        "losing the tag releases nothing",
        "nobody had chosen",
        (
            (ENROLMENT, "release(record, words.why_released(", "(record, words.why_released("),
            (SAFETY, "yield is_still_enrolled(intent, found, evidence.settings)", "pass"),
        ),
    ),
    Fault(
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
    Fault(
        "a stop for idleness lets silent heartbeats end the cluster",
        "only a stop for idleness",
        ((PARKING, "None if intent.was_silenced(now) else ", ""),),
    ),
    Fault(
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
    Fault(
        "the worker trusts the sweep's finding of idleness",
        "was busy",
        (
            without("is_idle_if_that_is_why(intent, idle)"),
            (STOPPING, "and finding and not finding.idle", "and False"),
        ),
    ),
    Fault(
        "a gap in the metrics counts as idle",
        "without a whole window",
        ((IDLENESS, "if period not in series.points", "if False"),),
    ),
    Fault(
        "a GPU with no agent counts as idle",
        "without a whole window",
        ((IDLENESS, "if len(whole) < gpus else", "if False else"),),
    ),
    Fault(
        "a stop whose worker died is never tried again",
        "was never stopped|never ended",
        ((ATTEMPTS, "token, now + CLAIM, True", "token, None, True"),),
    ),
    Fault(
        "a failed stop tells nobody",
        "cannot be stopped",
        (
            (ATTEMPTS, "record.notifier(now).incident(words.stop_failed(record, error))", "pass"),
            (ATTEMPTS, "is_due(intent, now - STALLED) or ", ""),
        ),
    ),
    Fault(
        "a parked cluster is kept for ever",
        "was never ended",
        ((INTENT, "self.stop.confirmed_at + self.keep_stopped", "math.inf"),),
    ),
)

_JUDGE_STRAYS_AGAIN = (
    (MEMBERSHIP, '(*_LASTING, "stray")', "_LASTING"),
    (
        MEMBERSHIP,
        'member.is_stray:\n        return Judgement("stray"',
        'False:\n        return Judgement("stray"',
    ),
    (SAFETY, " and not member.is_stray", ""),
)

_OF_TEARDOWNS = (
    Fault(
        "retry kills a stray in a member group",
        "announced as a stray",
        (
            (
                "domain/lifecycle.py",
                " and not member.is_stray:",
                ":\n            member.was_stray = False",
            ),
            # Its age still counts when it is first seen, so that only `retry` can undo the verdict.
            (MEMBERSHIP, "None if member.adopted else", "None if member.tagged else"),
            (SAFETY, "not (member and member.adopted)", "not (member and member.tagged)"),
        ),
    ),
    Fault(
        "a raised skew kills a stray",
        "announced as a stray",
        (*_JUDGE_STRAYS_AGAIN, (INTENT, "(self.terms or settings).skew", "settings.skew")),
    ),
    Fault(
        "a raised late window kills a stray",
        "announced as a stray",
        (
            *_JUDGE_STRAYS_AGAIN,
            (INTENT, "(self.terms or settings).late_window", "settings.late_window"),
        ),
    ),
    Fault(
        "a lowered lease kills a healthy cluster",
        "was wanted",
        ((INTENT, "max((terms or settings).lease, settings.lease)", "settings.lease"),),
    ),
    Fault(
        "going back to an earlier table does not pause",
        "was wanted|switched off",
        (("domain/control_changes.py", "control.table_stamp == table.stamp", "True"),),
    ),
    Fault(
        "a restore that loses a request kills after resume",
        "was wanted",
        ((DECISION, "if intent.restored or intent.predates(guards.control.restored_at)", "if 0"),),
    ),
    Fault(
        "resume kills with no real warning",
        "without a warning",
        (
            (DECISION, "enforcing and not _was_warned(intent, guards)", "False"),
            ("domain/owner_warnings.py", "not standing_warning(intent, control)", "False"),
        ),
    ),
)

_ITS_LIFETIME_DOES_NOT_COUNT = (
    (ENDINGS, " or now < intent.extended_until", ""),
    (ENDINGS, " or outlives_job", ""),
)

_OF_EXITS = (
    Fault(
        "a job's exit ends a held cluster",
        "exit, though it was held",
        ((ENDINGS, "intent.is_held(now) or ", ""),),
    ),
    Fault(
        "a job's exit terminates what was to be stopped",
        "exit, though it was to be stopped",
        ((ENDINGS, "if not intent.keeps_disks:", "if not intent.was_stopped:"),),
    ),
    Fault(
        "a job's exit ends a cluster that was stopped and restarted while the job slept",
        "exit, though leaksweep had stopped it and it was restarted",
        (*_ITS_LIFETIME_DOES_NOT_COUNT, (ENDINGS, "if intent.was_stopped", "if intent.parked")),
    ),
    Fault(
        "a job's exit overrules a lifetime",
        "exit, though it was given more time",
        _ITS_LIFETIME_DOES_NOT_COUNT,
    ),
    Fault(
        "a job's exit ends a cluster that stopped itself under idle",
        "exit, though it had stopped itself",
        ((INTENT, "stopped_for_idleness or self.had_stop", "stopped_for_idleness"),),
    ),
)

_OF_PROTECTIONS = (
    Fault(
        "protection: an adoption drops a hold",
        "was wanted|was held",
        (("service/adopt.py", "lifetimes.inherit(record, earlier, act.now)", "pass"),),
    ),
    Fault(
        "protection: a relaunch's request for a stop is ignored",
        "terminated.*(without having been parked|was to be stopped|nobody had chosen)",
        ((LIFETIMES, 'wanted.on_expiry if wanted.on_expiry == "stop" else None', "None"),),
    ),
    Fault(
        "protection: heartbeats vouch for a restored record that may have been stopped",
        "terminated.*(leaksweep had stopped it|only a stop for idleness)",
        (
            (
                "domain/lifecycle.py",
                "        stored = intent.expires_at or 0\n",
                "        stored, intent.vouched_at = intent.expires_at or 0, act.now\n",
            ),
            (STILLNESS, "intent.had_stop or True in stopped", "intent.had_stop"),
        ),
    ),
    Fault(
        "protection: any change of terms vouches for a restored record",
        "was wanted|was held|more time",
        (
            (
                LIFETIMES,
                "    intent.was_idle &=",
                "    intent.vouched_at = act.now\n    intent.was_idle &=",
            ),
        ),
    ),
    Fault(
        "protection: an adoption takes a controller's node",
        "a controller manages it",
        (("domain/adoption.py", "controllers.manager_of(each)", "None"),),
    ),
    Fault(
        "protection: a stop that hung is sent again after its deadline",
        "was stopped at .*(was wanted|was held|was restarted)",
        (("cloud/sending.py", '"before-send", _refuse_if_late', '"never", _refuse_if_late'),),
    ),
)

FAULTS = (*_OF_TEARDOWNS, *_OF_STOPS, *_OF_EXITS, *_OF_PROTECTIONS)
