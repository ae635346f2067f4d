"""Alerts about a live intent: why it is wanted or overdue, and what its end would do."""

import math
from collections.abc import Sequence

from leaksweep.domain.basics.durations import format_duration
from leaksweep.domain.basics.names import INTENT_TAG
from leaksweep.domain.basics.text import count, some, utc
from leaksweep.domain.observe.observations import Observation, worth_naming
from leaksweep.domain.record.alert import Draft
from leaksweep.domain.record.deadlines import AFTER_RESTART
from leaksweep.domain.record.intent import Intent, Record
from leaksweep.domain.record.keeping import MOST_UNSTOPPED
from leaksweep.domain.record.parts import Fate, Lock, Stop

NO_SURPLUS = "It has no more nodes than planned."
ALL_TAGGED = "Every instance that remains bears the tag."
NO_OVERRUN = "A relaunch no longer keeps it up past its lifetime."
_UNSURE = (
    " A node that cannot be stopped, such as a group's, is terminated at once and may lose its "
    f"disks: snapshots are asked for at most {MOST_UNSTOPPED} that bear the tag, and for "
    "none of EKS or EMR."
)
_GROUPS = {
    "network": "NAT gateways, VPC endpoints, load balancers",
    "eks": "EKS clusters and node groups",
    "emr": "EMR clusters",
    "sagemaker": "SageMaker endpoints",
    "hosts": "dedicated hosts",
}


def wanted(intent: Intent) -> str:
    """Say why nothing is due for it."""
    if intent.stop:
        return _stopped(intent, intent.stop)
    if intent.hold:
        return held(intent)
    if intent.state == "launching" and intent.lapses_at > intent.locked_until:
        return f"never marked up, and extended until {utc(intent.lapses_at)}"
    if intent.state == "launching":
        return f"being launched, with the lock until {utc(intent.locked_until)}"
    if intent.lifetime.expires_at is None:
        return "has no deadline" if intent.enrolment else "lives until it is taken down"
    lifetime = "ttl" if intent.lifetime.kind == "ttl" else "lease"
    return f"its {lifetime} runs until {utc(intent.overdue_at)}"


def held(intent: Intent) -> str:
    until = f" until {utc(intent.held_until)}" if intent.held_until < math.inf else ""
    return f"held by {intent.held_by}{until}"


def _stopped(intent: Intent, stop: Stop) -> str:
    why = "it was idle" if stop.cause == "idle" else lapse(intent)
    if stop.confirmed_at is not None:
        return f"stopped at {utc(stop.confirmed_at)}, because {why}"
    tries = stop.attempts
    return f"not stopped yet: {tries.last_error}" if tries.failures else f"being stopped: {why}"


def why_due(intent: Intent, fate: Fate) -> str:
    if fate == "idle" and intent.idle:
        return f"it has been idle for {format_duration(intent.idle.after)}"
    if intent.parked and intent.lifetime.keep_stopped:
        return f"it has stayed stopped for {format_duration(intent.lifetime.keep_stopped)}"
    return lapse(intent)


def lapse(intent: Intent) -> str:
    at = utc(intent.lapses_at)
    if intent.lifetime.kind == "ttl" and (intent.lifetime.expires_at or 0) <= intent.lapses_at:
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
    if intent.lifetime.kind == "ttl" and intent.state == "up":
        return f"leaksweep extend {intent.id} 2h"
    return f"leaksweep hold {intent.id}"


def no_longer_suspect(how: str, by: str) -> str:
    return f"It was {how} by {by}, and is no longer suspect."


def overrun(intent: Intent, lock: Lock, since: float, nodes: Sequence[str]) -> Draft:
    reason = (
        f"Its lifetime was over at {utc(since)}, but a relaunch by {lock.by} is still "
        "running, so it stays up and bills. If that relaunch hangs, stop it."
    )
    return Draft("overrun", reason, f"leaksweep down {intent.id}", nodes)


def relaunch_failed(intent: Intent, error: str, reported: Sequence[str]) -> Draft:
    because = f": {error}" if error else ""
    reason = f"A relaunch failed{because}. The cluster is kept, with any nodes that it added."
    return Draft("relaunch_failed", reason, _status(intent), list(reported))


def relaunch_lapsed(intent: Intent, lock: Lock, nodes: Sequence[str]) -> Draft:
    reason = f"A launch by {lock.by} fell silent. The cluster stays up, unlocked."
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


def of_termination(intent: Intent) -> str:
    lost, keep_for = "its instances will be terminated", intent.keep_for
    lost += "" if keep_for else ", and their root disks and local disks erased"
    groups = intent.terms.kinds
    if also := [*intent.delete, *(_GROUPS[each] for each in groups if each in _GROUPS)]:
        lost += f", and its tagged {' and '.join(also) if len(also) < 3 else ', '.join(also)}"
        lost += " will be deleted"
    if "sagemaker" in groups:
        lost += ", and its SageMaker jobs and notebooks stopped"
    if keep_for:
        lost += (
            f". Its EBS disks are first saved as snapshots, which `leaksweep restore {intent.id}` "
            f"can use for {format_duration(keep_for)}. Memory and local disks cannot be kept"
        )
    return lost


def of_stop(intent: Intent) -> str:
    size = intent.disks.local_gb if intent.disks else None
    if size is None:
        lost = "any local (instance store) disks, whose size could not be read"
    elif size:
        lost = f"{size:,.0f} GB of local (instance store) disks"
    else:
        return "its instances will be stopped, which erases their memory and no disk"
    return (
        f"its instances will be stopped, which erases their memory and {lost}. EBS volumes are kept"
    )


def after_stop(intent: Intent, for_good: bool = False) -> str:
    if intent.lifetime.keep_stopped is None or for_good:
        return f"Nothing will be terminated. {of_restart(intent)}"
    kept = format_duration(intent.lifetime.keep_stopped)
    then = "they are terminated, after another warning"
    return f"If none is started within {kept} of the stop, {then}."


def of_restart(intent: Intent) -> str:
    if intent.lifetime.kind == "ttl":
        return "Starting an instance starts its ttl again."
    if intent.lifetime.kind == "forever":
        return "An instance that is started runs until it is taken down."
    length = format_duration(AFTER_RESTART)
    return f"Starting an instance gives it {length}, or the stack's max_ttl if that is less."


def after_idle_stop(intent: Intent) -> str:
    """The stop itself starts no clock, but the one that the intent had runs on."""
    if intent.lifetime.kind != "ttl" or intent.lifetime.keep_stopped is None:
        return "This stop leads to no termination."
    return (
        f"Its ttl runs on until {utc(intent.lapses_at)}, and then it is parked, and terminated "
        f"{format_duration(intent.lifetime.keep_stopped)} later unless it is started."
    )


def disks_of_termination(intent: Intent) -> str:
    """Name the disks, as sentences that follow `of_termination`."""
    disks = intent.disks
    if disks is None and intent.lifetime.keep_disks:
        return f" Its disks could not be read.{_UNSURE}"
    if disks is None:
        return " Its disks could not be read, so other volumes may be erased too."
    lost = [f"{disks.local_gb:,.0f} GB of local disks"] if disks.local_gb else []
    lost += ["local disks of unknown size"] if disks.local_gb is None else []
    more = disks.deleted_count - len(disks.deleted)
    named = some(disks.deleted) + (f" and {more} more" if more else "")
    volumes = [f"{count(disks.deleted_count, 'EBS volume')} ({named})"] if named else []
    saved = volumes if intent.lifetime.keep_disks else []
    lost += [] if saved else volumes
    text = f" That erases {' and '.join(lost)}." if lost else ""
    if saved:
        text += f" The snapshots are of {saved[0]}."
    if intent.lifetime.keep_disks and disks.unsure:
        text += _UNSURE
    if disks.detached_count:
        text += f" It keeps {count(disks.detached_count, 'other volume')}."
    return text
