"""Alerts about a live intent, and why it is wanted or overdue."""

from collections.abc import Sequence

from leaksweep.domain.alerts import Draft
from leaksweep.domain.control import Control
from leaksweep.domain.intent import Intent, Record
from leaksweep.domain.names import INTENT_TAG
from leaksweep.domain.observations import Observation, worth_naming
from leaksweep.domain.safety import ALLOWED, Denied, Verdict, is_enforcing
from leaksweep.domain.settings import Settings
from leaksweep.domain.text import count, sentence, utc
from leaksweep.domain.wording import denials

NO_SURPLUS = "It has no more nodes than planned."
ALL_TAGGED = "Every instance that remains bears the tag."
NO_OVERRUN = "A relaunch no longer keeps it up past its lifetime."
_BREAKER = "Many other launchers fell silent at once, so the breaker holds it."
_RESTORED = "Its record is from a restored table, which may lack a later `up`, hold or extension."


def wanted(intent: Intent) -> str:
    if intent.held_by:
        return f"held by {intent.held_by}"
    if intent.state == "launching":
        return f"being launched, with the lock until {utc(intent.lock_until)}"
    if intent.expires_at is None:
        return "lives until it is taken down"
    lifetime = "ttl" if intent.lifetime == "ttl" else "lease"
    return f"its {lifetime} runs until {utc(intent.overdue_at)}"


def overdue(intent: Intent) -> str:
    at = utc(intent.overdue_at)
    if intent.lifetime == "ttl" and (intent.expires_at or 0) <= intent.overdue_at:
        return f"its ttl ran out at {at}"
    if intent.state == "launching":
        return f"its launcher fell silent before it was up (the lock lapsed at {at})"
    return f"its heartbeats stopped (the lease lapsed at {at})"


def saw(record: Record, seen: Observation) -> str:
    nodes = f"saw {count(len(record.nodes()), 'instance')}"
    unread = ", ".join(map(str, sorted(worth_naming(seen.errors))))
    return f"{nodes}, and could not read {unread}" if unread else nodes


def suspect(
    intent: Intent, enforcing: Verdict, now: float, settings: Settings, nodes: Sequence[str]
) -> Draft:
    at, why = now + intent.grace(settings), sentence(overdue(intent))
    if intent.latched:
        cause = _RESTORED if intent.restored else _BREAKER
        reason = (
            f"{why} {cause} If an operator runs `leaksweep approve {intent.id}`, {losses(intent)}."
        )
    elif enforcing is ALLOWED:
        reason = (
            f"{why} Unless it is renewed, extended or held, it ends at about {utc(at)}. "
            f"Then {losses(intent)}."
        )
        return Draft("suspect", reason, _keep(intent), nodes, acts_at=at)
    else:
        reason = (
            f"{why} It would be torn down at about {utc(at)}, but {denials.explain(enforcing)}."
        )
    return Draft("suspect", reason, _keep(intent), nodes)


_GROUPS = {
    "network": "NAT gateways, VPC endpoints, load balancers",
    "eks": "EKS clusters and node groups",
    "emr": "EMR clusters",
    "sagemaker": "SageMaker endpoints",
    "hosts": "dedicated hosts",
}


def losses(intent: Intent) -> str:
    """Say what a teardown of this intent destroys."""
    lost = "its instances will be terminated, and their root disks and local disks erased"
    groups = intent.terms.kinds if intent.terms else []
    if also := [*intent.delete, *(_GROUPS[each] for each in groups if each in _GROUPS)]:
        lost += f", and its tagged {' and '.join(also) if len(also) < 3 else ', '.join(also)}"
        lost += " will be deleted"
    if "sagemaker" in groups:
        lost += ", and its SageMaker training jobs and notebooks stopped"
    return lost


def _keep(intent: Intent) -> str:
    """Return the one command that saves the cluster."""
    if intent.lifetime == "ttl" and intent.state == "up":
        return f"leaksweep extend {intent.id} 2h"
    return f"leaksweep hold {intent.id}"


def stuck_suspect(since: float, why: str, nodes: Sequence[str]) -> Draft:
    reason = (
        f"It has been suspect since {utc(since)} and is still billing, because its grace keeps "
        f"starting again. {sentence(why)}"
    )
    return Draft("stuck_suspect", reason, "leaksweep doctor", nodes)


def would_tear_down(intent: Intent, why: str, denied: Denied, nodes: Sequence[str]) -> Draft:
    reason = (
        f"It would have been torn down, but {denials.explain(denied)}, so it is still billing. "
        f"{sentence(why)}"
    )
    return Draft("would_tear_down", reason, f"leaksweep down {intent.id}", nodes)


def no_longer_suspect(how: str, by: str) -> str:
    return f"It was {how} by {by}, and is no longer suspect."


def expiring(
    intent: Intent, at: float, control: Control, settings: Settings, nodes: Sequence[str]
) -> Draft:
    ends = at + intent.grace(settings)
    reason = f"Its ttl runs out at {utc(at)}."
    command = f"leaksweep extend {intent.id} 2h"
    if (verdict := is_enforcing(control, settings)) is not ALLOWED:
        reason += f" For now it would not be torn down, because {denials.explain(verdict)}."
        return Draft("expiring", reason, command, nodes)
    if intent.predates(control.restored_at):
        reason += f" {_RESTORED} So it will be torn down only if an operator approves."
        return Draft("expiring", reason, command, nodes)
    reason += (
        f" Unless it is extended or held, it ends at about {utc(ends)}. Then {losses(intent)}."
    )
    return Draft("expiring", reason, command, nodes, acts_at=ends)


def held(intent: Intent, nodes: Sequence[str]) -> Draft:
    reason = (
        f"{intent.held_by} put a hold on it. The sweeper will not end it, so it bills until the "
        "hold is released or it is taken down."
    )
    return Draft("held", reason, f"leaksweep release {intent.id}", nodes)


def released(intent: Intent, by: str, nodes: Sequence[str]) -> Draft:
    reason = f"{by} released the hold, so its lifetime counts again."
    return Draft("released", reason, f"leaksweep hold {intent.id}", nodes, routine=True)


def overrun(intent: Intent, since: float, nodes: Sequence[str]) -> Draft:
    reason = (
        f"Its lifetime was over at {utc(since)}, but a relaunch by {intent.lock_by} is still "
        "running, so it stays up and bills. If that relaunch hangs, stop it."
    )
    return Draft("overrun", reason, f"leaksweep down {intent.id}", nodes)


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
