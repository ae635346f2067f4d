"""Looks for what is part of a cluster and lacks its tag. Many intents share each call."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from leaksweep.cloud import sources
from leaksweep.cloud.accounts import Access
from leaksweep.cloud.calls import explain
from leaksweep.cloud.kinds import address, instance, volume
from leaksweep.cloud.region import Region
from leaksweep.domain.members import untagged, words
from leaksweep.domain.members.untagged import Link, Survey
from leaksweep.domain.observe.observations import Observation
from leaksweep.domain.observe.resources import Resource
from leaksweep.domain.record.intent import Record
from leaksweep.service.basics.context import Services

Untagged = tuple[str, Resource, str]  # The intent's id, the resource, and how it belongs.


def survey(
    services: Services,
    access: Access,
    records: Sequence[Record],
    seen: Mapping[str, Observation],
    deadline: float,
) -> dict[str, Survey]:
    """Survey each intent from its all-kinds observation. A failed read holds up nothing."""
    searches = _plan(records, seen)

    def run(region: str) -> None:
        searches[region].run(access.region(region, deadline))

    surveys = {record.intent.id: Survey() for record in records}
    for region, result in services.everywhere(run, list(searches), deadline).items():
        search = searches[region]
        for intent_id, found, why in list(search.findings):
            surveys[intent_id].found.append((found, why))
        if error := result or search.error:
            for intent_id in search.intents():
                surveys[intent_id].error = f"{region}: {explain(error)}"
    return surveys


def _plan(records: Sequence[Record], seen: Mapping[str, Observation]) -> dict[str, "_Search"]:
    searches: dict[str, _Search] = defaultdict(_Search)
    for record in records:
        intent = record.intent
        for link in untagged.links_to_follow(record, seen[intent.id]):
            searches[link.region].links[link].append(intent.id)
        for node in untagged.nodes(intent, seen[intent.id]):
            searches[node.region].nodes[node.id] = node
        for holder in untagged.holders(intent, seen[intent.id]):
            searches[holder.region].holders.update(dict.fromkeys(holder.outlives, holder))
        for region, name in untagged.eks_clusters(record, seen[intent.id]):
            searches[region].clusters[name] = intent.id
    return searches


class _Search:
    """The survey's work in one region."""

    def __init__(self) -> None:
        self.links: dict[Link, list[str]] = defaultdict(list)  # To the intents that follow it.
        self.nodes: dict[str, Resource] = {}
        self.holders: dict[str, Resource] = {}  # By each part that would outlive its holder.
        self.clusters: dict[str, str] = {}  # The intent of each EKS cluster, by its name.
        self.findings: list[Untagged] = []
        self.error: Exception | None = None

    def intents(self) -> set[str]:
        following = {each for intents in self.links.values() for each in intents}
        tagged = (each.tag for each in (*self.nodes.values(), *self.holders.values()))
        return following | set(filter(None, tagged)) | set(self.clusters.values())

    def run(self, region: Region) -> None:
        filters = sorted({link.filter for link in self.links})
        steps = [self._instances(region, name) for name in filters]
        if self.nodes or self.holders:
            steps += [self._parts(region), self._addresses(region)]
        steps += self._leavings(region) if self.clusters else []
        for step in steps:
            try:
                self.findings.extend(step)
            except Exception as error:
                self.error = error

    def _instances(self, region: Region, filter_name: str) -> Iterator[Untagged]:
        values = sorted(link.value for link in self.links if link.filter == filter_name)
        if filter_name.startswith("tag:"):  # Tags are far lighter than descriptions.
            tagged = sources.instances_with(region, filter_name.removeprefix("tag:"), values)
            filter_name, values = "instance-id", [i for _, i in tagged if i not in self.nodes]
        for found in instance.matching(region, filter_name, values):
            for link in untagged.links_of(found) if found.tag is None else ():
                why = words.shares(link.filter, link.value, found.parents)
                yield from ((intent_id, found, why) for intent_id in self.links.get(link, ()))

    def _parts(self, region: Region) -> Iterator[Untagged]:
        for prefix, driver in (("vol-", volume.DRIVER), ("eipalloc-", address.DRIVER)):
            for found in driver.describe(region, [p for p in self.holders if p.startswith(prefix)]):
                holder = self.holders[found.id]
                yield holder.tag or "", found, words.outlives(holder.id)

    def _leavings(self, region: Region) -> list[Iterator[Untagged]]:
        from leaksweep.cloud import eks_leavings  # Most stacks never need its imports.

        searches = (eks_leavings.in_ec2, eks_leavings.balancers)
        return [
            ((self.clusters[name], found, words.made_for(name)) for name, found in leavings)
            for leavings in (search(region, sorted(self.clusters)) for search in searches)
        ]

    def _addresses(self, region: Region) -> Iterator[Untagged]:
        for instance_id, found in address.associated(region):
            if node := self.nodes.get(instance_id):
                yield node.tag or "", found, words.outlives(instance_id)
