"""Judges a history by what callers were told, what was published and what is true in the cloud."""

import json
import math
from collections import defaultdict

from tests.fakes.world import EVENTS_TOPIC, WORKER_TIMEOUT

COMPUTE = (
    "instance",
    "auto-scaling-group",
    "fleet",
    "spot-fleet-request",
    "spot-instances-request",
)
_UNNOTICED_PERIODS = 2.5  # A shorter outage may fall between two probes.


class Violation(BaseException):
    """A promise was broken. Nothing in the services can catch it."""


class Oracle:
    def __init__(self, stack, regions):
        self.stack, self.clock, self.journal = stack, stack.clock, stack.journal
        self.clusters = {}
        self.events = defaultdict(list)  # (intent id, kind) -> events
        self.forbidden_since = math.inf  # Since when the stack is paused, or only reports.
        self._deaf = []
        self._terminated = set()
        self._by_hand = False
        for region in regions:
            region.watchers.append(self._dies)
        # First, since the hooks after it may kill the publisher.
        stack.aws.after.insert(0, self._published)

    def deaf(self, start, end):
        if end - start > _UNNOTICED_PERIODS * self.stack.settings.period:
            self._deaf.append((start, end))

    def terminate_by_hand(self, region, instance):
        self._by_hand = True
        region.terminate(instance)
        self._by_hand = False

    # What must never happen

    def _dies(self, resource):
        if self._by_hand:
            return
        self.journal.note(f"deleted: {resource.kind}", f"deletes {resource.id}")
        cluster = next((c for c in self.clusters.values() if resource in c.resources()), None)
        if cluster is None and self._hidden_in_use(resource):
            self.journal.tally("limit: shared part deleted after EC2 twice hid its user")
            return
        if cluster is None:
            raise Violation(f"{resource.id} was deleted, and is no member or was to be spared")
        if not cluster.given_up and not self._had_its_grace(cluster):
            raise Violation(f"{resource.id} was deleted while {cluster.id} was wanted")
        if self.clock.now() > self.forbidden_since + WORKER_TIMEOUT:
            raise Violation(f"{resource.id} was deleted while deleting was switched off")
        if self.stack.call_in_flight.operation == "terminate_instances":
            self._terminated.add(resource.id)

    def _hidden_in_use(self, part):
        """AWS deletes these two kinds even when in use, so only reads can protect a shared one.

        One empty read proves nothing. No number of them would, and two are accepted as an excuse.
        """
        if part.kind not in ("key-pair", "launch-template"):
            return False
        calls = self.stack.aws.calls_to("describe_instances")
        replies = [c.reply for c in calls if c.reply and part.id in str(c.params)]
        return [r for r in replies if "NextToken" not in r][-2:] == [{"Reservations": []}] * 2

    def _had_its_grace(self, cluster):
        """Tell whether a whole grace period passed in which its launcher could have been heard."""
        since, now, grace = cluster.wanted_until, self.clock.now(), self.stack.settings.grace
        for start, end in self._deaf:
            if start - since >= grace:
                break
            since = max(since, end)
        return now - since >= grace

    def gate_opened(self, cluster, known):
        if not cluster.maybe_abandoned and (running := cluster.running(known)):
            raise Violation(f"the gate of {cluster.id} opened past {running}")

    def opened(self, new):
        for old in self.namesakes(new.region.account, new.name):
            if not old.maybe_abandoned and (running := old.running(old.known_while_live)):
                raise Violation(f"{new.name} was opened again past {running} of {old.id}")
        self.clusters[new.id] = new

    def namesakes(self, account, name):
        return [c for c in self.clusters.values() if (c.region.account, c.name) == (account, name)]

    def _published(self, call):
        if call.operation != "publish" or call.error or call.params["TopicArn"] != EVENTS_TOPIC:
            return
        event = json.loads(call.params["Message"])
        earlier = self.events[event["intent"], event["kind"]]
        if any(event["id"] == other["id"] for other in earlier):
            self.journal.tally("events sent twice")
            return
        earlier.append(event)
        about = f"{event['kind']} {event['intent'] or event['account']}"
        self.journal.note(f"events: {event['kind']}", f"{about}: {event['reason']}")
        cluster = self.clusters.get(event["intent"])
        if cluster and event["kind"] in ("torn_down", "closed") and not cluster.maybe_abandoned:
            gone = event["resources"] if event["kind"] == "torn_down" else cluster.known_while_live
            if running := cluster.running(gone):
                raise Violation(f"{about} was announced while {running} ran")

    # What must happen once the faults have stopped

    def may_hold_its_name(self, cluster):
        stuck = any(map(_undeletable, self._left(cluster)))
        return self._may_be_live(cluster) or stuck or self._held_by_bystander(cluster)

    def unsettled(self, cluster):
        """Say what is still owed for this cluster, if anything."""
        if self._may_be_live(cluster) or cluster.maybe_abandoned:
            return None
        left = self._left(cluster)
        stuck = list(filter(_undeletable, left))
        if stuck or self._held_by_bystander(cluster):
            if rest := [r for r in left if r.kind in COMPUTE and r not in stuck]:
                return f"{rest} of {cluster.id} are held up by {stuck or 'a bystander'}"
            return None if self._escalated(cluster) else f"nobody was told of {stuck}"
        reported = self._named(cluster, "left_behind")
        if leaks := [r for r in left if r.kind in COMPUTE or r.id not in reported]:
            return f"{leaks} of {cluster.id} leaked"
        for kind in ("ended", "closed") if cluster.given_up else ("suspect", "ended", "closed"):
            if not self.events[cluster.id, kind]:
                return f"no {kind} event came for {cluster.id}"
        terminated = self._terminated & {r.id for r in cluster.resources()}
        if untold := terminated - self._named(cluster, "torn_down"):
            return f"no torn_down event named {sorted(untold)} of {cluster.id}"
        return f"{cluster.id} was never resolved" if self._escalated(cluster) else None

    def _may_be_live(self, cluster):
        return cluster.may_live_on and not self.events[cluster.id, "ended"]

    def _held_by_bystander(self, cluster):
        """A reported instance holds the gate, and without the tag it can only be escalated."""
        return cluster.misreported and self._escalated(cluster)

    def _left(self, cluster):
        cluster.region.now()
        return [resource for resource in cluster.resources() if resource.alive]

    def _named(self, cluster, kind):
        return {each for event in self.events[cluster.id, kind] for each in event["resources"]}

    def _escalated(self, cluster):
        resolved = [e["resolves"] for e in self.events[cluster.id, "resolved"]]
        return len(self.events[cluster.id, "teardown_failed"]) > resolved.count("teardown_failed")


def _undeletable(resource):
    """Cancelling a spot request leaves its instance, which only our tag lets us terminate."""
    parent = resource.parent
    orphan = parent and parent.kind == "spot-instances-request" and not parent.child_tags
    return bool(resource.protected or resource.ignores_terminate or orphan)
