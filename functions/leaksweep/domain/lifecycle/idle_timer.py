"""When a cluster's metrics are read, and what is kept of the finding."""

import math

from leaksweep.domain.basics.durations import HOUR
from leaksweep.domain.basics.kinds import INSTANCE
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.basics.text import printable, some
from leaksweep.domain.lifecycle import stop_words as words
from leaksweep.domain.observe import idleness
from leaksweep.domain.observe.idleness import IdleFinding
from leaksweep.domain.observe.observations import Observation
from leaksweep.domain.observe.resources import Resource
from leaksweep.domain.record import restarts
from leaksweep.domain.record.intent import Intent, Record, ids
from leaksweep.domain.record.parts import IdleWatch


def set_to(intent: Intent, after: float | None, now: float) -> None:
    intent.idle = IdleWatch(after=after, counts_from=now, check_at=now + after) if after else None


def start_again(intent: Intent, now: float) -> None:
    """Somebody has shown that they want the cluster, so its earlier idleness does not count."""
    if watch := intent.idle:
        watch.counts_from, watch.check_at = now, now + watch.after
        watch.idle, watch.evidence, watch.checked_at = None, "", None


def is_due(intent: Intent, now: float) -> bool:
    return intent.idle_check_at <= now


def _instances(record: Record) -> list[str]:
    """A node that lacks the tag cannot be stopped, but its work is the cluster's too."""
    untagged = (member for member in record.uncovered() if member.kind is INSTANCE)
    return list(dict.fromkeys(ids([*restarts.instances(record), *untagged])))


def running_ids(record: Record) -> set[str]:
    watched = _instances(record) if record.intent.idle else ()
    return {each for each in watched if record.members[each].state in ("pending", "running")}


def nodes(record: Record, seen: Observation) -> list[Resource]:
    shown = (seen.resources.get(each) for each in _instances(record))
    return [found for found in shown if found and found.running]


def find(record: Record, seen: Observation, now: float) -> IdleFinding | None:
    """Judge the metrics that came with this look, if any did."""
    watch, running = record.intent.idle, nodes(record, seen)
    if watch is None or seen.readings is None:
        return None
    unread = [each for each in _instances(record) if each not in seen.resources]
    if unread := unread or restarts.unread_work(record.intent, seen):
        return IdleFinding(None, f"Not all of it could be read: {some(unread)}.", now)
    if others := list(restarts.other_compute(record, seen, restarts.may_work)):
        why = f"It also has {some(others)}, which leaksweep can neither measure nor stop."
        return IdleFinding(None, why, now)
    if running and all(found.keep for found in running):
        return IdleFinding(False, words.ALL_KEPT, now)
    return idleness.judge(running, seen.readings, watch.after, now, watch.counts_from)


def record_finding(record: Record, finding: IdleFinding, now: float, settings: Settings) -> None:
    intent, watch = record.intent, record.intent.idle
    if watch is None:
        return
    watch.idle, watch.evidence = finding.idle, printable(finding.evidence, 700)
    watch.checked_at = now
    if finding.idle is not None or not (record.shape() or restarts.notes_compute(record)):
        watch.unknown_since, watch.unknown_told = None, False
    elif watch.unknown_since is None:
        watch.unknown_since = now
    elif now - watch.unknown_since >= watch.after and not watch.unknown_told:
        watch.unknown_told = True
        record.notifier(now).notice(words.idle_unknown(intent, watch, ids(record.nodes())))
    # Checks fall on shared times, so that they share calls and the breaker sees them together.
    step = min(HOUR, max(settings.period, HOUR if watch.unknown_told else watch.after / 4))
    earliest = max(now, finding.not_before) if record.shape() else now + watch.after
    watch.check_at = (math.floor(earliest / step) + 1) * step
