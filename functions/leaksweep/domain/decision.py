"""What a sweep does about a live intent."""

from dataclasses import dataclass
from typing import Literal

from leaksweep.domain import lifecycle
from leaksweep.domain.control import MAX_GAP_PERIODS, Control
from leaksweep.domain.durations import HOUR, format_duration
from leaksweep.domain.intent import SWEEPER, Intent, Record, ids
from leaksweep.domain.names import INTENT_TAG
from leaksweep.domain.resources import UNSEEN, Observation
from leaksweep.domain.settings import Settings
from leaksweep.domain.summary import relaunch_lapses_at, warning_at
from leaksweep.domain.text import count, timestamp

Action = Literal["nothing", "clear", "suspect", "latch", "wait", "would_end", "end"]


@dataclass(frozen=True)
class Guards:
    control: Control
    breaker_tripped: bool = False


@dataclass(frozen=True)
class Decision:
    action: Action
    reason: str


def decide(intent: Intent, guards: Guards, now: float, settings: Settings) -> Decision:
    """What EC2 shows plays no part here: emptiness never ends an intent."""
    if now < intent.overdue_at:
        return Decision("nothing" if intent.suspect_since is None else "clear", wanted(intent))
    why = overdue(intent)
    if intent.suspect_since is None:
        return Decision("suspect", why)
    if intent.latched:
        return Decision("wait", f"{why}, and the breaker holds it until it is approved")
    silent = intent.silent_at is not None and intent.silent_at <= now
    if guards.breaker_tripped and silent and not intent.approved:
        return Decision("latch", f"{why}, and too many others fell silent at once")
    left = settings.grace - guards.control.heard_for(intent.grace_from)
    if left > 0:
        return Decision("wait", f"{why}, and {format_duration(left)} of grace is left")
    why = f"{why}, and nothing changed in {format_duration(settings.grace)} of grace"
    return Decision("would_end" if guards.control.forbids(settings) else "end", why)


def wanted(intent: Intent) -> str:
    if intent.held_by:
        return f"held by {intent.held_by}"
    if intent.state == "launching":
        return f"being launched, with the lock until {timestamp(intent.lock_until)}"
    if intent.expires_at is None:
        return "lives until it is taken down"
    lifetime = "ttl" if intent.lifetime == "ttl" else "lease"
    return f"its {lifetime} runs until {timestamp(intent.overdue_at)}"


def overdue(intent: Intent) -> str:
    at = timestamp(intent.overdue_at)
    if intent.lifetime == "ttl" and (intent.expires_at or 0) <= intent.overdue_at:
        return f"its ttl ran out at {at}"
    if intent.state == "launching":
        return f"its launcher fell silent before it was up (the lock lapsed at {at})"
    return f"its heartbeats stopped (the lease lapsed at {at})"


def review(
    record: Record, seen: Observation, guards: Guards, now: float, settings: Settings
) -> Decision:
    """Decide, and write the decision into the record."""
    intent = record.intent
    _warn(record, seen, now, settings)
    decision = decide(intent, guards, now, settings)
    saw = f"saw {count(len(record.nodes()), 'instance')}"
    if seen.errors:
        saw += f", and could not read {', '.join(sorted(seen.errors))}"

    if decision.action == "clear":
        lifecycle.clear_suspicion(record, now)
    elif decision.action == "suspect":
        intent.suspect_since = now
        intent.log(now, SWEEPER, "suspect", f"{decision.reason}; {saw}")
        if (next_step := decide(intent, guards, now, settings)).action == "latch":
            decision = next_step
    if decision.action == "latch":
        intent.latched = True
        intent.log(now, SWEEPER, "latched", decision.reason)
    elif decision.action == "would_end" and intent.would_end_at is None:
        intent.would_end_at = now
        intent.log(now, SWEEPER, "would_end", f"{decision.reason}; {saw}")
    elif decision.action == "end":
        lifecycle.end(record, lifecycle.Act(SWEEPER, now, settings), f"{decision.reason}; {saw}")
    if intent.suspect_since is not None:
        _tell_suspicion(record, decision, guards.control.forbids(settings), now, settings)
    return decision


def _tell_suspicion(
    record: Record, decision: Decision, forbidden: str, now: float, settings: Settings
) -> None:
    intent, tell, nodes = record.intent, record.notifier(now), ids(record.nodes())
    if decision.action == "would_end":
        intent.incidents.pop("suspect", None)
        intent.incidents.pop("stuck_suspect", None)
        reason = f"It would have been torn down, but {forbidden}: {decision.reason}."
        tell.incident("would_tear_down", reason, f"leaksweep down {intent.id}", nodes)
        return
    if intent.would_end_at is not None and forbidden:
        return
    # Enforcing has begun since the trial's verdict, so the owner is warned anew.
    intent.incidents.pop("would_tear_down", None)
    grace = format_duration(settings.grace)
    if intent.latched:
        outlook = "The breaker holds it until an operator approves"
    elif forbidden:
        outlook = f"It would be torn down in {grace}, but {forbidden}"
    else:
        outlook = f"Unless it is renewed, extended or held, it is torn down in about {grace}"
    reason = f"It is suspect: {overdue(intent)}. {outlook}."
    tell.incident("suspect", reason, f"leaksweep hold {intent.id}", nodes)

    patience = max(HOUR, settings.grace + MAX_GAP_PERIODS * settings.period)
    warned = intent.incidents.get("suspect")
    if warned and not intent.latched and now - warned.since >= patience:
        reason = f"Suspect since {timestamp(warned.since)}, yet not ended: {decision.reason}."
        tell.incident("stuck_suspect", reason, "leaksweep doctor", nodes)


def _warn(record: Record, seen: Observation, now: float, settings: Settings) -> None:
    """Tell the owner of what deserves a look and ends nothing."""
    intent, tell, nodes = record.intent, record.notifier(now), record.nodes()
    status = f"leaksweep status {intent.id} --refresh"
    if warning_at(intent) <= now:
        intent.warned = True
        if now < intent.overdue_at:
            reason = f"Its ttl runs out at {timestamp(intent.expires_at or now)}."
            tell.notice("expiring", reason, f"leaksweep extend {intent.id} 2h", ids(nodes))
    if relaunch_lapses_at(intent) <= now:
        intent.lapse_announced = True
        intent.log(now, SWEEPER, "relaunch_failed", "its lock lapsed")
        reason = f"A relaunch by {intent.lock_by} fell silent. The cluster stays up, unlocked."
        tell.notice("relaunch_failed", reason, status, ids(nodes))

    if intent.check_at is not None and any(m.tagged for m in record.members.values()):
        intent.check_at = None
    elif intent.check_at is not None and intent.check_at <= now and seen.complete:
        intent.check_at = None
        if not seen.listed:
            reason = f"Nothing bears the tag {INTENT_TAG}={intent.id}, so nothing is protected."
            tell.notice("no_members", reason, status)

    present = [m for m in nodes if m.state != UNSEEN and m.absent_since is None]
    if intent.nodes is not None and len(present) > intent.nodes:
        reason = f"{count(intent.nodes, 'node')} planned, {len(present)} found. None is deleted."
        tell.incident("surplus_nodes", reason, status, ids(present))
    elif intent.nodes is not None and len(nodes) <= intent.nodes:
        tell.resolve("surplus_nodes", "It has no more nodes than planned.")

    untagged = [m for m in nodes if not m.tagged and (m.adopted or m.note)]
    if not untagged:
        tell.resolve("untagged", "Every instance that remains bears the tag.")
    elif now - intent.opened_at >= settings.grace:
        reason = "These were reported or adopted but never tagged, so they cannot be deleted."
        tell.incident("untagged", reason, status, ids(untagged))
