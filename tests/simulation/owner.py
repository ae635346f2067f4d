"""The requests that can be made about one cluster, and what each answer promises."""

import math

from leaksweep.domain.intent import Record
from leaksweep.service import launch, queries
from tests.fakes.world import caller
from tests.simulation.cluster import Cluster
from tests.simulation.oracle import COMPUTE

_POLLS = (2, 3, 5, 10, 20, 40)


def open_cluster(stack, oracle, name, region, lifetime, delete=(), reuse=False):
    """Return the owner of the intent that `open` answered with, and the token that it took."""
    sent, lease = stack.clock.now(), stack.settings.lease
    lasts = {"heartbeat": lease, "ttl": stack.rng.randint(60, 600), "forever": math.inf}[lifetime]
    request = launch.Request(
        name,
        stack.new_token(),
        regions=stack.rng.choice(([region.name], [])),
        ttl=f"{lasts}s" if lifetime == "ttl" else None,
        forever=lifetime == "forever",
        delete=delete,
    )
    by = caller(region.account)
    answer = stack.ask(lambda: launch.open_intent(stack.services, by, request, reuse))
    if not isinstance(answer, Record):
        outcome = getattr(answer, "code", "unanswered")
        stack.journal.note(f"open: {outcome}", f"open {name}: {outcome}")
        return None, None
    intent_id = answer.intent.id
    joined = intent_id in oracle.clusters
    stack.journal.note(
        f"open: {'joined' if joined else 'new'}",
        f"open {name}: {intent_id}, {lifetime} {lasts} s, in {region.account}/{region.name}",
    )
    if joined:
        oracle.clusters[intent_id].relaunch_until = sent + lease
    else:
        oracle.opened(
            Cluster(
                intent_id, name, region, request.token, lifetime, delete, sent + lease, sent + lasts
            )
        )
    return Owner(stack, oracle, oracle.clusters[intent_id]), request.token


class Owner:
    def __init__(self, stack, oracle, cluster):
        self.stack, self.oracle, self.cluster = stack, oracle, cluster
        self.clock, self.journal = stack.clock, stack.journal

    def renew(self, ids=()):
        sent = self.clock.now()
        if answer := self._send(launch.renew, self.cluster.token, ids, reporting=ids):
            self._renewed(sent)
        return answer

    def up(self, ids):
        cluster, sent = self.cluster, self.clock.now()
        cluster.maybe_up = True
        if answer := self._send(launch.up, cluster.token, ids, reporting=ids):
            cluster.up = True
            self._renewed(sent)
        return answer

    def fail(self, ids):
        """Return whether failover is permitted."""
        self.cluster.given_up = True
        return self._wait_at_gate(self._send(launch.fail, self.cluster.token, ids, reporting=ids))

    def down(self):
        self.cluster.given_up = True
        return self._wait_at_gate(self._send(launch.down))

    def end_relaunch(self, action, token, ids):
        """Neither `up` nor `fail` of a relaunch gives the cluster up."""
        self.cluster.relaunch_until = 0
        self._send(action, token, ids, reporting=ids)

    def extend(self, seconds):
        cluster, sent = self.cluster, self.clock.now()
        ttl = cluster.lifetime == "ttl"
        until = max(sent, cluster.expires_at if ttl else 0) + seconds
        if self._send(launch.extend, f"{seconds}s", self.stack.new_token()):
            cluster.extended_until = max(cluster.extended_until, until)
            if ttl:
                cluster.expires_at = max(cluster.expires_at, until)

    def hold(self, seconds):
        cluster = self.cluster
        if cluster.maybe_held:
            return
        cluster.maybe_held = True
        cluster.held = bool(self._send(launch.hold))
        self.clock.sleep(seconds)
        if cluster.held:
            cluster.held, cluster.released_at = False, self.clock.now()
        cluster.maybe_held = not self._send(launch.release)

    def refresh(self):
        def refresh(*arguments):
            return queries.refresh(*arguments)[0]

        self._send(refresh)

    def _renewed(self, sent):
        cluster, until = self.cluster, sent + self.stack.settings.lease
        cluster.lock_until = max(cluster.lock_until, until)
        if cluster.lifetime == "heartbeat":
            cluster.expires_at = max(cluster.expires_at, until)

    def _wait_at_gate(self, answer):
        for pause in _POLLS:
            if answer is None or answer.intent.gate != "waiting":
                break
            self.clock.sleep(pause)
            answer = self._send(queries.get)
        gate = answer.intent.gate if answer else "unknown"
        self.journal.tally(f"gate: {gate}")
        return gate == "open"

    def _send(self, action, *arguments, reporting=()):
        """Return the answer if the request was accepted, and check what it says of the gate."""
        cluster, stack, by = self.cluster, self.stack, caller(self.cluster.region.account)
        known, was_overdue = set(cluster.known), self.clock.now() > cluster.wanted_until
        answer = stack.ask(lambda: action(stack.services, by, cluster.id, *arguments))
        request = f"{action.__name__} {cluster.id} {arguments}"
        if not isinstance(answer, Record):
            outcome = getattr(answer, "code", "unanswered")
            self.journal.note(f"{action.__name__}: {outcome}", f"{request}: {outcome}")
            cluster.ended |= outcome == "ended"
            return None
        intent = answer.intent
        self.journal.say(f"{request}: {intent.state}, gate {intent.gate}")
        if was_overdue and action in (launch.renew, launch.extend, launch.hold):
            self.journal.tally(f"saved while overdue: {action.__name__}")
        shown = {r.id for r in cluster.resources() if r.kind in COMPUTE} & answer.members.keys()
        learned = {*reporting, *shown}
        cluster.known |= learned
        if intent.live:
            cluster.known_while_live |= learned
        else:
            cluster.ended = True
        if intent.gate == "open":
            self.oracle.gate_opened(cluster, known | learned)
        return answer
