"""Controllers, such as Karpenter, replace a terminated node and are no parent that EC2 names.

Nothing shows whether one still runs. So its nodes are terminated once, and a node that it launches
after that is left for a person: see `safety.is_no_replacement`.
"""

from collections.abc import Mapping

from leaksweep.domain.basics.text import printable
from leaksweep.domain.observe.launchers import CONTROLLERS
from leaksweep.domain.observe.observations import Observation
from leaksweep.domain.observe.outcomes import Outcomes, Requested
from leaksweep.domain.observe.resources import Resource
from leaksweep.domain.record.intent import Record

_SIGNS = {key: each.name for each in CONTROLLERS for key in each.signs}
_BEANSTALK_TAG = "elasticbeanstalk:environment-id"
# EKS and its controllers put a cluster's name in these tags' values, or after the prefix in a key.
EKS_NODE_TAG = "aws:eks:cluster-name"
EKS_NAME_TAGS = (
    *(EKS_NODE_TAG, "elbv2.k8s.aws/cluster"),
    *("ebs.csi.aws.com/cluster-name", "KubernetesCluster"),
)
EKS_OWNED_PREFIX = "kubernetes.io/cluster/"


def eks_clusters(tags: Mapping[str, str]) -> set[str]:
    """Return the names of the EKS clusters that these tags show a resource to belong to."""
    owned = (key for key in tags if key.startswith(EKS_OWNED_PREFIX) and tags[key] == "owned")
    named = {tags[key] for key in EKS_NAME_TAGS if key in tags}
    return named | {key.removeprefix(EKS_OWNED_PREFIX) for key in owned}


def with_children(found: Resource, seen: Observation) -> list[Resource]:
    return [found, *(seen.resources[each] for each in found.children if each in seen.resources)]


def named_in(tags: Mapping[str, str]) -> dict[str, str]:
    """Map the controller that these tags show, if any, to the tag that shows it."""
    for key, name in _SIGNS.items():
        if key in tags:
            return {name: printable(f"{key}={tags[key]}", 100)}
    return {}


def claims(key: str, value: str) -> bool:
    """Tell whether a controller would take what has this tag to be its own."""
    return key in _SIGNS or bool(eks_clusters({key: value}))


def manager_of(found: Resource) -> str | None:
    """Say which controller or service it belongs to. Nobody can adopt it away from that."""
    if found.untouchable:
        return found.untouchable
    for name, sign in named_in(found.tags).items():
        return f"is managed by {name} ({sign})"
    for name in sorted(eks_clusters(found.tags)):
        return f"is managed by Kubernetes (the cluster {printable(name, 100)})"
    return "is managed by Elastic Beanstalk" if _BEANSTALK_TAG in found.tags else None


def behind(found: Resource, seen: Observation) -> dict[str, str]:
    """Do as `named_in` does, for every instance that deleting this resource would end."""
    if not found.kind.holds_gate:
        return {}
    ended = with_children(found, seen)
    return {name: sign for each in ended for name, sign in named_in(each.tags).items()}


def record_kills(record: Record, outcomes: Outcomes, now: float) -> None:
    """Remember when each controller first lost a node to this teardown."""
    for resource_id, outcome in outcomes.items():
        if isinstance(outcome, Requested) and resource_id in record.members:
            for name in outcome.controllers:
                record.intent.ended.first_kills.setdefault(name, now)


def await_replacement(record: Record, held: bool, at: float, patience: float) -> bool:
    """Tell whether an escalation must stay open, since its controller may be between two nodes.

    `held` says that some member holds the gate at the time `at`.
    """
    ending = record.intent.ended
    if held or not ending.first_kills or "teardown_failed" not in record.intent.incidents:
        ending.empty_since = None
        return False
    if ending.gate_open:
        return False  # The escalation is about a leftover.
    ending.empty_since = at if ending.empty_since is None else ending.empty_since
    return at - ending.empty_since < patience
