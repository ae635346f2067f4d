"""An ended intent's way to closing: when its gate opens, what is announced, and when it closes."""

from leaksweep.domain import failures, safety
from leaksweep.domain.basics.kinds import INSTANCE
from leaksweep.domain.basics.names import SWEEPER, WORKER
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.basics.text import some
from leaksweep.domain.members import update
from leaksweep.domain.members.words import uncovered_at_closing
from leaksweep.domain.observe.observations import Observation, worth_naming
from leaksweep.domain.observe.resources import DOWN, GONE
from leaksweep.domain.record import keeping, node_managers, states
from leaksweep.domain.record.claims import STALLED
from leaksweep.domain.record.control import Control
from leaksweep.domain.record.intent import Record, ids, running, shape_of
from leaksweep.domain.safety import ALLOWED, Denied
from leaksweep.domain.teardown import attempts, words

_MOST_UNREAD = 20


def record_look(record: Record, seen: Observation, denied: Denied) -> None:
    """Record a look by a worker that may not delete. It counts as no attempt."""
    ending = record.intent.ended
    ending.looked = True
    if _may_run(record, seen):
        ending.barred = True
        ending.attempts.last_error = failures.nothing_deleted(denied, seen.gate_errors)


def unbar(record: Record, seen: Observation) -> None:
    """Once its owner has terminated what shut the gate, that waits for a sweep to open it."""
    if ending := record.intent.ending:
        ending.barred &= _may_run(record, seen)


def _may_run(record: Record, seen: Observation) -> bool:
    return bool(safety.gate_holders(record)) or not seen.answers_gate


def review(
    record: Record,
    seen: Observation,
    recorded: bool,
    control: Control,
    now: float,
    settings: Settings,
) -> None:
    """Open the gate, announce and close, as far as an observation that was absorbed allows.

    `recorded` is False if the record had no room for all that the observation showed.
    """
    intent, ending = record.intent, record.intent.ending
    if ending is None or intent.state == "closed":
        return
    if intent.predates(control.restored_at):
        ending.needs_approval = ending.restored = True
    verdict = safety.may_tear_down(intent, control, settings)
    keeping.review(record, verdict is ALLOWED, now)
    # Only a look that began after the last new member was found can show that there is no other.
    answers_gate = recorded and seen.answers_gate and seen.at >= ending.work_added_at
    held = bool(safety.gate_holders(record))
    answers_gate &= not node_managers.await_replacement(
        record, held, seen.at, intent.grace(settings)
    )
    read_enough = seen.complete or attempts.waited_out_errors(intent, seen, settings)
    clean = answers_gate and read_enough and not (record.pending() or keeping.is_saving(record))
    if clean and ending.clean_since is None:
        ending.clean_since = seen.at
    clean_for = -1 if ending.clean_since is None else seen.at - ending.clean_since
    rechecked = clean and clean_for >= settings.recheck

    if answers_gate and not safety.gate_holders(record) and (ending.looked or rechecked):
        _pass_gate(record, now)
    elif ending.looked and not ending.gate_open and verdict is not ALLOWED:
        record_look(record, seen, verdict)
    _announce_torn_down(record, now)
    _announce_delays(record, control, now, settings)
    over = now - ending.at >= intent.grace(settings)
    if rechecked and over and seen.asked_everywhere(record.scope):
        _close(record, seen, now, settings)


def _pass_gate(record: Record, now: float) -> None:
    intent, ending = record.intent, record.intent.ended
    if not ending.gate_open:
        intent.log(now, WORKER, "gate_open", "no member is running")
    ending.gate_open = ending.name_free = True
    ending.barred = False
    if not attempts.unfinished(record, now):
        if intent.state == "teardown_failed":
            states.move(intent, "recover")
        ending.attempts.failures, ending.attempts.last_error = 0, ""
        instances = [m for m in record.members.values() if m.kind is INSTANCE and not m.announced]
        record.notifier(now).resolve(
            "teardown_failed", words.nothing_runs(record, now), ids(instances)
        )


def _announce_torn_down(record: Record, now: float) -> None:
    """Name the instances and respawners that have gone, once the last of them has."""
    intent = record.intent
    if not intent.ended.gate_open or any(member.kind.holds_gate for member in record.pending()):
        return
    if keeping.is_saving(record):
        return  # It is to say only what was seen to be kept.
    done = [m for m in record.members.values() if m.standing == "member" and not m.announced]
    done = [m for m in done if m.state in GONE and m.kind.holds_gate]
    if not done:
        return
    for member in done:
        member.announced = True
    instances = [member for member in done if member.kind is INSTANCE]
    intent.log(now, WORKER, "torn_down", f"{words.terminated(done)}: {some(ids(done))}")
    alert = record.notifier(now).notice(words.torn_down(record, done, now))
    alert.shape = shape_of(instances)


def _announce_delays(record: Record, control: Control, now: float, settings: Settings) -> None:
    intent, notifier, pending = record.intent, record.notifier(now), record.pending()
    if intent.state == "teardown_failed":
        attempts.escalate(record, now, settings)

    waiting = ids(member for member in pending if member.state not in DOWN)
    if intent.needs_approval and waiting:
        notifier.incident(words.awaiting_approval(intent, waiting))
    elif not waiting:
        notifier.resolve("awaiting_approval", words.NOTHING_LEFT)

    enforcing = safety.is_enforcing(control, settings)
    if enforcing is not ALLOWED and waiting and not intent.needs_approval:
        notifier.incident(words.teardown_suspended(enforcing, waiting))
    else:
        notifier.resolve("teardown_suspended", words.NOT_SUSPENDED)

    allowed = safety.may_tear_down(intent, control, settings) is ALLOWED
    if allowed and attempts.is_due(intent, now - STALLED):
        notifier.incident(words.teardown_stalled(intent.ended.attempts.due_at or now, ids(pending)))


def _close(record: Record, seen: Observation, now: float, settings: Settings) -> None:
    intent = record.intent
    update.announce(record, "left_behind", now)
    states.close(intent, now, settings)
    hides_work = attempts.hides_work(intent, seen.errors | seen.unwatched, settings)
    notifier, closed = record.notifier(now), words.closed(record, seen, now, hides_work)
    unread = list(worth_naming(seen.errors | seen.unwatched).items())[:_MOST_UNREAD]
    intent.ended.unread = {str(place): error for place, error in unread}
    intent.ended.unread |= dict.fromkeys(seen.denied, failures.REGION_DENIED)
    intent.log(now, SWEEPER, "closed", closed.reason)
    if left := record.uncovered():
        notifier.notice(uncovered_at_closing(intent, left)).shape = running(left)
    notifier.resolve("teardown_stalled", words.NOTHING_LEFT)
    notifier.notice(closed).shape = running(record.survivors(now))
