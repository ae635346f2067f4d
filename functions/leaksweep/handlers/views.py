"""The shapes of answers. Times are UTC, in ISO 8601."""

import math
from itertools import accumulate
from typing import Any, NotRequired

from typing_extensions import TypedDict

from leaksweep.domain.basics.durations import format_duration
from leaksweep.domain.basics.kinds import INSTANCE
from leaksweep.domain.basics.names import INTENT_TAG
from leaksweep.domain.basics.options import format_or_forever
from leaksweep.domain.basics.reply_size import PAGE_BYTES, WHOLE_BYTES, size_of
from leaksweep.domain.basics.text import timestamp
from leaksweep.domain.lifecycle import actions
from leaksweep.domain.members.words import delete_command
from leaksweep.domain.observe.resources import DOWN
from leaksweep.domain.record.billing import is_confirmed, may_bill, rank
from leaksweep.domain.record.claims import CLAIM
from leaksweep.domain.record.intent import Intent, Member, Record, ids
from leaksweep.domain.status import outlook, rows
from leaksweep.service.basics.context import Services
from leaksweep.service.basics.costs import Costs
from leaksweep.service.status.overview import Line

_SURELY_FIT = 300  # Members.


class ResourceView(TypedDict):
    id: str
    kind: str
    state: str
    region: str | None
    type: str | None
    standing: str
    note: str | None
    # For anything but an instance that is a member:
    usd_per_hour: NotRequired[float | None]
    confirmed: NotRequired[bool]
    delete_command: NotRequired[str | None]


class StopView(TypedDict):
    cause: str
    state: str
    since: str | None
    confirmed_at: str | None
    terminates_at: str | None
    attempts: int
    last_error: str | None


class IdlenessView(TypedDict):
    after: str
    idle: bool | None
    checked_at: str | None
    evidence: str | None


class IntentView(TypedDict):
    id: str
    name: str
    state: str
    suspect: bool
    reason: str
    gate: str | None
    account: str
    owner: str
    contact: str | None
    launcher: str | None
    regions: list[str]
    nodes: int | None
    delete: list[str]
    kinds: list[str]
    tags: dict[str, str]
    lifetime: str
    lease_seconds: float
    grace_seconds: float
    opened_at: str | None
    expires_at: str | None
    locked_by: str | None
    locked_until: str | None
    held_by: str | None
    held_until: str | None
    hold_reason: str | None
    on_expiry: str
    keep_stopped: str | None
    enrolled: bool
    parked: bool
    stop: StopView | None
    idleness: IdlenessView | None
    notes: list[str]
    suspect_of: str | None
    suspect_since: str | None
    would_end_at: str | None
    false_alarms: int
    needs_approval: bool
    ended_at: str | None
    ended_by: str | None
    end_reason: str | None
    attempts: int
    last_error: str | None
    closed_at: str | None
    unverified: bool
    unread_at_closing: dict[str, str]
    # With the members:
    instances: NotRequired[list[ResourceView]]
    resources: NotRequired[list[ResourceView]]
    uncovered: NotRequired[list[str]]
    usd_per_hour: NotRequired[float | None]
    price_basis: NotRequired[str]
    # Only if the members do not fit in one reply:
    members_cursor: NotRequired[str]
    # From open:
    token: NotRequired[str]
    joined: NotRequired[bool]
    # From exit:
    outcome: NotRequired[str]
    outcome_text: NotRequired[str]
    # From refresh:
    unreadable: NotRequired[dict[str, str]]


def brief(services: Services, record: Record) -> IntentView:
    """Leave out the members, whose number would make heartbeats and polling costly."""
    intent = record.intent
    life, hold, ending = intent.lifetime, intent.hold, intent.ending
    lock = intent.lock if intent.live and intent.lock and not intent.lock.lapse_announced else None
    expiry = life.expires_at and max(life.expires_at, life.extended_until)
    kept = format_or_forever(life.keep_stopped or math.inf)
    return {
        "id": intent.id,
        "name": intent.name,
        "state": intent.state,
        "suspect": intent.suspicion is not None,
        "reason": outlook.reason(record, services.clock.now()),
        "gate": intent.gate,
        "account": intent.account,
        "owner": intent.owner,
        "contact": intent.contact or None,
        "launcher": intent.launcher or None,
        "regions": intent.regions,
        "nodes": intent.nodes,
        "delete": intent.delete,
        "kinds": intent.kinds(services.settings),
        "tags": {} if intent.enrolment else {INTENT_TAG: intent.id},
        "lifetime": life.kind,
        "lease_seconds": intent.lease(services.settings),
        "grace_seconds": intent.grace(services.settings),
        "opened_at": when(intent.opened_at),
        "expires_at": when(expiry),
        "locked_by": lock.by if lock else None,
        "locked_until": when(lock.until) if lock else None,
        "held_by": intent.held_by,
        "held_until": when(hold.until) if hold else None,
        "hold_reason": (hold.reason or None) if hold else None,
        "on_expiry": life.on_expiry,
        "keep_stopped": kept if life.on_expiry == "stop" else None,
        "enrolled": intent.enrolment is not None,
        "parked": intent.parked,
        "stop": _stop(services, intent),
        "idleness": _idleness(intent),
        "notes": _notes(record, services.clock.now()),
        "suspect_of": intent.suspect_of,
        "suspect_since": when(intent.suspicion.since) if intent.suspicion else None,
        "would_end_at": when(intent.would_end_at),
        "false_alarms": intent.false_alarms,
        "needs_approval": actions.awaits_approval(intent),
        "ended_at": when(ending.at) if ending else None,
        "ended_by": ending.by if ending else None,
        "end_reason": ending.reason if ending else None,
        "attempts": ending.attempts.failures if ending else 0,
        "last_error": (ending.attempts.last_error or None) if ending else None,
        "closed_at": when(ending.closed_at) if ending else None,
        "unverified": bool(ending and ending.unverified),
        "unread_at_closing": intent.ended.unread if intent.state == "closed" else {},
    }


def _stop(services: Services, intent: Intent) -> StopView | None:
    stop = intent.stop
    if stop is None or not intent.live:
        return None
    ends = intent.overdue_at + intent.grace(services.settings) if intent.parked else math.inf
    return {
        "cause": stop.cause,
        "state": rows.stop_state(intent),
        "since": when(stop.at),
        "confirmed_at": when(stop.confirmed_at),
        "terminates_at": when(ends) if ends < math.inf else None,
        "attempts": stop.attempts.failures,
        "last_error": stop.attempts.last_error or None,
    }


def _idleness(intent: Intent) -> IdlenessView | None:
    if (watch := intent.idle) is None:
        return None
    return {
        "after": format_duration(watch.after),
        "idle": watch.idle,
        "checked_at": when(watch.checked_at),
        "evidence": watch.evidence or None,
    }


def _notes(record: Record, now: float) -> list[str]:
    """A stop that was called off is mentioned for as long as a worker may still be at it."""
    intent = record.intent
    recent = intent.stop_note and not intent.stop and now - intent.stop_note_at < CLAIM
    return [*([intent.stop_note] if recent else []), *record.notes]


def full(
    services: Services, record: Record, costs: Costs | None = None, after: str = ""
) -> IntentView:
    """Add the members, or those that follow the cursor `after`."""
    view, members = brief(services, record), [m for m in record.members.values() if m.id > after]
    costs = costs or Costs(services)
    view["instances"] = [_resource(m, costs) for m in members if m.kind is INSTANCE]
    others = [(m, _resource(m, costs)) for m in members if m.kind is not INSTANCE]
    others.sort(key=lambda each: (each[0].state in DOWN, rank(each[0], each[1]["usd_per_hour"])))
    view["resources"] = [shown for _, shown in others]
    view["uncovered"] = ids(record.uncovered())
    view["usd_per_hour"] = costs.hourly(record.shape())
    view["price_basis"] = costs.basis
    if len(members) > _SURELY_FIT and size_of(view) > (PAGE_BYTES if after else WHOLE_BYTES):
        _cut(view)
    return view


def _cut(view: IntentView) -> None:
    """Keep the members with the lowest ids. The note is for a client that knows no cursor."""
    members = sorted([*view["instances"], *view["resources"]], key=lambda each: each["id"])
    sizes = accumulate(map(size_of, members))
    count = max(1, sum(size <= PAGE_BYTES for size in sizes))
    if count == len(members):
        return
    view["members_cursor"] = last = members[count - 1]["id"]
    view["instances"] = [each for each in view["instances"] if each["id"] <= last]
    view["resources"] = [each for each in view["resources"] if each["id"] <= last]
    view["notes"].append(
        f"Only {count:,} of its {len(members):,} members fit in one reply. "
        "Upgrade the leaksweep client to see them all."
    )


def row(line: Line, costs: Costs) -> dict[str, Any]:
    """A field that an intent has too means the same here."""
    each = line.row
    other_cost, unpriced = each.other_costs(costs)
    return {
        "id": line.id,
        "name": each.name,
        "state": each.state,
        "suspect": each.suspect_of is not None,
        "suspect_of": each.suspect_of,
        "reason": each.reason_with(line.silent_at),
        "account": line.account,
        "owner": each.owner,
        "contact": each.contact or None,
        "opened_at": when(each.opened_at),
        "held_by": each.held_by,
        "on_expiry": each.on_expiry,
        "enrolled": each.enrolled,
        "parked": each.stop_cause == "expiry",
        "stop": each.stop_cause and {"cause": each.stop_cause, "state": each.stop_state},
        "watched_for_idleness": each.watched,
        "would_end_at": when(each.would_end_at),
        "false_alarms": each.false_alarms,
        "needs_approval": each.needs_approval,
        "ended_at": when(each.ended_at),
        "ended_by": each.ended_by or None,
        "unverified": each.unverified,
        "instance_count": each.instances,
        "usd_per_hour": costs.hourly(each.shape),
        "resources_usd_per_hour": other_cost,
        "resources_unpriced": unpriced,
        "price_basis": costs.basis,
    }


def story(services: Services, record: Record) -> dict[str, Any]:
    """Add the timeline, and what comes next."""
    control, now = services.store.control.get(), services.clock.now()
    step, at = outlook.next_step(record, control, now, services.settings)
    return {
        **full(services, record),
        "history": [
            {"time": when(e.at), "by": e.by, "event": e.event, "detail": e.detail}
            for e in record.intent.history
        ],
        "history_dropped": record.intent.history_dropped,
        "next": {"step": step, "time": when(at)},
    }


def _resource(member: Member, costs: Costs) -> ResourceView:
    view: ResourceView = {
        "id": member.id,
        "kind": member.kind.name,
        "state": member.state,
        "region": member.region or None,
        "type": member.type or None,
        "standing": member.standing,
        "note": member.note or None,
    }
    if member.kind is not INSTANCE or member.standing != "member":
        present, shape = member.state not in DOWN, member.shape
        price = None if shape is None or not present else costs.hourly(shape)
        view["usd_per_hour"] = price if present and may_bill(member) else 0
        view["confirmed"] = is_confirmed(member)
        view["delete_command"] = delete_command(member) if present else None
    return view


def when(seconds: float | None) -> str | None:
    return timestamp(seconds) if seconds else None
