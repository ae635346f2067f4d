"""Alerts about a live intent, and why it is wanted or overdue."""

import math
from collections.abc import Sequence

from leaksweep.domain.alerts import Draft
from leaksweep.domain.durations import format_duration
from leaksweep.domain.intent import Fate, Intent, Record
from leaksweep.domain.intent_parts import Stop
from leaksweep.domain.names import INTENT_TAG
from leaksweep.domain.observations import Observation, worth_naming
from leaksweep.domain.text import count, utc

IDLE_FOR = "it has been idle for"
NO_SURPLUS = "It has no more nodes than planned."
ALL_TAGGED = "Every instance that remains bears the tag."
NO_OVERRUN = "A relaunch no longer keeps it up past its lifetime."


def wanted(intent: Intent) -> str:
    """Say why nothing is due for it."""
    if intent.stop:
        return _stopped(intent, intent.stop)
    if intent.held_by:
        return held(intent)
    if intent.state == "launching" and intent.lapses_at > intent.lock_until:
        return f"never marked up, and extended until {utc(intent.lapses_at)}"
    if intent.state == "launching":
        return f"being launched, with the lock until {utc(intent.lock_until)}"
    if intent.expires_at is None:
        return "has no deadline" if intent.enrolment else "lives until it is taken down"
    lifetime = "ttl" if intent.lifetime == "ttl" else "lease"
    return f"its {lifetime} runs until {utc(intent.overdue_at)}"


def held(intent: Intent) -> str:
    until = f" until {utc(intent.held_until)}" if intent.held_until < math.inf else ""
    return f"held by {intent.held_by}{until}"


def _stopped(intent: Intent, stop: Stop) -> str:
    why = "it was idle" if stop.cause == "idle" else lapse(intent)
    if stop.confirmed_at is not None:
        return f"stopped at {utc(stop.confirmed_at)}, because {why}"
    return f"not stopped yet: {stop.last_error}" if stop.failures else f"being stopped: {why}"


def why_due(intent: Intent, fate: Fate) -> str:
    if fate == "idle" and intent.idle:
        return f"{IDLE_FOR} {format_duration(intent.idle.after)}"
    if intent.parked and intent.keep_stopped:
        return f"it has stayed stopped for {format_duration(intent.keep_stopped)}"
    return lapse(intent)


def lapse(intent: Intent) -> str:
    at = utc(intent.lapses_at)
    if intent.lifetime == "ttl" and (intent.expires_at or 0) <= intent.lapses_at:
        return f"its ttl ran out at {at}"
    if intent.exited:
        return "its launch failed" if intent.state == "launching" else "its job has ended"
    if intent.state == "launching":
        return f"its launcher fell silent before it was up (the lock lapsed at {at})"
    return f"its heartbeats stopped (the lease lapsed at {at})"


def saw(record: Record, seen: Observation) -> str:
    nodes = f"saw {count(len(record.nodes()), 'instance')}"
    unread = ", ".join(map(str, sorted(worth_naming(seen.errors))))
    return f"{nodes}, and could not read {unread}" if unread else nodes


def keep(intent: Intent) -> str:
    """Return the one command that saves the cluster."""
    if intent.suspect_of == "idle":
        return f"leaksweep hold {intent.id} --for 2h"
    if intent.lifetime == "ttl" and intent.state == "up":
        return f"leaksweep extend {intent.id} 2h"
    return f"leaksweep hold {intent.id}"


def no_longer_suspect(how: str, by: str) -> str:
    return f"It was {how} by {by}, and is no longer suspect."


def overrun(intent: Intent, since: float, nodes: Sequence[str]) -> Draft:
    reason = (
        f"Its lifetime was over at {utc(since)}, but a relaunch by {intent.lock_by} is still "
        "running, so it stays up and bills. If that relaunch hangs, stop it."
    )
    return Draft("overrun", reason, f"leaksweep down {intent.id}", nodes)


def relaunch_failed(intent: Intent, error: str, reported: Sequence[str]) -> Draft:
    because = f": {error}" if error else ""
    reason = f"A relaunch failed{because}. The cluster is kept, with any nodes that it added."
    return Draft("relaunch_failed", reason, _status(intent), list(reported))


def relaunch_lapsed(intent: Intent, nodes: Sequence[str]) -> Draft:
    reason = f"A launch by {intent.lock_by} fell silent. The cluster stays up, unlocked."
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
