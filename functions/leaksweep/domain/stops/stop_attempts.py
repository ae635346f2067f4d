"""A worker's attempts at a stop: claiming one, judging it, and alerting after failures."""

from collections import defaultdict

from leaksweep.domain import denials, failures, safety
from leaksweep.domain.basics.kinds import INSTANCE, KINDS
from leaksweep.domain.basics.names import WORKER
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.basics.text import printable, some
from leaksweep.domain.lifecycle import actions
from leaksweep.domain.lifecycle import stop_words as words
from leaksweep.domain.lifecycle.words import NOTHING_TO_STOP
from leaksweep.domain.observe.idleness import IdleFinding
from leaksweep.domain.observe.observations import Place
from leaksweep.domain.observe.outcomes import Deferred, DeleteFailed, Outcomes, Requested
from leaksweep.domain.record import restarts
from leaksweep.domain.record.claims import REFILL, STALLED, Attempts
from leaksweep.domain.record.intent import Intent, Record, ids
from leaksweep.domain.record.parts import Stop
from leaksweep.domain.safety import Denied, Evidence, Reason, StopPermit
from leaksweep.domain.stops import lingering

# Another attempt would not help, so a person is told at once.
_LASTING = (Reason.UNSTOPPABLE, Reason.UNTOUCHABLE, Reason.KEEP_TAG)


def is_due(intent: Intent, now: float) -> bool:
    return intent.live and intent.stop is not None and intent.stop.attempts.is_due(now)


def claim(record: Record, token: str, now: float, settings: Settings) -> None:
    stop = record.intent.stop
    if not (record.intent.live and stop and stop.attempts.can_be_taken(token, now)):
        return
    if stop.attempts.claim is not None:
        _count_failure(record, stop, failures.WORKER_DIED, now, settings)
    stop.attempts.take(token, now)
    stop.tried = True


def finish(evidence: Evidence, outcomes: Outcomes, idle: IdleFinding | None, now: float) -> None:
    """Judge an attempt by what EC2 showed afterwards, never by what it answered (P5)."""
    record, settings, stop = evidence.record, evidence.settings, evidence.record.intent.stop
    if stop is None or not stop.attempts.is_claimed_by(evidence.claim):
        return
    if asked := [each for each in record.members if isinstance(outcomes.get(each), Requested)]:
        record.intent.log(now, WORKER, "stopping", some(asked))
    left, unread = restarts.unrest(record, evidence.seen), _unread(evidence, stop)
    causes: dict[str, list[str]] = defaultdict(list)
    lasting = False
    for each in left:
        verdict = safety.may_stop(evidence, each, idle)
        if cause := _cause(evidence, each, outcomes, verdict, now - stop.at):
            causes[cause].append(each)
            lasting |= isinstance(verdict, Denied) and verdict.reason in _LASTING
    stop.attempts.claim = None
    if not (left or unread):
        (_end_if_still_empty if restarts.was_left_empty(record) else _confirm)(evidence, stop, now)
    elif causes or unread:
        stop.attempts.failures = max(stop.attempts.failures, lasting * (settings.attempts - 1))
        _count_failure(record, stop, failures.summary(causes, unread), now, settings)
    else:
        deferred = any(isinstance(outcomes.get(each), Deferred) for each in left)
        stop.attempts.due_at = now + (REFILL if deferred else settings.backoff)


def _unread(evidence: Evidence, stop: Stop) -> dict[Place, str]:
    """A termination may follow, so a parked intent must know of all that it would delete."""
    groups = evidence.record.intent.terms.kinds if stop.cause == "expiry" else ()
    sources = {INSTANCE.source, *(k.source for k in KINDS if k.holds_gate and k.group in groups)}
    return {place: why for place, why in evidence.seen.errors.items() if place.source in sources}


def _cause(
    evidence: Evidence,
    resource_id: str,
    outcomes: Outcomes,
    verdict: StopPermit | Denied,
    age: float,
) -> str | None:
    """Say why it is not stopped, or return None if it only needs more time."""
    outcome, found = outcomes.get(resource_id), evidence.seen.resources.get(resource_id)
    if found and found.state in ("pending", "stopping"):
        return f"is still {found.state}" if age >= INSTANCE.delete_takes else None
    if isinstance(outcome, Deferred):
        return None
    if isinstance(outcome, DeleteFailed):
        return f"could not be stopped: {outcome.error}"
    if isinstance(verdict, Denied):
        return denials.explain_stop(verdict)
    return words.IGNORED if isinstance(outcome, Requested) else failures.ARRIVED


def _end_if_still_empty(evidence: Evidence, stop: Stop, now: float) -> None:
    record, settings = evidence.record, evidence.settings
    stop.attempts.due_at = stop.at + settings.recheck
    if evidence.seen.at >= stop.attempts.due_at:
        stop.confirmed_at, stop.attempts.due_at = now, None
        enforcing = safety.is_enforcing(evidence.control, settings)
        actions.end(record, actions.Act(WORKER, now, settings), NOTHING_TO_STOP, enforcing)


def _confirm(evidence: Evidence, stop: Stop, now: float) -> None:
    record = evidence.record
    intent, stopped = record.intent, ids(restarts.instances(record))
    stop.confirmed_at, stop.attempts = now, Attempts()
    intent.lifetime.noticed_at = now
    intent.log(now, WORKER, "stopped", some(stopped) or "it has no instance")
    notifier = record.notifier(now)
    notifier.resolve("stop_failed", words.ALL_STOPPED)
    notifier.notice(words.stopped(record, stop))
    lingering.review(record, evidence.seen, now)


def _count_failure(record: Record, stop: Stop, error: str, now: float, settings: Settings) -> None:
    error = printable(error)
    if stop.attempts.is_news(error, settings):
        record.intent.log(now, WORKER, "stop_attempt_failed", error)
    if stop.attempts.fail(error, now, settings):
        record.notifier(now).incident(words.stop_failed(record, error))


def announce_delay(record: Record, now: float) -> None:
    """Remind people of a failed stop, and tell them of one that no worker has taken up."""
    intent, stop = record.intent, record.intent.stop
    if stop and (is_due(intent, now - STALLED) or "stop_failed" in intent.incidents):
        error = stop.attempts.last_error or words.NO_WORKER
        record.notifier(now).incident(words.stop_failed(record, error))
