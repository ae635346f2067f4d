"""Judges a teardown that waits for its snapshots, and their expiry."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from leaksweep.domain import failures, safety
from leaksweep.domain.basics.durations import DAY, HOUR, MINUTE
from leaksweep.domain.basics.kinds import INSTANCE, VOLUME
from leaksweep.domain.basics.names import WORKER
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.basics.text import count, printable, some
from leaksweep.domain.basics.undo_tags import until_of
from leaksweep.domain.observe.observations import Place
from leaksweep.domain.observe.outcomes import Deferred, DeleteFailed, Halting, Outcomes
from leaksweep.domain.observe.resources import ACTIVE, COMPLETED, DOWN, PENDING, Resource
from leaksweep.domain.record import keeping
from leaksweep.domain.record.claims import WAVE
from leaksweep.domain.record.intent import Intent, Member, Record
from leaksweep.domain.record.parts import Undo
from leaksweep.domain.safety import Evidence, Verdict
from leaksweep.domain.teardown import words

_LONGEST_PAUSE = 10 * MINUTE


def awaits(evidence: Evidence, member: Member) -> bool:
    """Tell whether the teardown needs to know of its snapshots."""
    pending = member.standing == "member" and member.id in evidence.seen.resources
    at_rest = member.halted_at or (member.kind is VOLUME and member.state == ACTIVE)
    return member.saving or bool(pending and at_rest and member.state not in DOWN)


def is_to_be_asked(evidence: Evidence, member: Member, now: float) -> bool:
    """Tell whether it needs snapshots that are neither there nor on their way."""
    if member.id in evidence.unasked:
        return True
    record, seen = evidence.record, evidence.seen
    used_at = max(math.floor(record.intent.undoing.since), member.started or 0)
    lately = (member.asked_at or 0) >= max(used_at, now - keeping.ASK_AGAIN)
    if (found := seen.resources.get(member.id)) is None or member.saving or lately:
        return False
    lacking = keeping.lacking(record, found, seen, evidence.snapshots, COMPLETED, PENDING)
    return bool(lacking) and keeping.way(record, found, seen) == "surely"


def cause(evidence: Evidence, member: Member, outcomes: Outcomes, now: float) -> str | None:
    """Say why the disks that it waits for are not being kept, or return None if they are."""
    found, record = evidence.seen.resources[member.id], evidence.record
    if isinstance(outcome := outcomes.get(member.id), DeleteFailed):
        return outcome.error
    if isinstance(outcome, Deferred):
        return None
    if found.state in (PENDING, "stopping"):
        member.since = member.since or now
        return failures.too_slow(member) if member.is_overdue(now) else None
    if found.running:
        return failures.STOP_IGNORED if outcome == Halting() and not member.halted_at else None
    if member.saving or member.asked_at is None:
        return None
    for volume in keeping.lacking(record, found, evidence.seen, evidence.snapshots, COMPLETED):
        tried = evidence.snapshots.get(volume, ())
        return failures.not_saved(max(tried, key=lambda each: each.born or 0, default=None))
    return None


def leave_if_unsaved(evidence: Evidence, volume: Member, outcomes: Outcomes, now: float) -> None:
    """A volume pages nobody, so one that has had no snapshot for a grace is left behind."""
    why = cause(evidence, volume, outcomes, now)
    volume.since = (volume.since or now) if why else None
    if why and now - (volume.since or now) >= evidence.record.intent.grace(evidence.settings):
        volume.set_aside("left_behind", printable(why, 200))


def pause(record: Record, now: float, settings: Settings) -> float:
    """A snapshot can take hours, so look less often the longer that the newest has taken."""
    asked = [member.asked_at or 0 for member in record.members.values() if member.saving]
    if not asked or any(m.kind is INSTANCE and not m.saving for m in record.pending()):
        return settings.recheck
    return max(settings.recheck, min((now - max(asked)) / 10, _LONGEST_PAUSE))


def expiry_is_due(intent: Intent, now: float) -> bool:
    """They all stay for as long as the teardown goes on."""
    return intent.state == "closed" and intent.undo is not None and intent.undo.attempts.is_due(now)


def review(record: Record, regions: Collection[str], enforcing: Verdict, now: float) -> None:
    """Take in the regions in which a sweep has listed snapshots of it."""
    intent = record.intent
    if "snapshots_left" in intent.incidents:
        record.notifier(now).incident(words.snapshots_left(intent, keeping.snapshot_ids(record)))
    if intent.ending and regions:  # The record may lack them, such as after a restore.
        undo = intent.ending.undo = intent.undo or Undo(keep_for=0, since=intent.ending.at)
        undo.look_in(regions)
        undo.until = undo.until or now + max(undo.keep_for, intent.lifetime.keep_disks)
        undo.attempts.due_at = undo.attempts.due_at or now
    if enforcing is not safety.ALLOWED and expiry_is_due(intent, now):
        intent.undoing.attempts.due_at = now + HOUR  # Or every sweep would look at it.


def finish_expiry(
    evidence: Evidence,
    left: Sequence[Resource],
    unread: Mapping[Place, str],
    outcomes: Outcomes,
    now: float,
) -> None:
    """Judge an attempt by what AWS listed afterwards. `left` has images as well as snapshots."""
    record, undo = evidence.record, evidence.record.intent.undoing
    if not undo.attempts.is_claimed_by(evidence.claim):
        return
    causes: dict[str, list[str]] = defaultdict(list)
    for each in left:
        if not isinstance(outcome := outcomes.get(each.id, Deferred()), Deferred):
            error = outcome.error if isinstance(outcome, DeleteFailed) else failures.STILL_LISTED
            causes[f"could not be deleted: {error}"].append(each.id)
    next_look = min((_next_look(evidence, each, now) for each in left), default=None)
    undo.attempts.claim = None
    if not unread and now >= (undo.until or 0):
        _forget_deleted(record, left, now)
    elif not unread:
        keeping.note_snapshots(record, left, (), now, 0)
    if causes or unread:
        _count_failure(record, failures.summary(causes, unread), left, now, evidence.settings)
        return
    undo.attempts.failures, undo.attempts.last_error = 0, ""
    undo.attempts.due_at = undo.until if now < (undo.until or 0) else next_look
    record.notifier(now).resolve("snapshots_left", words.NO_SNAPSHOTS_LEFT)


def _forget_deleted(record: Record, left: Sequence[Resource], now: float) -> None:
    remaining = {each.id for each in left}
    if gone := [each for each in keeping.snapshot_ids(record) if each not in remaining]:
        detail = f"{count(len(gone), 'snapshot')} no longer kept: {some(gone)}"
        record.intent.log(now, WORKER, "expired", detail)
    for member in record.members.values():
        member.snapshots = [each for each in member.snapshots if each in remaining]
    keeping.measure(record.intent.undoing, [each for each in left if each.state == COMPLETED])


def _next_look(evidence: Evidence, found: Resource, now: float) -> float:
    """What bears the keep tag is looked at daily."""
    if isinstance(safety.may_expire(evidence, found, now), safety.Permit):
        return now + WAVE
    until = until_of(found.tags) or 0
    return until if until > now else now + DAY


def _count_failure(
    record: Record, error: str, left: Sequence[Resource], now: float, settings: Settings
) -> None:
    attempts = record.intent.undoing.attempts
    if attempts.fail(printable(error), now, settings):
        attempts.due_at = now + DAY
        draft = words.snapshots_left(record.intent, [each.id for each in left])
        record.notifier(now).incident(draft)
