"""Alerts about a live intent, and why it is wanted or overdue."""

from collections.abc import Sequence

from leaksweep.domain.alerts import Draft
from leaksweep.domain.durations import format_duration
from leaksweep.domain.intent import Intent, Record
from leaksweep.domain.names import INTENT_TAG
from leaksweep.domain.observations import Observation
from leaksweep.domain.safety import ALLOWED, Denied, Verdict
from leaksweep.domain.settings import Settings
from leaksweep.domain.text import count, timestamp
from leaksweep.domain.wording import denials

NO_SURPLUS = "It has no more nodes than planned."
ALL_TAGGED = "Every instance that remains bears the tag."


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


def saw(record: Record, seen: Observation) -> str:
    nodes = f"saw {count(len(record.nodes()), 'instance')}"
    unread = ", ".join(map(str, sorted(seen.errors)))
    return f"{nodes}, and could not read {unread}" if unread else nodes


def suspect(intent: Intent, enforcing: Verdict, settings: Settings, nodes: Sequence[str]) -> Draft:
    grace = format_duration(settings.grace)
    if intent.latched:
        outlook = "The breaker holds it until an operator approves"
    elif enforcing is ALLOWED:
        outlook = f"Unless it is renewed, extended or held, it is torn down in about {grace}"
    else:
        outlook = f"It would be torn down in {grace}, but {denials.explain(enforcing)}"
    reason = f"It is suspect: {overdue(intent)}. {outlook}."
    return Draft("suspect", reason, f"leaksweep hold {intent.id}", nodes)


def stuck_suspect(since: float, why: str, nodes: Sequence[str]) -> Draft:
    reason = f"Suspect since {timestamp(since)}, yet not ended: {why}."
    return Draft("stuck_suspect", reason, "leaksweep doctor", nodes)


def would_tear_down(intent: Intent, why: str, denied: Denied, nodes: Sequence[str]) -> Draft:
    reason = f"It would have been torn down, but {denials.explain(denied)}: {why}."
    return Draft("would_tear_down", reason, f"leaksweep down {intent.id}", nodes)


def no_longer_suspect(how: str, by: str) -> str:
    return f"It was {how} by {by}, and is no longer suspect."


def expiring(intent: Intent, at: float, nodes: Sequence[str]) -> Draft:
    reason = f"Its ttl runs out at {timestamp(at)}."
    return Draft("expiring", reason, f"leaksweep extend {intent.id} 2h", nodes)


def relaunch_failed(intent: Intent, error: str, reported: Sequence[str]) -> Draft:
    because = f": {error}" if error else ""
    reason = f"A relaunch failed{because}. The cluster stays up, with any nodes that it added."
    return Draft("relaunch_failed", reason, _status(intent), list(reported))


def relaunch_lapsed(intent: Intent, nodes: Sequence[str]) -> Draft:
    reason = f"A relaunch by {intent.lock_by} fell silent. The cluster stays up, unlocked."
    return Draft("relaunch_failed", reason, _status(intent), nodes)


def no_members(intent: Intent) -> Draft:
    reason = f"Nothing bears the tag {INTENT_TAG}={intent.id}, so nothing is protected."
    return Draft("no_members", reason, _status(intent))


def surplus_nodes(intent: Intent, planned: int, found: Sequence[str]) -> Draft:
    reason = f"{count(planned, 'node')} planned, {len(found)} found. None is deleted."
    return Draft("surplus_nodes", reason, _status(intent), found)


def never_tagged(intent: Intent, untagged: Sequence[str]) -> Draft:
    reason = "These were reported or adopted but never tagged, so they cannot be deleted."
    return Draft("untagged", reason, _status(intent), untagged)


def _status(intent: Intent) -> str:
    return f"leaksweep status {intent.id} --refresh"
