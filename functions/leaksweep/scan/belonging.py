"""Finds the cluster and the owner of each resource, by what it is attached to or by its tags."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from leaksweep.domain.observe.launchers import identify
from leaksweep.domain.observe.resources import Resource
from leaksweep.domain.record.node_managers import eks_clusters
from leaksweep.scan.clusters import Cluster, owner_of
from leaksweep.scan.findings import Finding

_ITS_LAUNCHER = {"eks-cluster": "EKS", "emr-cluster": "EMR"}  # Kinds that name their own cluster.


class Place(NamedTuple):
    name: str = ""  # Tags may name a cluster that has no instance in the region.
    cluster: Cluster | None = None


class Belonging:
    """The clusters and resources of one region."""

    def __init__(self, clusters: Sequence[Cluster], findings: Sequence[Finding]) -> None:
        self._by_node = {node.id: each for each in clusters for node in each.nodes}
        self._by_name = {(each.launcher.name, each.name): each for each in clusters}
        self._by_intent = defaultdict(list)
        for cluster in clusters:
            for intent in cluster.intents:
                self._by_intent[intent].append(cluster)
        self._wholes = {each.resource.id: each for each in findings if each.kind != "volume"}
        gateways = (each for each in findings if each.kind == "nat-gateway")
        self._gateways = {address: e for e in gateways for address in e.resource.outlives}

    def place(self, finding: Finding) -> Place:
        """What is attached to several clusters, such as a shared host, belongs to none of them."""
        attached = {self._by_node[each] for each in finding.holders if each in self._by_node}
        if len(attached) == 1:
            cluster = attached.pop()
            return Place(cluster.name, cluster)
        if attached:
            return Place()
        whole = self._whole(finding)
        return (whole and self.place(whole).name and self.place(whole)) or self._by_tags(finding)

    def owner(self, finding: Finding) -> str:
        """Return the owner that its own tags name, or else those of what it is a part of."""
        whole = self._whole(finding)
        return owner_of([finding.resource]) or (owner_of([whole.resource]) if whole else "")

    def _whole(self, finding: Finding) -> Finding | None:
        wholes = (self._wholes[each] for each in finding.holders if each in self._wholes)
        return next(wholes, self._gateways.get(finding.resource.id))

    def _by_tags(self, finding: Finding) -> Place:
        found = finding.resource
        names = _names(found)
        if finding.kind in _ITS_LAUNCHER:
            names.insert(0, (_ITS_LAUNCHER[finding.kind], found.name))
        candidates = [self._by_name[name] for name in names if name in self._by_name]
        if len(same_intent := self._by_intent.get(found.tag or "", [])) == 1:
            candidates += same_intent
        if candidates:
            return Place(candidates[0].name, candidates[0])
        return Place(names[0][1]) if names else Place()


def _names(found: Resource) -> list[tuple[str, str]]:
    """Return each launcher and cluster name that its tags give."""
    launcher, name = identify(found.tags)
    in_eks = [("EKS", each) for each in sorted(eks_clusters(found.tags))]
    return [(launcher.name, name), *in_eks] if name else in_eks
