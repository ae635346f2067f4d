"""Alerts about an intent that has ended."""

from collections import Counter
from collections.abc import Sequence

from leaksweep.domain import denials
from leaksweep.domain.basics.durations import format_duration
from leaksweep.domain.basics.kinds import INSTANCE, is_arn
from leaksweep.domain.basics.names import SWEEPER
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.basics.text import count, some, utc
from leaksweep.domain.observe.resources import ABSENT
from leaksweep.domain.record import live_words
from leaksweep.domain.record.alert import Draft
from leaksweep.domain.record.billing import dearest_first, is_confirmed, may_bill
from leaksweep.domain.record.intent import Intent, Member, Record, ids
from leaksweep.domain.safety import Denied, Reason

WORKER_CAME = "A worker has taken up the teardown."
NOTHING_LEFT = "Nothing is left for leaksweep to tear down."
NOT_SUSPENDED = "Its teardown is no longer held up."


def ended(intent: Intent, reason: str, nodes: Sequence[str]) -> Draft:
    text = f"Ended by {intent.ended.by}: {reason}"
    return Draft("ended", text, f"leaksweep explain {intent.id}", nodes, routine=True)


def awaiting_approval(intent: Intent, waiting: Sequence[str]) -> Draft:
    when = "before a restore" if intent.ended.restored else "while the stack was not enforcing"
    reason = (
        f"It was ended {when}, because {intent.ended.reason}. It bills until an operator approves. "
        f"Then {live_words.of_termination(intent)}."
    )
    return Draft("awaiting_approval", reason, f"leaksweep approve {intent.id}", waiting)


def approved(by: str) -> str:
    return f"{by} approved the teardown."


def teardown_suspended(denied: Denied, waiting: Sequence[str]) -> Draft:
    reason = f"Its teardown cannot go on, because {denials.explain(denied)}. It is still billing."
    command = "leaksweep resume" if denied.reason is Reason.PAUSED else "leaksweep doctor"
    return Draft("teardown_suspended", reason, command, waiting)


def teardown_stalled(due_at: float, pending: Sequence[str]) -> Draft:
    reason = (
        f"An attempt at its teardown has been due since {utc(due_at)}, and no worker has started "
        "it. It may still be billing."
    )
    return Draft("teardown_stalled", reason, "leaksweep doctor", pending)


def teardown_failed(intent: Intent, unfinished: Sequence[str], settings: Settings) -> Draft:
    attempts = intent.ended.attempts
    reason = (
        f"{count(attempts.failures, 'attempt')} failed: {attempts.last_error.rstrip('.')}. "
        f"It may still be billing, and is tried again every {format_duration(settings.retry)}. "
        f"The intent ended because {intent.ended.reason}."
    )
    return Draft("teardown_failed", reason, f"leaksweep retry {intent.id}", unfinished)


def nothing_runs(record: Record, now: float) -> str:
    return f"No member is running any more.{_spared(record, now)}"


def _spared(record: Record, now: float) -> str:
    left = ids(m for m in dearest_first(record.survivors(now)) if may_bill(m) and is_confirmed(m))
    return f" Not deleted, and still billing: {some(left)}." if left else ""


def terminated(gone: Sequence[Member]) -> str:
    instances = [member for member in gone if member.kind is INSTANCE]
    others = Counter(member.kind.name for member in gone if is_arn(member.id))
    parts = [_instances(instances)] if instances or not others else []
    return ", ".join([*parts, *(f"{count(n, kind)} ended" for kind, n in others.items())])


def _instances(instances: Sequence[Member]) -> str:
    absent = sum(member.state == ABSENT for member in instances)
    seen = f"{count(len(instances) - absent, 'instance')} seen terminated"
    return f"{seen}, {absent} no longer known to EC2" if absent else seen


def torn_down(record: Record, gone: Sequence[Member], now: float) -> Draft:
    intent = record.intent
    why = f"It was ended by {intent.ended.by} because {intent.ended.reason}."
    return Draft(
        "torn_down",
        f"{terminated(gone)}. {why}{_spared(record, now)}",
        f"leaksweep explain {intent.id}",
        ids(gone),
        routine=intent.ended.by != SWEEPER,
    )


def abandoned(intent: Intent, by: str, left: Sequence[str]) -> Draft:
    reason = f"{by} gave up on this teardown. The name is free, and these may still be billing."
    return Draft("abandoned", reason, f"leaksweep explain {intent.id}", left)


def progress(intent: Intent) -> str:
    """Say where an ended intent stands."""
    if intent.stop and intent.stop.restarted:
        lead = "closed" if intent.state == "closed" else "ended"
        return f"{lead}, but spared, since {intent.stop.restarted} was started after its ending"
    if intent.state == "closed":
        return f"closed{', unverified' if intent.ended.unverified else ''}: {intent.ended.reason}"
    if intent.gate == "shut" or intent.ended.attempts.failures:
        return intent.ended.attempts.last_error
    if not intent.ended.gate_open:
        return f"being torn down: {intent.ended.reason}"
    return f"its teardown is done, and it closes after a recheck: {intent.ended.reason}"
