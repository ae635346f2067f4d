"""Judges each delete and each gate by what callers were told and what is true in the cloud."""

import math

from tests.fakes.world import SWEEP_TIMEOUT, WORKER_TIMEOUT
from tests.simulation import hidden
from tests.simulation.inbox import Inbox

COMPUTE = (
    "instance",
    "auto-scaling-group",
    "fleet",
    "spot-fleet-request",
    "spot-instances-request",
    "eks-node-group",
    "eks-fargate-profile",
    "emr-cluster",
    "sagemaker-endpoint",
    "sagemaker-inference-component",
    "sagemaker-notebook-instance",
    "sagemaker-training-job",
)
UNNOTICED_PERIODS = 2.5  # A shorter outage may fall between two probes.


class Violation(BaseException):
    """A promise was broken. Nothing in the services can catch it."""


class Oracle:
    def __init__(self, stack, regions):
        self.stack, self.clock, self.journal = stack, stack.clock, stack.journal
        self.clusters = {}
        self.inbox = Inbox(stack)
        self.events = self.inbox.events
        self.forbidden_since = math.inf  # Since when the stack is paused, or only reports.
        self.resumed_at = math.inf  # When an operator first tried to accept the restored table.
        self.strays = {}  # Resource id -> the event that announced it as a stray.
        self.terminated = set()
        self._deaf = []
        self._pauses = []
        self._by_hand = False
        self._doomed = set()  # The nodes that a service is draining.
        for region in regions:
            region.watchers.append(self._dies)
        self.inbox.readers.append(self._note_strays)

    def deaf(self, start, end):
        if end - start > UNNOTICED_PERIODS * self.stack.settings.period:
            self._deaf.append((start, end))

    def switched_off(self):
        self.forbidden_since = min(self.forbidden_since, self.clock.now())

    def switching_on(self, was_paused):
        if was_paused and self.forbidden_since < math.inf:
            self._pauses.append((self.forbidden_since, self.clock.now()))
        self.forbidden_since = math.inf

    def terminate_by_hand(self, region, instance):
        self._by_hand = True
        region.terminate(instance)
        self._by_hand = False

    def excuse(self, limit):
        self.journal.note(f"limit: {limit}", f"is excused: {limit}")

    def _note_strays(self, event):
        if event["kind"] == "stray":
            self.strays |= dict.fromkeys(event["resources"], event)

    # Deletes

    def _dies(self, resource):
        # A node group that AWS is deleting also ends a node that it launched after the call.
        if self._by_hand or resource in self._doomed or resource.parent in self._doomed:
            return
        if resource.id.startswith("arn:"):
            groups = resource.children
            for node in (*groups, *(child for group in groups for child in group.children)):
                if node.alive:
                    self._dies(node)
                self._doomed.add(node)
        self.journal.note(f"deleted: {resource.kind}", f"deletes {resource.id}")
        cluster = next((c for c in self.clusters.values() if resource in c.resources()), None)
        self._check_no_stray(resource, cluster)
        if cluster is None and hidden.user_was_hidden(self.stack.aws, resource):
            self.excuse("shared part deleted after EC2 twice hid its user")
            return
        if cluster is None or cluster.lost:
            raise Violation(f"{resource.id} was deleted, and is no member or was to be spared")
        if not cluster.given_up:
            self._check_unwanted(resource, cluster)
        self._check_unclaimed(resource, cluster)
        self._check_enabled(resource, cluster)
        if self.clock.now() > self.forbidden_since + WORKER_TIMEOUT:
            raise Violation(f"{resource.id} was deleted while deleting was switched off")
        if not (cluster.given_up or self._was_warned(cluster)):
            raise Violation(f"{resource.id} was deleted without a warning and a grace after it")
        if self.stack.call_in_flight.operation == "terminate_instances":
            self.terminated.add(resource.id)

    def _check_no_stray(self, resource, cluster):
        event = self.strays.get(resource.id)
        if event is None or (cluster and resource.id in cluster.at_opening.claimed):  # Adopted.
            return
        if cluster and cluster.maybe_abandoned and event["intent"]:
            self.excuse("abandoned resource, announced as a stray, deleted after retry or restore")
        elif cluster and cluster.rewound and not event["intent"]:
            self.excuse("stray deleted after a switch back to the table that has its intent")
        else:
            raise Violation(f"{resource.id} was announced as a stray, and then deleted")

    def _check_unwanted(self, resource, cluster):
        if self.is_unwanted(cluster):
            return
        heard = cluster.rewound and cluster.heard_at >= self.resumed_at
        if not (heard and self._had_its_grace(cluster, cluster.surviving)):
            raise Violation(f"{resource.id} was deleted while {cluster.id} was wanted")
        self.excuse("promise lost in a restore, of an intent that was heard from afterwards")

    def _check_enabled(self, resource, cluster):
        lately = self.stack.settings_between(self.clock.now() - WORKER_TIMEOUT, self.clock.now())
        group = cluster.groups.get(resource, "ec2")
        if not any(group in settings.kinds for settings in lately):
            raise Violation(f"{resource.id} was deleted after {group} was taken out of kinds")

    def _check_unclaimed(self, resource, cluster):
        for other in self.clusters.values():
            claims = other is not cluster and resource.id in other.surviving.claimed
            if claims and self.clock.now() < other.surely_live_until:
                raise Violation(f"{resource.id} was deleted while {other.id} claimed it")

    def is_unwanted(self, cluster):
        return cluster.given_up or self._had_its_grace(cluster, cluster.told)

    def _had_its_grace(self, cluster, promises):
        """Tell whether a whole grace period passed in which its launcher could have been heard."""
        since = promises.wanted_until
        for start, end in self._deaf:
            if start - since >= cluster.grace:
                break
            since = max(since, end)
        return self.clock.now() - since >= cluster.grace

    def _was_warned(self, cluster):
        """Tell whether people were warned since its last rescue, and then had time, unpaused.

        The grace counts from the last sweep that found the warning unsent, so it may lack a period.
        """
        saved_at = min(promises.saved_at for promises in cluster.promises)
        for sent in self.inbox.warnings[cluster.id]:
            in_force = self.stack.settings_between(saved_at - SWEEP_TIMEOUT, sent)
            grace = max(cluster.grace, min((settings.grace for settings in in_force), default=0))
            over = sent + grace - self.stack.settings.period
            paused = any(start < over and sent < end for start, end in self._pauses)
            if saved_at <= sent and over <= self.clock.now() and not paused:
                return True
        return False

    # Gates and names

    def gate_opened(self, cluster, known):
        if not cluster.maybe_abandoned and (running := cluster.running(known)):
            raise Violation(f"the gate of {cluster.id} opened past {running}")

    def opened(self, new):
        for old in self.namesakes(new.region.account, new.name):
            known = old.surviving.known_while_live
            if not old.maybe_abandoned and (running := old.running(known)):
                raise Violation(f"{new.name} was opened again past {running} of {old.id}")
        self.clusters[new.id] = new

    def namesakes(self, account, name):
        return [c for c in self.clusters.values() if (c.region.account, c.name) == (account, name)]
