"""Alerts about a stop: the decision, its progress, and its being called off."""

import math
from collections.abc import Sequence

from leaksweep.domain.basics.durations import format_duration
from leaksweep.domain.basics.text import count, sentence, some, start_command, utc
from leaksweep.domain.observe.resources import DOWN, STOPPED
from leaksweep.domain.record import live_words, restarts
from leaksweep.domain.record.alert import Draft
from leaksweep.domain.record.billing import dearest_first, may_bill
from leaksweep.domain.record.intent import Intent, Member, Record, ids
from leaksweep.domain.record.parts import IdleWatch, Stop

ALL_STOPPED = "Its instances are now stopped."
IGNORED = "is still running, though EC2 accepted the call to stop it"
ALL_KEPT = "Every instance that runs bears the keep tag, so there is nothing to stop."
STOPPED_ALREADY = "its ttl ran out while it was stopped"
NOT_IDLE = "no longer found idle"
NO_WORKER = "no worker has taken up the stop"
SWITCHED = "paused, restored or put in another mode before the stop was confirmed"


def restarted(instance: str) -> str:
    return f"restarted ({instance})"


def parked(record: Record, why: str) -> Draft:
    intent = record.intent
    reason = f"{sentence(why)} Whatever runs is being stopped. {live_words.after_stop(intent)}"
    nodes = ids(record.nodes())
    return Draft("parked", reason, f"leaksweep status {intent.id}", nodes, routine=True)


def stopped(record: Record, stop: Stop) -> Draft:
    intent = record.intent
    nodes = [member for member in restarts.instances(record) if member.state == STOPPED]
    why = "it was idle" if stop.cause == "idle" else live_words.lapse(intent)
    reason = f"It has no instance to stop, and keeps its name. It was due because {why}. "
    if nodes:
        reason = (
            f"It has {count(len(nodes), 'stopped instance')}, because {why}. "
            "Their EBS volumes are kept, and still bill. "
        )
    others = (m for m in record.members.values() if m.state not in (*DOWN, STOPPED) and may_bill(m))
    if billing := ids(dearest_first(others)):
        reason += f"Still billing: {some(billing)}. "
    ends = intent.overdue_at if intent.parked and intent.overdue_at < math.inf else None
    if ends:
        reason += (
            f"Unless one is started again by {utc(ends)}, {live_words.of_termination(intent)}."
        )
        reason += f" {live_words.of_restart(intent)}"
    elif intent.parked:
        reason += live_words.after_stop(intent)
    else:
        reason += live_words.after_idle_stop(intent)
    return Draft("stopped", reason, _start_command(intent, nodes), ids(nodes), acts_at=ends)


def stopped_again(intent: Intent, nodes: Sequence[Member]) -> Draft:
    reason = (
        f"Somebody had started {some(ids(nodes))}. EC2 showed that too late, so leaksweep stopped "
        "it again. The teardown is called off, and the disks are whole. Start it, and then "
        "give it a lifetime with `leaksweep adopt`."
    )
    headline = "was spared, and needs to be started again"
    return Draft("spared", reason, _start_command(intent, nodes), ids(nodes), headline=headline)


def _start_command(intent: Intent, nodes: Sequence[Member]) -> str:
    if len({member.region for member in nodes}) != 1 or len(nodes) > 12:
        return f"leaksweep status {intent.id}"
    return start_command(nodes[0].region, ids(nodes))


def stop_failed(record: Record, error: str) -> Draft:
    reason = (
        f"It is still billing: {error}. leaksweep keeps trying, and never terminates a cluster "
        "because its stop failed. Stop or remove what is named here yourself."
    )
    running = [member for member in restarts.instances(record) if member.state != STOPPED]
    return Draft("stop_failed", reason, f"leaksweep explain {record.intent.id}", ids(running))


def what_was_stopped(stop: Stop) -> str:
    """Tell a caller who has just rescued the cluster what state it is in."""
    never = "leaksweep never starts an instance, so start them yourself."
    if stop.confirmed_at is not None:
        return f"Its instances were stopped at {utc(stop.confirmed_at)}. {never}"
    if stop.tried:
        return (
            "Some of its instances may have been stopped, or may still be in the next two "
            f"minutes. {never}"
        )
    return "The stop was called off before any instance was stopped."


def unparked(record: Record, stop: Stop, how: str, now: float) -> Draft:
    intent, nodes = record.intent, ids(record.nodes())
    was = "parked" if stop.cause == "expiry" else "stopped for idleness"
    reason = f"It was {how}, so it is no longer {was}."
    if intent.lifetime.kind == "ttl" and now < intent.lapses_at:
        reason += f" Its ttl runs until {utc(intent.lapses_at)}."
    return Draft("unparked", reason, live_words.keep(intent), nodes, routine=stop.cause == "idle")


def idle_unknown(intent: Intent, watch: IdleWatch, nodes: Sequence[str]) -> Draft:
    reason = (
        f"For {format_duration(watch.after)} leaksweep could not tell whether it is idle, so it "
        f"will not be stopped for idleness. {watch.evidence}"
    )
    return Draft("idle_unknown", reason, f"leaksweep status {intent.id}", nodes)
