"""What must have happened to each cluster, some time after the faults have stopped."""

from tests.simulation.cluster import is_untraceable
from tests.simulation.oracle import COMPUTE

_MUST_GO = (*COMPUTE, "eks-cluster", "natgateway", "vpc-endpoint", "dedicated-host")
_MUST_GO += ("balancer", "classic-balancer")


class Debts:
    def __init__(self, oracle):
        self.oracle, self.events, self.named = oracle, oracle.events, oracle.inbox.named

    def may_hold_its_name(self, cluster):
        stuck = any(map(_undeletable, cluster.left()))
        return self._may_be_live(cluster) or stuck or self._held_by_bystander(cluster)

    def owed(self, cluster):
        """Say what is still owed for this cluster, if anything."""
        if cluster.lost:
            return self._unannounced_strays(cluster)
        if self._may_be_live(cluster) or cluster.maybe_abandoned:
            return None
        left = cluster.left()
        stuck = list(filter(_undeletable, left))
        if stuck or self._held_by_bystander(cluster):
            if rest := [r for r in left if r.kind in COMPUTE and r not in stuck]:
                return f"{rest} of {cluster.id} are held up by {stuck or 'a bystander'}"
            lost = cluster.rewound and all(map(is_untraceable, stuck))
            return None if lost or self._escalated(cluster) else f"nobody was told of {stuck}"
        # A leftover with no creation time is a stray if EC2 first shows it after the late window.
        notices = ("left_behind", "kept", "stray")
        reported = {each for kind in notices for each in self.named(cluster.id, kind)}
        if leaks := [r for r in left if r.kind in _MUST_GO or r.id not in reported]:
            return f"{leaks} of {cluster.id} leaked"
        staying = (*cluster.to_report, *(r for r in cluster.groups if r.tags == cluster.tags))
        if untold := [r for r in staying if r.alive and r.id not in reported]:
            return f"nobody was told that {untold} of {cluster.id} stay"
        return self._missing_events(cluster)

    def _unannounced_strays(self, cluster):
        tagged = (r for r in cluster.left() if cluster.tags.items() <= r.tags.items())
        untold = [r for r in tagged if r.kind == "instance" and r.id not in self.oracle.strays]
        announced = any(cluster.id in event["reason"] for event in self.events[None, "stray"])
        if untold and not announced:
            return f"nobody was told of {untold}, whose record a restore lost"
        return None

    def _missing_events(self, cluster):
        for kind in ("ended", "closed") if cluster.given_up else ("suspect", "ended", "closed"):
            if not self.events[cluster.id, kind]:
                return f"no {kind} event came for {cluster.id}"
        if cluster.rewound:  # A restored table does not know what was done and said after it.
            return None
        terminated = self.oracle.terminated & {r.id for r in cluster.resources()}
        if untold := terminated - self.named(cluster.id, "torn_down"):
            return f"no torn_down event named {sorted(untold)} of {cluster.id}"
        return f"{cluster.id} was never resolved" if self._escalated(cluster) else None

    def _may_be_live(self, cluster):
        return cluster.may_live_on and (cluster.rewound or not self.events[cluster.id, "ended"])

    def _held_by_bystander(self, cluster):
        """A reported instance without the tag can only be escalated, as can a stuck shared one."""
        shared = (r for r in cluster.resources() if not cluster.may_stay.isdisjoint((r, r.parent)))
        instances = (r for r in shared if r.alive and r.kind == "instance")
        stuck = any(_undeletable(r) or "leaksweep-intent" not in r.tags for r in instances)
        return (cluster.misreported or stuck) and self._escalated(cluster)

    def _escalated(self, cluster):
        resolved = [e["resolves"] for e in self.events[cluster.id, "resolved"]]
        mended = 0 if cluster.rewound else resolved.count("teardown_failed")
        return len(self.events[cluster.id, "teardown_failed"]) > mended


def _undeletable(resource):
    """Cancelling a spot request leaves its instance, which only our tag lets us terminate."""
    parent = resource.parent
    orphan = parent and parent.kind == "spot-instances-request" and not parent.child_tags
    return bool(_is_protected(resource) or resource.ignores_terminate or orphan)


def _is_protected(resource):
    """The protection of an EKS or EMR cluster covers all that is in it."""
    return resource.protected or bool(resource.parent and _is_protected(resource.parent))
