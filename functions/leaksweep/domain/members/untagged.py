"""What is visibly part of a cluster, or will outlive it, and does not bear its tag (P10).

A survey looks for these. They are recorded so that they can be named, and are never deleted.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from leaksweep.domain import safety
from leaksweep.domain.basics.durations import HOUR
from leaksweep.domain.basics.kinds import EKS_CLUSTER, INSTANCE, kind_of
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.members import words
from leaksweep.domain.observe.launchers import CLUSTER_TAGS
from leaksweep.domain.observe.observations import Observation
from leaksweep.domain.observe.resources import DOWN, TERMINATED, Resource
from leaksweep.domain.record.intent import Intent, Member, Record, running
from leaksweep.domain.record.node_managers import EKS_NODE_TAG

MOST_RECORDED = 500
# A search that is not by tag describes the cluster's own nodes again, so a larger one has none.
MOST_NODES = 100
_AGE_TO_PAUSE = 12  # So a live cluster is surveyed after 5 minutes, an hour, 14 hours and a week.
_SAME_LAUNCH = "reservation-id"
_USED = {
    "security-group": "instance.group-id",
    "launch-template": "tag:aws:ec2launchtemplate:id",
    "placement-group": "placement-group-id",
}


class Link(NamedTuple):
    """Something that instances of one cluster share, as a filter of DescribeInstances."""

    region: str
    filter: str
    value: str


@dataclass
class Survey:
    """What a survey of one intent found, each with the words that say how it belongs."""

    found: list[tuple[Resource, str]] = field(default_factory=list)
    error: str = ""


def is_due(intent: Intent, now: float) -> bool:
    if intent.live:
        return intent.survey_at is not None and intent.survey_at <= now
    return intent.state != "closed" and intent.ended.gate_open


def nodes(intent: Intent, seen: Observation) -> list[Resource]:
    ours = (found for found in seen.resources.values() if found.tag == intent.id)
    return [found for found in ours if found.kind is INSTANCE]


def eks_clusters(record: Record, seen: Observation) -> set[tuple[str, str]]:
    """Return the region and name of each of its EKS clusters, even of one that has gone."""
    intent_id = record.intent.id
    ours = {(m.id, m.region) for m in record.members.values() if m.tagged and not m.is_stray}
    ours |= {(each.id, each.region) for each in seen.resources.values() if each.tag == intent_id}
    # A later cluster with the same name marks its resources in the same way.
    taken = {found.id for found in seen.resources.values() if found.tag != intent_id}
    clusters = ((arn, region) for arn, region in ours if kind_of(arn) is EKS_CLUSTER)
    return {(region, arn.rpartition("/")[2]) for arn, region in clusters if arn not in taken}


def holders(intent: Intent, seen: Observation) -> list[Resource]:
    """Return what bears the tag and has parts that would outlive it."""
    return [each for each in seen.resources.values() if each.tag == intent.id and each.outlives]


def links_to_follow(record: Record, seen: Observation) -> set[Link]:
    """Return what the cluster's nodes were launched with, and the parts that it made for them."""
    found = nodes(record.intent, seen)
    made = (link for each, region in seen.listed.items() for link in _use_of(each, region))
    links = {*made, *(link for node in found for link in _origins(node))}
    if sum(node.state != TERMINATED for node in found) > MOST_NODES:
        return {link for link in links if link.filter.startswith("tag:")}
    # A launch tags all of its instances or none, unless they were tagged afterwards.
    if _was_adopted(record) or len(found) < (record.intent.nodes or 0):
        return links
    return {link for link in links if link.filter != _SAME_LAUNCH}


def _was_adopted(record: Record) -> bool:
    return any(member.adopted for member in record.members.values())


def links_of(instance: Resource) -> list[Link]:
    uses = (link for each in instance.uses for link in _use_of(each, instance.region))
    return [*_origins(instance), *uses]


def _origins(instance: Resource) -> Iterator[Link]:
    for key in CLUSTER_TAGS:
        if value := instance.tags.get(key):
            yield Link(instance.region, f"tag:{key}", value)
    if instance.reservation:
        yield Link(instance.region, _SAME_LAUNCH, instance.reservation)


def _use_of(resource_id: str, region: str) -> Iterator[Link]:
    if name := _USED.get(kind_of(resource_id).name):
        yield Link(region, name, resource_id)


def store(
    record: Record, survey: Survey, seen: Observation, now: float, settings: Settings
) -> None:
    """Add what the survey found to the record, and say when the next one is due."""
    intent, known = record.intent, len(record.uncovered())
    adopted = _was_adopted(record)
    new = {
        found.id: _member(found, why)
        for found, why in survey.found
        if found.id not in record.members
        and _is_uncovered(intent, found, seen)
        and not (intent.live and _is_auto_modes(found) and intent.deletes(EKS_CLUSTER, settings))
        # What is older than the intent is somebody else's, such as a shared data volume.
        and (adopted or safety.is_not_older(intent, found.born) is safety.ALLOWED)
    }
    if room := list(new.items())[: max(0, MOST_RECORDED - known)]:
        record.members.update(room)
        intent.incidents.pop("uncovered", None)  # More of them are news.
    if intent.live:
        age = now - (intent.up_at or intent.opened_at)
        pause = min(_AGE_TO_PAUSE * age, HOUR) if survey.error else _AGE_TO_PAUSE * age
        intent.survey_at = round(now + max(intent.grace(settings), pause))
    else:
        intent.ended.survey_error = intent.ended.survey_error or survey.error


def _is_auto_modes(found: Resource) -> bool:
    """EKS manages such a node, and ends it with its cluster."""
    return found.kind is INSTANCE and bool(found.untouchable) and EKS_NODE_TAG in found.tags


def _member(found: Resource, why: str) -> Member:
    member = Member(id=found.id, standing="untagged", note=why, uncovered=True, announced=True)
    member.take_facts(found)
    return member


def _is_uncovered(intent: Intent, found: Resource, seen: Observation) -> bool:
    parents = (seen.resources.get(each) for each in found.parents)
    goes_with_parent = any(parent and parent.tag == intent.id for parent in parents)
    listed = found.id in seen.listed
    return not (found.tag or found.keep or found.state in DOWN or listed or goes_with_parent)


def forget_covered(record: Record, seen: Observation) -> None:
    """Drop those that have since been tagged, so that they are judged like any other resource."""
    intent = record.intent
    for member in record.uncovered():
        found = seen.resources.get(member.id)
        covered = found and found.state not in DOWN and not _is_uncovered(intent, found, seen)
        if covered or member.id in seen.listed:
            del record.members[member.id]


def announce(record: Record, now: float) -> None:
    """Keep a live intent's incident up to date."""
    if found := record.uncovered():
        notifier = replace(record.notifier(now), shape=running(found))
        notifier.incident(words.uncovered(record.intent, found))
    elif "uncovered" in record.intent.incidents:
        record.notifier(now).resolve("uncovered", words.ALL_COVERED)
