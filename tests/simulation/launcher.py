"""A launcher that fails over, freezes and dies, and the people who use what it launched."""

import math

from leaksweep.service import launch
from tests.simulation import extras, layouts
from tests.simulation.owner import open_cluster


class Launcher:
    def __init__(self, stack, oracle, name, regions, until):
        self.stack, self.oracle, self.name, self.regions = stack, oracle, name, regions
        self.rng, self.clock, self.journal = stack.rng, stack.clock, stack.journal
        self.until = until
        self.silent_until = 0
        self.lifetime = self.rng.choice(("heartbeat", "heartbeat", "ttl", "forever"))
        self.delete = self.rng.choice(((), ("volumes",), ("volumes", "addresses")))
        self.lease = self.rng.choice((45, 240)) if self.rng.random() < 0.15 else None

    def run(self):
        for _ in range(3):
            if self.clock.now() > self.until:
                return
            region = self.rng.choice(self.regions)
            owner, _ = open_cluster(
                self.stack,
                self.oracle,
                self.name,
                region,
                self.lifetime,
                self.delete,
                lease=self.lease,
            )
            if owner is None:
                self.clock.sleep(self.rng.uniform(10, 200))
            elif not self._launch(owner):
                return

    def _launch(self, owner):
        """Return whether to fail over."""
        rng = self.rng
        self.clock.spawn("heartbeat", self._beat, owner)
        self.clock.spawn("user", self._use, owner)
        if not self._survives("before launching"):
            return False
        ids = layouts.build(owner.cluster, rng, self.journal.tally)
        extras.build(owner.cluster, rng, self.journal.tally, self.stack.kinds_change)
        self.journal.say(f"creates {owner.cluster.resources()}")
        if rng.random() < 0.2:
            owner.renew(ids)
        if rng.random() < 0.3:
            self._claim(owner)
        if not self._survives("after launching"):
            return False
        reported = ids if rng.random() < 0.7 else []
        if rng.random() < 0.35:
            return owner.fail(reported)
        if owner.up(reported) and self.lifetime == "heartbeat":
            self.clock.sleep(rng.uniform(0, 200))
            if self._survives("while up", dies=0.4, freezes=0.4):
                self.clock.sleep(rng.uniform(0, 200))
                if rng.random() < 0.6:
                    owner.down()
        self.silent_until = math.inf
        return False

    def _survives(self, when, dies=0.1, freezes=0.1):
        self.clock.sleep(self.rng.uniform(0, 10))
        luck = self.rng.random()
        if luck < dies:
            self.journal.note(f"launchers died {when}", f"dies {when}")
            self.silent_until = math.inf
            return False
        if luck < dies + freezes:
            seconds = self.rng.uniform(60, 700)
            self.journal.note(f"launchers froze {when}", f"freezes {when} for {seconds:.0f} s")
            self.silent_until = self.clock.now() + seconds
            self.clock.sleep(seconds)
        return True

    def _claim(self, owner):
        cluster = owner.cluster
        others = [c for c in self.oracle.clusters.values() if c.region is cluster.region]
        nodes = [
            (c, r) for c in others if c is not cluster for r in c.left() if r.kind == "instance"
        ]
        if nodes and not (cluster.ended or cluster.given_up):
            owner.claim(*self.rng.choice(nodes))

    def _beat(self, owner):
        """Keep the pace of the lease that was promised, whatever the stack's is now."""
        cluster = owner.cluster
        while self.silent_until < math.inf and not (cluster.ended or cluster.given_up):
            self.clock.sleep(cluster.told.lease / 3)
            if self.clock.now() >= self.silent_until:
                owner.renew()

    def _use(self, owner):
        rng, cluster = self.rng, owner.cluster
        actions = (
            lambda: owner.extend(rng.randint(30, 300)),
            lambda: owner.hold(rng.uniform(10, 500)),
            lambda: self._relaunch(cluster),
            lambda: self._lose_a_node(cluster),
            lambda: self._claim(owner),
            owner.refresh,
            owner.down,
        )
        while (pause := rng.expovariate(1 / 400)) < self.until - self.clock.now():
            self.clock.sleep(pause)
            rng.choice(actions)()

    def _relaunch(self, cluster):
        """Join whatever has the name now. If nothing has, this opens an intent and leaves it."""
        owner, token = open_cluster(
            self.stack, self.oracle, self.name, cluster.region, "heartbeat", reuse=True
        )
        if owner is None or token == owner.cluster.token:
            return
        ids = []
        if owner.cluster.region is cluster.region:
            ids = [node.id for node in layouts.nodes(owner.cluster, self.rng, self.journal.tally)]
        self.clock.sleep(self.rng.uniform(0, 60))
        if action := self.rng.choice((launch.up, launch.fail, launch.fail, None)):
            owner.end_relaunch(action, token, ids)

    def _lose_a_node(self, cluster):
        if nodes := [r for r in cluster.resources() if r.kind == "instance" and r.alive]:
            node = self.rng.choice(nodes)
            self.journal.note("instances terminated by hand", f"terminates {node.id} by hand")
            self.oracle.terminate_by_hand(cluster.region, node)
