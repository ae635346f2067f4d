"""A worker's attempts at a teardown: claiming one, judging it, and escalating after failures."""

from collections import defaultdict
from collections.abc import Iterable

from leaksweep.domain import denials, failures, safety
from leaksweep.domain.basics.kinds import KINDS, Absence, Phase
from leaksweep.domain.basics.names import WORKER
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.basics.text import printable, some
from leaksweep.domain.observe.observations import Observation, Place
from leaksweep.domain.observe.outcomes import (
    Deferred,
    DeleteFailed,
    Halting,
    InUse,
    Outcomes,
    Requested,
    Working,
)
from leaksweep.domain.observe.resources import ABSENT, DELETING, DOWN, GOING
from leaksweep.domain.record import keeping, node_managers, states
from leaksweep.domain.record.claims import REFILL, WAVE
from leaksweep.domain.record.intent import Intent, Member, Record
from leaksweep.domain.safety import Denied, Evidence
from leaksweep.domain.teardown import undo, words


def is_due(intent: Intent, now: float) -> bool:
    return intent.ending is not None and intent.ending.attempts.is_due(now)


def claim(record: Record, token: str, now: float, settings: Settings) -> None:
    """Take the attempt that is due, if one is."""
    ending = record.intent.ending
    if ending is None or not ending.attempts.can_be_taken(token, now):
        return
    if ending.attempts.claim is not None:
        _count_failure(record, failures.WORKER_DIED, now, settings)
    ending.attempts.take(token, now)
    ending.barred = False
    record.notifier(now).resolve("teardown_stalled", words.WORKER_CAME)


def finish(evidence: Evidence, outcomes: Outcomes, now: float) -> None:
    """Judge an attempt by what AWS showed afterwards, never by what it answered (P5)."""
    record, seen, settings = evidence.record, evidence.seen, evidence.settings
    intent = record.intent
    if safety.is_claimed(intent, evidence.claim) is not safety.ALLOWED:
        return
    if halted := [i for i in record.members if outcomes.get(i) == Halting()]:
        intent.log(now, WORKER, "stopping", some(halted))
    if asked := [i for i in record.members if i in evidence.requested]:
        intent.log(now, WORKER, "deleting", some(asked))
    for member in record.pending():
        if member.id in evidence.requested and safety.is_gone(intent, member, seen, settings, True):
            member.state, member.absent_since = ABSENT, None
        if member.since is None and isinstance(outcomes.get(member.id), Working):
            member.since = now
    node_managers.record_kills(record, outcomes, now)
    _leave_behind(evidence, outcomes, now)
    error = _error(evidence, outcomes, now)

    _schedule(evidence, outcomes, error, now)  # It judges permits, which need the claim.
    intent.ended.attempts.claim, intent.ended.looked = None, True


def _schedule(evidence: Evidence, outcomes: Outcomes, error: str | None, now: float) -> None:
    record, settings = evidence.record, evidence.settings
    attempts = record.intent.ended.attempts
    if error is not None:
        _count_failure(record, error, now, settings)
    elif keeping.is_saving(record):
        attempts.due_at = now + undo.pause(record, now, settings)
        if record.intent.state != "teardown_failed":  # Or three bad reads in six hours would page.
            attempts.failures, attempts.last_error = 0, ""
        else:
            attempts.last_error = failures.SAVING_AGAIN
    else:
        unfinished = record.pending() or not evidence.seen.complete
        attempts.due_at = now + settings.recheck if unfinished else None
    if deferred := [m for m in record.pending() if isinstance(outcomes.get(m.id), Deferred)]:
        keeping_only = all(safety.awaits_disks(evidence, member.id) for member in deferred)
        again = now + (WAVE if keeping_only else REFILL)
        attempts.due_at = min(attempts.due_at or now, again) if error else again


def _leave_behind(evidence: Evidence, outcomes: Outcomes, now: float) -> None:
    """Give up on what pages nobody or is in use, if it stays long after the instances have gone."""
    record, seen, settings = evidence.record, evidence.seen, evidence.settings
    if any(member.kind.holds_gate for member in record.pending()):
        return
    # A load balancer that is on its way out will free its target group, for example.
    freeing = any(
        m.kind.pages and not m.is_stuck(now) and (m.state in GOING or m.id in evidence.requested)
        for m in record.pending()
    )
    for member in record.pending():
        kind, outcome = member.kind, outcomes.get(member.id)
        if (kind.pages and not isinstance(outcome, InUse)) or isinstance(outcome, Deferred):
            continue
        if safety.awaits_disks(evidence, member.id):
            undo.leave_if_unsaved(evidence, member, outcomes, now)
            continue
        if error := seen.other_error(member.region, kind):
            if waited_out_errors(record.intent, seen, settings):
                member.set_aside("left_behind", failures.not_read(error))
            continue
        slow = member.state in GOING or (kind.in_steps and not isinstance(outcome, InUse))
        member.since = now if member.since is None or (freeing and not slow) else member.since
        if now - member.since >= (kind.delete_takes if slow else record.intent.grace(settings)):
            member.set_aside("left_behind", failures.left_behind(member, outcome))


def waited_out_errors(intent: Intent, seen: Observation, settings: Settings) -> bool:
    """What cannot be read delays the closing by `late_window`, unless it is only reported."""
    patience = intent.terms.late_window
    if not hides_work(intent, seen.errors, settings):
        patience = min(patience, 2 * intent.grace(settings))
    return seen.at - intent.ended.work_added_at + settings.recheck >= patience


def hides_work(intent: Intent, unread: Iterable[Place], settings: Settings) -> bool:
    """Tell whether any of these places may hold something that the teardown is to delete."""
    ours = [kind for kind in KINDS if intent.deletes(kind, settings)]
    return any(place.source in (kind.name, kind.source) for place in unread for kind in ours)


def _error(evidence: Evidence, outcomes: Outcomes, now: float) -> str | None:
    """Say why the attempt failed, or return None if it did not."""
    record = evidence.record
    causes: dict[str, list[str]] = defaultdict(list)
    for member in record.pending():
        if not member.kind.pages:
            continue
        judge = undo.cause if safety.awaits_disks(evidence, member.id) else _cause
        if cause := judge(evidence, member, outcomes, now):
            causes[cause].append(member.id)
    # Once the gate has been passed, an unreadable region only delays the closing.
    unread = evidence.seen.gate_errors if causes or not record.intent.ended.gate_open else {}
    return failures.summary(causes, unread) if causes or unread else None


def _cause(evidence: Evidence, member: Member, outcomes: Outcomes, now: float) -> str | None:
    """Say why this member is still there, or return None if it only needs more time."""
    outcome = outcomes.get(member.id)
    if isinstance(outcome, Deferred | InUse):
        return None
    if member.state in GOING:
        return failures.too_slow(member) if member.is_stuck(now) else None
    if isinstance(outcome, Working):
        return failures.still_working(member, outcome) if member.is_overdue(now) else None
    # Under a tag condition, AWS denies the delete of what has gone already.
    if isinstance(outcome, DeleteFailed) and not _is_missing(member, evidence.seen):
        return failures.refused(outcome)
    if error := evidence.seen.other_error(member.region, member.kind):
        return failures.not_read(error)
    if _goes_by_itself(evidence, member, outcomes, now):
        return None
    if isinstance(outcome, Requested) and member.id in evidence.seen.resources:
        return failures.ignored(member)
    verdict = safety.may_delete(evidence, member.id)
    return denials.explain(verdict) if isinstance(verdict, Denied) else failures.ARRIVED


def _goes_by_itself(evidence: Evidence, member: Member, outcomes: Outcomes, now: float) -> bool:
    """Tell whether it is about to count as gone, or is waiting for another member to go."""
    seen, kind = evidence.seen, member.kind
    if member.id not in seen.resources:
        return _is_missing(member, seen)
    if kind.phase is Phase.LEFTOVERS and not kind.holds_gate:
        return any(other.kind.holds_gate for other in evidence.record.pending())
    parent = evidence.record.members.get(member.parent)
    if parent is None:
        return False
    if evidence.record.intent.undo and (evidence.unasked or evidence.stirring):
        return True  # Its group waits for those.
    if parent.kind.in_steps:
        under_way = parent.state == DELETING or isinstance(outcomes.get(parent.id), Working)
        return under_way and not parent.is_overdue(now)
    # A group or fleet that is being deleted terminates its own instances.
    grace = evidence.record.intent.grace(evidence.settings)
    return parent.state == DELETING and now - (parent.since or 0) < grace


def _is_missing(member: Member, seen: Observation) -> bool:
    return member.id in seen.missing and member.kind.absence is not Absence.AFTER_LATE_WINDOW


def unfinished(record: Record, now: float) -> list[Member]:
    """Return the members whose failure pages a person, and that are not safely on their way."""
    paging = [member for member in record.pending() if member.kind.pages]
    return [m for m in paging if m.state not in DOWN] + [m for m in paging if m.is_stuck(now)]


def _count_failure(record: Record, error: str, now: float, settings: Settings) -> None:
    intent, attempts, error = record.intent, record.intent.ended.attempts, printable(error)
    if attempts.is_news(error, settings):
        intent.log(now, WORKER, "attempt_failed", f"attempt {attempts.failures + 1}: {error}")
    if attempts.fail(error, now, settings):
        if intent.state != "teardown_failed":
            states.move(intent, "escalate")
        escalate(record, now, settings)


def escalate(record: Record, now: float, settings: Settings) -> None:
    draft = words.teardown_failed(record.intent, unfinished(record, now), settings)
    record.notifier(now).incident(draft)
