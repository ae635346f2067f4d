"""The requests that can be made about one cluster, and what each answer promises."""

import math

from leaksweep.domain.intent import Record
from leaksweep.service import launch, queries
from tests.fakes.world import caller
from tests.simulation.cluster import Cluster, is_untraceable
from tests.simulation.oracle import COMPUTE
from tests.simulation.promises import Promises

_POLLS = (2, 3, 5, 10, 20, 40)
_SIGNS_OF_LIFE = (launch.renew, launch.up, launch.extend, launch.release)


def open_cluster(stack, oracle, name, region, lifetime, delete=(), reuse=False, lease=None):
    """Return the owner of the intent that `open` answered with, and the token that it took."""
    sent = stack.clock.now()
    ttl = stack.rng.randint(60, 600) if lifetime == "ttl" else None
    request = launch.Request(
        name,
        stack.new_token(),
        regions=stack.rng.choice(([region.name], [])),
        ttl=ttl and f"{ttl}s",
        forever=lifetime == "forever",
        nodes=100,  # More than it has, so that surveys look for the rest of each launch.
        delete=delete,
        lease=lease and f"{lease}s",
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
        f"open {name}: {intent_id}, {lifetime}, ttl {ttl}, own lease {lease}, "
        f"in {region.account}/{region.name}",
    )
    if joined:
        for promises in oracle.clusters[intent_id].promises:
            promises.relaunch_until = sent + promises.lease
    elif region.name in answer.intent.regions:
        terms = stack.settings_between(sent, stack.clock.now())
        told = first_promises(lifetime, sent, lease or min(each.lease for each in terms), ttl)
        oracle.opened(
            Cluster(intent_id, name, region, request.token, delete, sent, terms, told, bool(lease))
        )
    else:
        return None, None  # A launcher stays out of a region that is not watched.
    return Owner(stack, oracle, oracle.clusters[intent_id]), request.token


def first_promises(lifetime, sent, lease, ttl):
    lasts = {"heartbeat": lease, "ttl": ttl, "forever": math.inf}[lifetime]
    return Promises(lifetime, lease, sent + lease, sent + lasts, saved_at=sent)


class Owner:
    """A request promises something only to the `Promises` that stood when it was sent."""

    def __init__(self, stack, oracle, cluster):
        self.stack, self.oracle, self.cluster = stack, oracle, cluster
        self.clock, self.journal = stack.clock, stack.journal

    def renew(self, ids=()):
        sent, promises = self.clock.now(), self.cluster.promises
        if answer := self._send(launch.renew, self.cluster.token, ids, reporting=ids):
            self._renewed(promises, sent)
        return answer

    def up(self, ids):
        cluster, sent, promises = self.cluster, self.clock.now(), self.cluster.promises
        cluster.maybe_up = True
        if answer := self._send(launch.up, cluster.token, ids, reporting=ids):
            for each in promises:
                each.up = True
            self._renewed(promises, sent)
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
        for each in self.cluster.promises:
            each.relaunch_until = 0
        self._send(action, token, ids, reporting=ids)

    def extend(self, seconds):
        sent, promises = self.clock.now(), self.cluster.promises
        until = self.cluster.surviving.extension(sent, seconds)
        if self._send(launch.extend, f"{seconds}s", self.stack.new_token()):
            for each in promises:
                each.extend(until)
            self._saved(promises, sent)

    def hold(self, seconds):
        cluster, sent, promises = self.cluster, self.clock.now(), self.cluster.promises
        if cluster.maybe_held:
            return
        cluster.maybe_held = cluster.ever_held = True
        if self._send(launch.hold):
            for each in promises:
                each.held = True
            self._saved(promises, sent)
        self.clock.sleep(seconds)
        for each in cluster.promises:
            each.release(self.clock.now())
        cluster.maybe_held = not self._send(launch.release)

    def claim(self, other, instance):
        """Report an instance of another cluster. That counts if the other was still live."""
        surviving = self.cluster.surviving
        other.share(instance)
        self.cluster.misreported |= "leaksweep-intent" not in instance.tags
        if self.renew([instance.id]) and self.clock.now() < other.surely_live_until:
            self.journal.tally("instances claimed by another intent")
            surviving.claimed.add(instance.id)

    def refresh(self):
        def refresh(*arguments):
            return queries.refresh(*arguments)[0]

        self._send(refresh)

    def _renewed(self, promises, sent):
        lease = min(each.lease for each in self.stack.settings_between(sent, self.clock.now()))
        for each in promises:
            each.lease = promises[-1].lease  # A restore may have lost a raise.
        for each in promises:
            each.renew(sent, 0 if self.cluster.own_lease else lease)
        self._saved(promises, sent)

    def _saved(self, promises, sent):
        for each in promises:
            if each.wanted_until > self.clock.now():
                each.saved_at = max(each.saved_at, sent)

    def _wait_at_gate(self, answer):
        for pause in _POLLS:
            if answer is None or answer.intent.gate != "waiting":
                break
            self.clock.sleep(pause)
            answer = self._send(queries.get)
        gate = (answer.intent.gate or "live again") if answer else "unknown"
        self.journal.tally(f"gate: {gate}")
        return gate == "open"

    def _send(self, action, *arguments, reporting=()):
        """Return the answer if the request was accepted, and check what it says of the gate."""
        cluster, stack, by = self.cluster, self.stack, caller(self.cluster.region.account)
        surviving, was_overdue = cluster.surviving, self.clock.now() > cluster.wanted_until
        known = set(surviving.known)
        answer = stack.ask(lambda: action(stack.services, by, cluster.id, *arguments))
        if action in _SIGNS_OF_LIFE:
            cluster.heard_at = self.clock.now()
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
        recorded = {member.id for member in answer.members.values() if not member.noted}
        if cluster.rewound:  # A survey may name an instance whose only tie the restore has lost.
            lost = {r.id for r in cluster.resources() if is_untraceable(r)}
            recorded -= {m.id for m in answer.members.values() if m.uncovered and m.id in lost}
        shown = {r.id for r in cluster.resources() if r.kind in COMPUTE} & recorded
        learned = {*reporting, *shown}
        surviving.known |= learned
        if intent.live:
            surviving.known_while_live |= learned
        else:
            cluster.ended = True
        if intent.gate == "open" and surviving is cluster.surviving:
            self.oracle.gate_opened(cluster, known | learned)
        return answer
