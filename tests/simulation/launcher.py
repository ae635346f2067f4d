"""A job that launches a cluster and exits, unless it freezes or dies first. It may fail over."""

import math

from tests.simulation import extras, layouts
from tests.simulation.choices import IDLES, Wish
from tests.simulation.owner import open_cluster
from tests.simulation.person import Person


class Launcher:
    def __init__(self, scene, name, regions):
        self.scene, self.name, self.regions = scene, name, regions
        self.rng, self.clock, self.journal = scene.rng, scene.clock, scene.journal
        rng = self.rng
        ttl = rng.choice((*[None] * 3, *[scene.periods(1, 6)] * 3, math.inf))
        on_expiry = rng.choice(("stop", None, None) if ttl is None else ("stop", "stop", None))
        idles = rng.random() < {math.inf: 0.7, None: 0.45}.get(ttl, 0.3)
        self.wish = Wish.some(scene, ttl, on_expiry, rng.choice(IDLES) if idles else None)
        self.delete = rng.choice(((), ("volumes",), ("volumes", "addresses")))
        self.lease = scene.periods(0.75, 4) if rng.random() < 0.15 else None

    def run(self):
        for _ in range(3):
            if self.clock.now() > self.scene.until:
                return
            region = self.rng.choice(self.regions)
            owner, _ = open_cluster(
                self.scene, self.name, region, self.wish, self.delete, lease=self.lease
            )
            if owner is None:
                self.clock.sleep(self.scene.periods(0.2, 3))
            elif not Job(self.scene, owner.cluster).run():
                return


class Job:
    def __init__(self, scene, cluster):
        self.scene, self.cluster, self.person = scene, cluster, Person(scene, cluster)
        self.rng, self.clock, self.journal = scene.rng, scene.clock, scene.journal
        self.terms = cluster.ledger.first
        self.silent_until = 0
        self.runs_on = None  # One of its own nodes, whose stop silences it.

    def run(self):
        """Return whether to fail over."""
        self.clock.spawn("heartbeat", self._beat)
        self.scene.start("person", self.person.live)
        end = self._work()
        self.silent_until = math.inf
        return bool(end and end())

    def _work(self):
        """Return how it reports its end, or None if it does not."""
        rng, owner = self.rng, self.person
        if not self._survives("before launching", dies=0.05):
            return None
        ids = self._launch()
        if self.terms.on_expiry == "stop" and rng.random() < 0.1:
            self._sleep_through_a_stop()
        elif not self._survives("after launching", freezes=0.25 if self.terms.may_stop else 0.1):
            return None
        reported = ids if rng.random() < 0.7 else []
        if rng.random() < (0.5 if self.silent_until else 0.25):
            return lambda: self._fail(reported)
        if self.terms.lifetime != "heartbeat":
            if rng.random() < 0.5:
                return lambda: owner.exit(reported, failed=False) and False
            return lambda: owner.up(reported) and False
        if not owner.up(reported):
            return None
        self._stay_up()
        if not self._survives("while up", dies=0.3, freezes=0.3):
            return None
        return lambda: self._finish(reported)

    def _stay_up(self):
        """Its heartbeats may go on through a restore that loses a stop, or end with that stop."""
        rng, scene, idle = self.rng, self.scene, self.terms.idle
        if idle and rng.random() < 0.5:
            self.clock.sleep(2 * scene.period)
            scene.operator.restore(lambda: scene.wait_for_a_stop(self.cluster))
        elif idle and rng.random() < 0.8:
            self.runs_on = next(iter(self.cluster.nodes()), None)
            scene.wait_for_a_stop(self.cluster)
        rest = (scene.until - self.clock.now()) * (rng.random() < 0.3)
        self.clock.sleep(rng.uniform(0, max(rest, 4 * scene.period)))

    def _launch(self):
        rng, cluster = self.rng, self.cluster
        ids = layouts.build(self.scene, cluster)
        extras.build(cluster, rng, self.journal.tally, self.scene.stack.kinds_change)
        self.journal.say(f"creates {cluster.resources()}")
        if rng.random() < 0.2:
            self.person.renew(ids)
        if rng.random() < 0.3:
            self.person.claim_a_node()
        return ids

    def _fail(self, ids):
        self._last_words()
        how = self.rng.choice(("fail", "failover", "exit"))
        if how == "fail":
            return self.person.fail(ids)
        return self.person.exit(ids, failed=True, failover=how == "failover")

    def _finish(self, ids):
        self._last_words()
        if self.rng.random() < 0.15:
            self.person.down()
        else:
            self.person.exit(ids, failed=self.rng.random() < 0.4)

    def _last_words(self):
        """Its command may protect the cluster, or stop it, before it ends."""
        luck = self.rng.random()
        if luck < 0.2:
            self.person.rescue()
        elif luck < 0.5 and self.terms.idle:
            self.journal.tally("jobs that stopped their own nodes")
            self.person.stop_by_hand(every=self.rng.random() < 0.7)
            self.clock.sleep(self.rng.choice((0, 1, 2)) * self.scene.period)

    def _sleep_through_a_stop(self):
        """A laptop is closed in mid-launch. Its owner starts the machine before opening it."""
        self.silent_until = self.clock.now() + 3600
        if self.scene.wait_for_a_stop(self.cluster):
            self.journal.note("launchers slept through a stop", "has slept through a stop")
            self.clock.sleep(30)  # EC2 cannot stop and start an instance in its first second.
            self.person.restart()
            self.clock.sleep(self.scene.periods(0, 2))
        self.silent_until = self.clock.now()

    def _survives(self, when, dies=0.1, freezes=0.1):
        self.clock.sleep(self.rng.uniform(0, 10))
        luck = self.rng.random()
        if luck < dies:
            self.journal.note(f"launchers died {when}", f"dies {when}")
            return False
        if luck < dies + freezes:
            seconds = self.scene.periods(1, 12)
            self.journal.note(f"launchers froze {when}", f"freezes {when} for {seconds} s")
            self.silent_until = self.clock.now() + seconds
            self.clock.sleep(seconds)
        return True

    def _beat(self):
        """Keep the pace of the lease that was promised, whatever the stack's is now."""
        cluster = self.cluster
        while self.silent_until < math.inf and not cluster.ended:
            self.clock.sleep(cluster.recorded.lease * 0.45)
            runs = not self.runs_on or cluster.region.state(self.runs_on.id) == "running"
            if runs and self.clock.now() >= self.silent_until:
                self.person.renew()
