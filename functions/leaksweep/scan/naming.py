"""Names to adopt clusters under. A tag can hold anything, and an intent's name cannot."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

from leaksweep.domain.basics.errors import BadInput
from leaksweep.domain.basics.names import deployment_of, parse_name
from leaksweep.domain.observe.launchers import FLEET_TAGS
from leaksweep.scan.clusters import Cluster

_LONGEST = 100  # Leaves room for an instance id.


def suggest(clusters: Sequence[Cluster]) -> list[str]:
    """Return a valid name for each cluster, and no name twice."""
    names = list(map(_base, clusters))
    uses = Counter(map(_folded, names))
    return [
        name if uses[_folded(name)] == 1 else distinct(cluster)
        for name, cluster in zip(names, clusters, strict=True)
    ]


def called(text: str, clusters: Sequence[Cluster]) -> list[tuple[Cluster, str]]:
    """Return each cluster that the text could mean, with the name to adopt it under.

    A scan of other regions may have added an instance's id to a name, so that form always works.
    """
    wanted, found = _folded(text), []
    stem, _, last = wanted.rpartition(".")
    for cluster in clusters:
        base = _base(cluster)
        if wanted in map(_folded, (cluster.name, cluster.label, base)):
            found.append((cluster, base))
        elif stem == _folded(base) and any(node.id == last for node in cluster.nodes):
            found.append((cluster, f"{base}.{last}"))
    return _rest_of_a_fleet(found) or found


def _rest_of_a_fleet(found: list[tuple[Cluster, str]]) -> list[tuple[Cluster, str]]:
    """Tagging that broke off leaves one fleet in two parts. A repeat means the untagged part."""
    if any(cluster.shown[0].cluster_tags != FLEET_TAGS for cluster, _ in found):
        return []
    return [each for each in found if not each[0].intents]


def distinct(cluster: Cluster) -> str:
    """Return a name that tells the cluster from its namesakes."""
    return f"{_base(cluster)}.{cluster.nodes[0].id}"


def _base(cluster: Cluster) -> str:
    return _valid(cluster.label) or cluster.nodes[0].id


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).casefold()


def _valid(label: str) -> str:
    try:
        name = parse_name(label)
    except BadInput:
        words = "".join(c if c.isascii() and c.isalnum() else " " for c in label).split()
        name = "-".join(words)
    name = name[:_LONGEST]
    return f"{name}.adopted" if deployment_of(name) else name  # It would be read as an intent id.
