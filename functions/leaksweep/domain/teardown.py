"""The rules of a teardown: what may be deleted, when an attempt failed, and when it is over."""

from collections import defaultdict
from dataclasses import dataclass, field

from leaksweep.domain import lifecycle
from leaksweep.domain.durations import HOUR, MINUTE, format_duration
from leaksweep.domain.intent import SWEEPER, WORKER, Intent, Member, Record, ids, shape_of
from leaksweep.domain.members import announce
from leaksweep.domain.resources import (
    ABSENT,
    COMPUTE,
    DELETING,
    DOWN,
    GOING,
    GONE,
    IN_USE,
    INSTANCE,
    UNSEEN,
    Observation,
    Resource,
)
from leaksweep.domain.settings import Settings
from leaksweep.domain.text import count, printable, some, timestamp

CLAIM = 2 * MINUTE  # The worker's Lambda timeout.
STALLED = 15 * MINUTE
REFILL = 50  # Seconds for EC2's allowance of 1,000 terminations to fill again.


@dataclass
class Removal:
    """How EC2 answered our deletes. "Accepted" is not "done"."""

    accepted: set[str] = field(default_factory=set)
    deferred: set[str] = field(default_factory=set)  # Not tried, for lack of time or allowance.
    errors: dict[str, str] = field(default_factory=dict)


def bar(intent: Intent, forbidden: str) -> str:
    """Say why this intent's members may not be deleted now. Empty if they may (P1)."""
    if intent.live:
        return "the intent has not ended"
    if intent.needs_approval and not forbidden:
        return "it was ended while the stack was not enforcing, and needs `leaksweep approve`"
    return forbidden


def is_due(intent: Intent, now: float) -> bool:
    return not intent.live and intent.due_at is not None and intent.due_at <= now


def claim(record: Record, token: str, now: float, settings: Settings) -> None:
    """Take the attempt that is due, if one is: doubled messages cannot use up the three."""
    intent = record.intent
    if intent.claim == token or not is_due(intent, now):
        return
    if intent.claim is not None:
        _failed(record, "the worker died or ran out of time", now, settings)
    intent.claim, intent.due_at, intent.barred = token, now + CLAIM, False
    record.notifier(now).resolve("teardown_stalled", "A worker has taken up the teardown.")


def give_back(intent: Intent, token: str, now: float) -> None:
    """Drop a claim without counting an attempt."""
    if intent.claim == token:
        intent.claim, intent.due_at = None, now


def targets(record: Record, seen: Observation, kind: str, removal: Removal) -> list[Resource]:
    """Return the members of one kind that this very observation shows are safe to delete."""
    if kind not in COMPUTE and record.running():
        return []
    found = (seen.resources.get(m.id) for m in record.pending() if m.kind == kind)
    return [
        resource
        for resource in found
        if resource is not None
        and resource.state not in (*DOWN, IN_USE)
        and not _obstacle(record, resource, seen, removal)
    ]


def _obstacle(record: Record, found: Resource, seen: Observation, removal: Removal) -> str:
    member = record.members[found.id]
    if found.region in seen.unsafe:
        return f"could not be checked, since {found.region} could not be read in full"
    if found.tag != record.intent.id:
        return "does not bear the intent's tag, so leaksweep cannot delete it"
    if not member.tagged or member.state == UNSEEN:
        return "has no birth time yet, so it may not be a member"
    for child in found.children:
        known = record.members.get(child)
        if known and known.state not in DOWN and child not in seen.resources:
            return f"holds {child}, which EC2 does not show, so it may be kept"
    for parent_id in found.parents:
        parent = seen.resources.get(parent_id)
        if parent and parent.respawns and parent.state not in DOWN:
            if parent_id != member.parent:
                return f"would be replaced by {parent_id}, which is no member"
            if parent_id not in removal.accepted:
                return f"would be replaced by {parent_id}, which is not removed yet"
    return ""


def finish(
    record: Record, token: str, seen: Observation, removal: Removal, now: float, settings: Settings
) -> None:
    """Judge an attempt by what EC2 showed afterwards, never by what it answered (P5)."""
    intent = record.intent
    if intent.claim != token:
        return
    intent.claim, intent.looked = None, True
    if asked := [i for i in record.members if i in removal.accepted]:
        intent.log(now, WORKER, "deleting", some(asked))
    for member in record.pending():
        if member.kind != INSTANCE and member.id in removal.accepted & seen.missing:
            member.state, member.absent_since = ABSENT, None
    _wait_for_leftovers(record, removal, now, settings)

    deferred = any(member.id in removal.deferred for member in record.pending())
    if trouble := _trouble(record, seen, removal, now, settings):
        _failed(record, trouble, now, settings)
    else:
        intent.due_at = now + settings.recheck if record.pending() or not seen.complete else None
    if deferred:
        intent.due_at = now + REFILL if not trouble else min(intent.due_at or now, now + REFILL)


def _wait_for_leftovers(record: Record, removal: Removal, now: float, settings: Settings) -> None:
    """What stays in use after the instances have gone becomes a notice. It pages nobody."""
    if any(member.kind in COMPUTE for member in record.pending()):
        return
    for member in record.pending():
        if member.id in removal.deferred:
            continue
        member.since = now if member.since is None else member.since
        if now - member.since >= (HOUR if member.state in GOING else settings.grace):
            why = removal.errors.get(member.id, f"it is still {member.state}")
            member.standing, member.announced = "left_behind", False
            member.note = printable(f"could not be deleted: {why}", 120)


def _trouble(
    record: Record, seen: Observation, removal: Removal, now: float, settings: Settings
) -> str:
    causes: dict[str, list[str]] = defaultdict(list)
    for member in record.pending():
        tried = member.kind in COMPUTE and member.id not in removal.deferred
        if tried and (cause := _cause(record, member, seen, removal, now, settings)):
            causes[cause].append(member.id)
    # Once the gate has been passed, an unreadable region only delays the closing.
    unread = seen.errors if causes or not record.intent.gate_open else {}
    return "; ".join(
        [f"{some(members)} {cause}" for cause, members in list(causes.items())[:5]]
        + [f"{region} could not be read: {error}" for region, error in unread.items()]
    )


def _cause(
    record: Record,
    member: Member,
    seen: Observation,
    removal: Removal,
    now: float,
    settings: Settings,
) -> str:
    if member.state in GOING:
        return f"has been {member.state} for over an hour" if _stuck(member, now) else ""
    if member.id in removal.errors:
        return f"could not be deleted: {removal.errors[member.id]}"
    found = seen.resources.get(member.id)
    if found is None:
        waiting = member.kind != INSTANCE and member.id in seen.missing
        return "" if waiting else "is not shown by EC2, so it may be running"
    parent = record.members.get(member.parent)
    if parent and parent.state == DELETING and now - (parent.since or 0) < settings.grace:
        return ""  # The group or fleet is terminating its instances.
    if member.id in removal.accepted:
        return f"is still {member.state}, though EC2 accepted the call to delete it"
    return _obstacle(record, found, seen, removal) or "showed up during the attempt"


def _stuck(member: Member, now: float) -> bool:
    waited = now - member.since if member.since is not None else 0
    return member.state in GOING and member.absent_since is None and waited >= HOUR


def _holding(record: Record, now: float) -> list[Member]:
    return record.running() + [m for m in record.pending() if m.kind in COMPUTE and _stuck(m, now)]


def _failed(record: Record, error: str, now: float, settings: Settings) -> None:
    intent = record.intent
    error = printable(error)
    if intent.failures < settings.attempts or error != intent.last_error:
        intent.log(now, WORKER, "attempt_failed", f"attempt {intent.failures + 1}: {error}")
    intent.failures, intent.last_error = intent.failures + 1, error
    if intent.failures < settings.attempts:
        intent.due_at = now + settings.backoff * 2 ** (intent.failures - 1)
        return
    intent.state, intent.due_at = "teardown_failed", now + settings.retry
    _escalate(record, now, settings)


def _escalate(record: Record, now: float, settings: Settings) -> None:
    intent = record.intent
    record.notifier(now).incident(
        "teardown_failed",
        f"{count(intent.failures, 'attempt')} failed: {intent.last_error.rstrip('.')}. "
        f"It is tried again every {format_duration(settings.retry)}. "
        f"The intent ended because {intent.end_reason}.",
        f"leaksweep retry {intent.id}",
        ids(_holding(record, now)),
    )


def observe_only(record: Record, seen: Observation, why: str) -> None:
    """Storable a look by a worker that may not delete. It counts as no attempt."""
    intent = record.intent
    intent.looked = True
    if record.running() or not seen.complete:
        unread = "".join(f"; {r} could not be read: {e}" for r, e in seen.errors.items())
        intent.barred, intent.last_error = True, printable(f"nothing was deleted: {why}{unread}")


def settle(
    record: Record,
    seen: Observation,
    recorded: bool,
    forbidden: str,
    now: float,
    settings: Settings,
) -> str:
    """Open the gate, announce and close, as far as an absorbed observation allows."""
    intent = record.intent
    if intent.live or intent.state == "closed":
        return ""
    # Only a complete look that began after the last news can show that there is no more (P3).
    sure = recorded and seen.complete and seen.at >= intent.work_added_at
    if sure and not record.pending() and intent.clean_since is None:
        intent.clean_since = seen.at
    clean_for = -1 if intent.clean_since is None else seen.at - intent.clean_since
    rechecked = sure and not record.pending() and clean_for >= settings.recheck

    if sure and not record.running() and (intent.looked or rechecked):
        _pass_gate(record, now)
    elif intent.looked and not intent.gate_open and (why := bar(intent, forbidden)):
        observe_only(record, seen, why)
    _tell_progress(record, forbidden, now, settings)
    if rechecked and now - (intent.ended_at or now) >= settings.grace:
        announce(record, "left_behind", "Left behind", now)
        lifecycle.close(intent, now, settings)
        intent.log(now, SWEEPER, "closed", "two complete listings showed no member")
        tell = record.notifier(now)
        tell.resolve("teardown_stalled", "Nothing is left to tear down.")
        tell.notice("closed", "Every member is gone.").routine = True
    return progress(record)


def _pass_gate(record: Record, now: float) -> None:
    intent = record.intent
    if not intent.gate_open:
        intent.log(now, WORKER, "gate_open", "no member is running")
    intent.gate_open = intent.name_free = True
    intent.barred = False
    if not _holding(record, now):
        intent.state, intent.failures, intent.last_error = "tearing_down", 0, ""
        instances = [m for m in record.members.values() if m.kind == INSTANCE and not m.announced]
        record.notifier(now).resolve(
            "teardown_failed", "No member is running any more.", ids(instances)
        )


def _tell_progress(record: Record, forbidden: str, now: float, settings: Settings) -> None:
    intent, tell, pending = record.intent, record.notifier(now), record.pending()
    done = [m for m in record.members.values() if m.standing == "member" and not m.announced]
    done = [m for m in done if m.state in GONE and m.kind in COMPUTE]
    if done and intent.gate_open and not any(m.kind in COMPUTE for m in pending):
        _tell_torn_down(record, done, now)

    if intent.state == "teardown_failed":
        _escalate(record, now, settings)
    waiting = [m for m in pending if m.state not in DOWN]
    if intent.needs_approval and waiting:
        reason = f"It was ended while the stack was not enforcing: {intent.end_reason}."
        tell.incident("awaiting_approval", reason, f"leaksweep approve {intent.id}", ids(waiting))
    elif not waiting:
        tell.resolve("awaiting_approval", "Nothing is left to tear down.")
    if forbidden and waiting and not intent.needs_approval:
        reason = f"Its teardown cannot go on, because {forbidden}."
        tell.incident("teardown_suspended", reason, "leaksweep doctor", ids(waiting))
    else:
        tell.resolve("teardown_suspended", "Its teardown is no longer held up.")
    if not bar(intent, forbidden) and is_due(intent, now - STALLED):
        reason = f"An attempt has been due since {timestamp(intent.due_at or now)}."
        tell.incident("teardown_stalled", reason, "leaksweep doctor", ids(pending))


def _tell_torn_down(record: Record, done: list[Member], now: float) -> None:
    intent = record.intent
    for member in done:
        member.announced = True
    instances = [m for m in done if m.kind == INSTANCE]
    unseen = sum(m.state == ABSENT for m in instances)
    what = f"{count(len(instances) - unseen, 'instance')} seen terminated"
    if unseen:
        what += f", {unseen} no longer known to EC2"
    intent.log(now, WORKER, "torn_down", f"{what}: {some(ids(done))}")
    alert = record.notifier(now).notice(
        "torn_down",
        f"{what}. It was ended by {intent.ended_by} because {intent.end_reason}.",
        f"leaksweep explain {intent.id}",
        ids(done),
    )
    alert.shape = shape_of(instances)
    alert.routine = intent.ended_by != SWEEPER


def progress(record: Record) -> str:
    """Say where an ended intent stands."""
    intent = record.intent
    if intent.state == "closed":
        return f"closed{', unverified' if intent.unverified else ''}: {intent.end_reason}"
    if intent.gate == "shut" or intent.failures:
        return intent.last_error
    if not intent.gate_open:
        return f"being torn down: {intent.end_reason}"
    return f"no member is running, and it closes after a recheck: {intent.end_reason}"
