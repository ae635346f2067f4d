"""Names to adopt clusters under. A tag can hold anything, and an intent's name cannot."""

from collections import Counter
from collections.abc import Sequence

from leaksweep.domain.errors import BadInput
from leaksweep.domain.names import deployment_of, parse_name
from leaksweep.scan.clusters import Cluster

_LONGEST = 100  # Leaves room for an instance id.


def suggest(clusters: Sequence[Cluster]) -> list[str]:
    """Return a valid name for each cluster, and no name twice."""
    names = [_valid(cluster.name) or cluster.nodes[0].id for cluster in clusters]
    uses = Counter(names)
    return [
        name if uses[name] == 1 else f"{name}.{cluster.nodes[0].id}"
        for name, cluster in zip(names, clusters, strict=True)
    ]


def _valid(label: str) -> str:
    try:
        name = parse_name(label)
    except BadInput:
        words = "".join(c if c.isascii() and c.isalnum() else " " for c in label).split()
        name = "-".join(words)
    name = name[:_LONGEST]
    return f"{name}.adopted" if deployment_of(name) else name  # It would be read as an intent id.
