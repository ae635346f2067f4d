"""Somebody who uses a cluster now and then, and mostly forgets it."""

import math

from tests.simulation import adoption, layouts
from tests.simulation.choices import IDLES, Wish, some_keep_time
from tests.simulation.cluster import has_owner, is_one_time
from tests.simulation.owner import Owner, open_cluster


class Person(Owner):
    def __init__(self, scene, cluster):
        super().__init__(scene, cluster)
        scene.people[cluster.id] = self

    def live(self):
        """Do something now and then until the storm is over, and leave no hold behind."""
        scene, pace = self.scene, self.rng.choice((2, 4, 6, 20)) * self.scene.period
        while (pause := self.rng.expovariate(1 / pace)) < scene.until - self.clock.now():
            self.clock.sleep(pause)
            self.act()
        self.clock.spawn("person", self.leave)

    def leave(self):
        while not self.scene.is_calm:
            self.clock.sleep(self.scene.period)
        if self.cluster.maybe_rescued and (self.cluster.rewound or not self.cluster.ended):
            self.release(patient=True)

    def act(self):
        self.rng.choice((self.ask, self.ask, self.rng.choice(self.deeds())))()

    def ask(self):
        self.rng.choice(self.requests())()

    # Requests

    def requests(self):
        down = self.rng.choice((self.down, self.down, self.keep_disks_anew))
        rare = self.rng.choice((down, self.refresh, self.claim_a_node, self.have_adopted))
        return (
            *self.rescues(),
            self.release,
            self.change,
            self.relaunch,
            self.relaunch,
            rare,
            rare,
        )

    def keep_disks_anew(self):
        self.journal.tally("downs with keep_disks")
        self.down(some_keep_time(self.scene))

    def rescues(self):
        return (self.extend_a_while, self.hold_a_while, self.change)

    def rescue(self):
        self.rng.choice(self.rescues())()

    def extend_a_while(self):
        self.extend(self.scene.periods(0.5, 5))

    def hold_a_while(self):
        self.hold(self.rng.choice((math.inf, self.scene.periods(1, 8))))

    def change(self):
        rng, scene = self.rng, self.scene
        ttl = rng.choice((None, None, *[scene.periods(1, 6)] * 3, math.inf))
        idle = rng.choice((None, None, 0, IDLES[0]))
        on_expiry = rng.choice(("stop", "stop", "terminate", *[None] * 2 * bool(ttl or idle)))
        with scene.turn(self.cluster.name):
            self.set_lifetime(Wish.some(scene, ttl, on_expiry, idle))

    def relaunch(self):
        """Join whatever has the name now. If nothing has, this opens an intent and leaves it."""
        rng, scene, region = self.rng, self.scene, self.cluster.region
        ttl = rng.choice((*[None] * 4, *[scene.periods(1, 8)] * 3, math.inf))
        wish = Wish.some(scene, ttl, rng.choice((None, None, "stop", "terminate")))
        with scene.turn(self.cluster.name):
            owner, token = open_cluster(scene, self.cluster.name, region, wish, reuse=True)
        if owner is None or token == owner.cluster.token:
            return
        ids = []
        if rng.random() < 0.3:
            self.restart()
        elif owner.cluster.region is region:
            ids = [node.id for node in _add_nodes(scene, owner.cluster)]
        self.clock.sleep(rng.uniform(0, 60))
        if action := rng.choice(("up", "fail", "exit", "exit", None)):
            body = {"failed": rng.random() < 0.6} if action == "exit" else {}
            owner.end_relaunch(action, token, ids, **body)

    def claim_a_node(self):
        cluster = self.cluster
        others = [c for c in self.oracle.clusters.values() if c.region is cluster.region]
        nodes = [
            (c, r) for c in others if c is not cluster for r in c.left() if r.kind == "instance"
        ]
        if nodes and not (cluster.ended or cluster.given_up):
            self.claim(*self.rng.choice(nodes))

    def have_adopted(self):
        if owner := adoption.adopt_one(self.scene, self.cluster.region, self.cluster.nodes()):
            self.scene.start("adopter", Person(self.scene, owner.cluster).live)

    # Deeds in EC2, which leaksweep is not told of

    def deeds(self):
        usual = (self.restart, self.restart, self.restart, self.stop_by_hand, self.get_to_work)
        return (*usual, self.add_a_node, self.lose_a_node)

    def restart(self):
        """Start what is stopped, or else stop and start one node between two of anyone's reads."""
        nodes = self._nodes_in("stopped")
        for node in nodes if self.rng.random() < 0.5 else self._one(nodes):
            self._start(node, "restarts of a stopped instance")
        for node in () if nodes else self._one(self._nodes_in("running", "stopping")):
            self.cluster.region.stop(node)
            self._start(node, "restarts of a running instance")
            if self.rng.random() < 0.2:
                self.cluster.region.stop(node)

    def _start(self, node, what):
        self.journal.note(what, f"starts {node.id}")
        self.cluster.region.start(node)
        self.cluster.maybe_up |= self.cluster.may_stop  # It may count in place of an `up`.
        self.cluster.starts.append((self.clock.now(), node))
        if self.rng.random() < 0.15:
            self.clock.spawn("person", self.stop, node, after=self.rng.uniform(1, 60))

    def stop_by_hand(self, every=False):
        nodes = self._nodes_in("running")
        for node in nodes if every else self._one(nodes):
            self.stop(node)

    def stop(self, node):
        if self.cluster.region.state(node.id) == "running":
            self.journal.note("stops by hand", f"stops {node.id}")
            self.cluster.region.stop(node)

    def get_to_work(self):
        now = self.clock.now()
        for node in self._one(self._nodes_in("running")):
            self.scene.workload.be_busy(self.cluster.region, node, now, now + 200)

    def add_a_node(self):
        if self.clock.now() < self.scene.until and any(n.alive for n in self.cluster.nodes()):
            _add_nodes(self.scene, self.cluster, count=1)

    def lose_a_node(self):
        for node in self._one([each for each in self.cluster.nodes() if each.alive]):
            self.journal.note("instances terminated by hand", f"terminates {node.id} by hand")
            self.oracle.terminate_by_hand(self.cluster.region, node)

    def _nodes_in(self, *states):
        nodes = (node for node in self.cluster.nodes() if node.state in states)
        return [node for node in nodes if not (has_owner(node) or is_one_time(node))]

    def _one(self, nodes):
        return self.rng.sample(nodes, min(1, len(nodes)))


def _add_nodes(scene, cluster, count=None):
    scene.journal.tally("nodes added")
    return layouts.nodes(scene, cluster, count=count)
