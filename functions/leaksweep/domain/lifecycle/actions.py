"""What callers may do to an intent.

Each function changes the record in place, or raises and so writes nothing. Each is safe to run
twice, since any request may be doubled and any write may be tried again.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from leaksweep.domain.basics.errors import Refused
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.basics.text import count, printable, some, timestamp
from leaksweep.domain.lifecycle import idle_timer, parking, suspicion, teardown_words
from leaksweep.domain.members.update import report
from leaksweep.domain.observe.resources import ABSENT, UNSEEN
from leaksweep.domain.record import live_words, restarts, terms
from leaksweep.domain.record.intent import SWEEPER, WORKER, Intent, Record, ids
from leaksweep.domain.safety import ALLOWED, Verdict, gate_holders


class Act(NamedTuple):
    """Who acts, and when."""

    by: str
    now: float
    settings: Settings


def refuse_open(record: Record, now: float) -> Refused | None:
    """Say why the name cannot have a new intent, if it cannot."""
    intent = record.intent
    if intent.name_free or restarts.was_seen_empty(record):
        return None
    if not intent.live:
        holders = some(ids(gate_holders(record))) or "a teardown that is not confirmed yet"
        why = intent.last_error or "the teardown is under way"
        return Refused(
            "blocked",
            f"{intent.name} is blocked by {holders}: {why}. See `leaksweep explain {intent.id}`",
            intent.id,
        )
    if intent.enrolment:
        return _enrolled(intent)
    frees = f"`leaksweep down {intent.id}` tears it down and frees the name"
    if not intent.can_be_joined(now) or (intent.lock and intent.lock_until > now):
        until = "until" if intent.lock_until > now else "and its lock lapsed at"
        return Refused(
            "busy",
            f"{intent.name} is being launched by {intent.lock_by}, "
            f"{until} {timestamp(intent.lock_until)}. {frees}",
            intent.id,
        )
    return Refused(
        "exists",
        f"{intent.name} is {'parked' if intent.parked else 'already up'}, owned by {intent.owner}. "
        f"Its owner can relaunch it with --reuse; {frees}",
        intent.id,
    )


def can_be_joined(record: Record, now: float) -> bool:
    return record.intent.can_be_joined(now) and not restarts.was_seen_empty(record)


def relaunch(
    record: Record, act: Act, token: str, regions: Sequence[str], nodes: int | None
) -> None:
    """Take the lock on an intent that is up. A parked one gets its lifetime again."""
    intent = record.intent
    require_live(intent)
    if token in (intent.lock, intent.released):
        return
    refusal = refuse_open(record, act.now)
    if refusal and refusal.code != "exists":
        raise refusal
    intent.lock, intent.lock_by, intent.lapse_announced = token, act.by, False
    terms.store(intent, act.now, act.settings)
    intent.lock_until = act.now + intent.lease(act.settings)
    intent.regions = list(dict.fromkeys([*intent.regions, *regions]))
    if intent.named is not None:
        intent.named = sorted({*intent.named, *regions})
    intent.nodes = nodes or intent.nodes
    intent.log(act.now, act.by, "relaunch")
    intent.count_as_up(act.now)  # Even if its first launch died: a failed relaunch must not end it.
    if intent.parked:
        parking.start_lifetime_again(intent, act.now, act.settings)
    rescued(record, act, "relaunched")


def renew(record: Record, act: Act, token: str, instances: Sequence[str] = ()) -> None:
    intent = record.intent
    if token not in (intent.lock, intent.opener):
        raise wrong_token(intent)
    require_live(intent)
    _refuse_exited(intent, token)
    report(record, instances, act.now)
    _renew(intent, act, token)
    if token == intent.lock:
        _not_idle(record, act, "still being launched")
    _heard(record, act, "renewed")


def up(record: Record, act: Act, token: str, instances: Sequence[str]) -> None:
    intent = record.intent
    require_live(intent)
    if token != intent.lock:
        if token in (intent.released, intent.opener) and record.members.keys() >= set(instances):
            return
        raise wrong_token(intent)
    _refuse_exited(intent, token)
    report(record, instances, act.now)
    _renew(intent, act, token)
    if intent.state == "launching":
        intent.state, intent.up_at = "up", act.now
        if not any(member.tagged for member in record.members.values()):
            intent.check_at = act.now + intent.grace(act.settings)
    _unlock(intent, act.now)
    intent.survey_at = math.floor(act.now)
    intent.log(act.now, act.by, "up", f"reported {count(len(instances), 'instance')}")
    _not_idle(record, act, "marked up")
    _heard(record, act, "marked up")


def give_back(record: Record, act: Act, instances: Sequence[str], error: str) -> None:
    """A failed relaunch only frees its lock: the cluster was there before."""
    intent = record.intent
    _unlock(intent, act.now)
    intent.log(act.now, act.by, "relaunch_failed", error)
    record.notifier(act.now).notice(live_words.relaunch_failed(intent, error, instances))


def end(record: Record, act: Act, reason: str, enforcing: Verdict) -> None:
    """End the intent for good. If the stack is not enforcing, its teardown will need approval."""
    intent = record.intent
    if not intent.live:
        return
    refuse_enrolled(intent)
    terms.store(intent, act.now, act.settings)
    # A caller's own `down` takes a restarted cluster too. The stack's ending never does.
    intent.stop = intent.stop if intent.parked and act.by in (SWEEPER, WORKER) else None
    intent.state, intent.ended_at, intent.ended_by = "tearing_down", act.now, act.by
    intent.end_reason = printable(reason, 400)
    intent.due_at = intent.work_added_at = act.now
    if intent.stop:  # A start just before the ending needs time to show in EC2's reads.
        intent.due_at += act.settings.recheck
    intent.needs_approval = enforcing is not ALLOWED
    intent.check_at = intent.survey_at = intent.held_by = intent.hold = None
    suspicion.finish(intent)
    for key in ("surplus_nodes", "untagged", "uncovered", "overrun", "stop_failed"):
        intent.incidents.pop(key, None)
    intent.log(act.now, act.by, "ended", reason)
    record.notifier(act.now).notice(teardown_words.ended(intent, reason, ids(record.nodes())))


def awaits_approval(intent: Intent) -> bool:
    return intent.latched or (intent.needs_approval and intent.state != "closed")


def approve(record: Record, act: Act) -> None:
    intent = record.intent
    if not awaits_approval(intent):
        return
    intent.log(act.now, act.by, "approved")
    intent.restored, intent.vouched_at = False, act.now
    if intent.live:
        intent.latched, intent.approved = False, True
    else:
        intent.needs_approval = intent.barred = intent.looked = False
        record.notifier(act.now).resolve("awaiting_approval", teardown_words.approved(act.by))
        _make_due(intent, act.now)


def retry(record: Record, act: Act) -> None:
    """Attempt the teardown now, and judge afresh whatever was kept or left, but no stray."""
    intent = record.intent
    _require_ended(intent)
    for member in record.members.values():
        if member.standing in ("kept", "left_behind", "abandoned") and not member.is_stray:
            member.standing, member.note, member.announced, member.since = "member", "", False, None
    if intent.state == "closed":
        if not record.pending():
            raise Refused("closed", f"{intent.name} is closed, and nothing is left", intent.id)
        intent.state, intent.closed_at, intent.forget_at = "tearing_down", None, None
    intent.unverified = False
    intent.gate_open = intent.gate_open and not gate_holders(record)
    intent.clean_since, intent.work_added_at = None, act.now
    intent.first_kills = {}  # The controller may have been removed since.
    intent.log(act.now, act.by, "retry")
    _make_due(intent, act.now)


def abandon(record: Record, act: Act) -> None:
    intent = record.intent
    _require_ended(intent)
    if intent.state == "closed":
        return
    left = record.pending()
    for member in left:
        if member.state == UNSEEN:
            member.state = ABSENT  # If it ever shows, it is a late arrival like any other (P4).
            member.announced = True
        else:
            member.standing, member.note = "abandoned", f"abandoned by {act.by}"
    intent.incidents = {key: each for key, each in intent.incidents.items() if key == "stray"}
    close(intent, act.now, act.settings)
    intent.unverified = True
    intent.log(act.now, act.by, "abandoned", f"unverified: {some(ids(left)) or 'no known member'}")
    record.notifier(act.now).notice(teardown_words.abandoned(intent, act.by, ids(left)))


def close(intent: Intent, now: float, settings: Settings) -> None:
    kept_for = max(settings.retention, intent.late_window(settings))
    intent.state, intent.closed_at, intent.forget_at = "closed", now, now + kept_for
    intent.gate_open = intent.name_free = True
    intent.due_at = intent.claim = None
    intent.failures = 0


def rescued(record: Record, act: Act, how: str) -> None:
    """Somebody has said that they want the cluster, so no earlier decision about it stands."""
    intent = record.intent
    parking.cancel(record, act.now, act.by, how)
    idle_timer.start_again(intent, act.now)
    _clear_unless_due(record, act, how)


def _not_idle(record: Record, act: Act, how: str) -> None:
    """A cluster may do nothing while its launcher works on it, such as while it waits for nodes."""
    if not record.intent.parked:
        parking.cancel(record, act.now, act.by, how)
        idle_timer.start_again(record.intent, math.ceil(act.now))


def _heard(record: Record, act: Act, how: str) -> None:
    """A heartbeat comes from a program, so it adds nothing to a ttl and is no sign of work."""
    intent = record.intent
    if intent.parked and act.now < intent.lapses_at:
        parking.cancel(record, act.now, act.by, how)
    _clear_unless_due(record, act, how)


def _clear_unless_due(record: Record, act: Act, how: str) -> None:
    intent = record.intent
    if intent.suspect_since is not None and intent.fate(act.now) != intent.suspect_of:
        suspicion.clear(record, act.now, act.by, how)


def _renew(intent: Intent, act: Act, token: str) -> None:
    terms.store(intent, act.now, act.settings)
    # Renewals within one second come to the same record. So only the first is written, and a
    # flood of them cannot keep another write, such as a hold, from getting through.
    lease = intent.lease(act.settings)
    until = math.ceil(act.now + lease)
    if token == intent.lock:
        intent.lock_until, intent.lapse_announced = max(intent.lock_until, until), False
    if token == intent.opener and intent.lifetime == "heartbeat":
        stored = intent.expires_at or 0
        # Only a record that is in no doubt, and has a full lease left, stays as it is (P2).
        if stored < until or intent.suspect_since is not None or intent.parked:
            # The lock is written each time anyway, so spare time would save a launch nothing.
            spare = 0 if token == intent.lock else terms.spare(lease, intent.grace(act.settings))
            intent.expires_at = max(stored, until + spare)


def _make_due(intent: Intent, now: float) -> None:
    if intent.claim is None:
        intent.due_at = now


def _unlock(intent: Intent, now: float) -> None:
    intent.lock, intent.released = None, intent.lock
    if intent.lifetime == "heartbeat":  # It was wanted until now, whoever held the lock.
        intent.expires_at = max(intent.expires_at or 0, now)


def _refuse_exited(intent: Intent, token: str) -> None:
    """A heartbeat that was still on its way must not undo what the job's exit decided."""
    if intent.exited and token == intent.opener:
        raise wrong_token(intent)


def wrong_token(intent: Intent) -> Refused:
    return Refused(
        "wrong_token",
        f"this token does not hold the lock on {intent.name}: it is not the one from `open`, "
        "or the lock was released or taken by another launch",
        intent.id,
    )


def _enrolled(intent: Intent) -> Refused:
    return Refused(
        "enrolled",
        f"{intent.name} is enrolled by {intent.owner}, so it is only ever stopped. Change or "
        "remove that tag, or have an operator run `leaksweep adopt`",
        intent.id,
    )


def refuse_enrolled(intent: Intent) -> None:
    if intent.enrolment:
        raise _enrolled(intent)


def require_live(intent: Intent) -> None:
    if intent.ended_at is not None:
        raise Refused(
            "ended",
            f"too late: {intent.name} was ended by {intent.ended_by} at "
            f"{timestamp(intent.ended_at)} ({intent.end_reason})",
            intent.id,
        )


def _require_ended(intent: Intent) -> None:
    if intent.live:
        raise Refused(
            "live", f"{intent.name} has not ended: `leaksweep down {intent.id}` ends it", intent.id
        )
