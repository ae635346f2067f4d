"""What anybody may do to a machine, however it came under leaksweep."""

import math
from datetime import datetime

from tests.simulation.forgotten.machine import Promise, has_owner


class Person:
    """A promise counts from when its request was first sent, once it is acknowledged.

    It is given back as soon as the request that gives it back is sent. A person sends one request
    at a time, so that their order is known.
    """

    def __init__(self, scene, machine, http):
        self.scene, self.machine, self.http = scene, machine, http
        self.rng, self.clock, self.journal = scene.rng, scene.clock, scene.journal
        self.busy = False
        self.has_held = False

    def intent_id(self):
        """Return the id to send a request to, or None if there is none now."""
        raise NotImplementedError

    def requests(self):
        return (self.extend, self.extend, self.hold, self.release)

    def deeds(self):
        return (self.restart, self.restart, self.restart, self.stop_by_hand, self.get_to_work)

    def live(self):
        """Do something now and then until the storm is over, and leave no hold behind."""
        pace = self.rng.choice((600, 1500, 6000))
        while (pause := self.rng.expovariate(1 / pace)) < self.scene.until - self.clock.now():
            self.clock.sleep(pause)
            self.act()
        self.clock.sleep(max(0, self.scene.until - self.clock.now()))
        while self.busy:
            self.clock.sleep(30)
        if self.has_held:
            self.release()

    def act(self):
        self.rng.choice((self.ask, self.rng.choice(self.deeds())))()

    def ask(self):
        if not self.busy and self.clock.now() < self.scene.until:
            self.busy = True
            self.rng.choice(self.requests())()
            self.busy = False

    # Requests

    def extend(self):
        sent, seconds = self.clock.now(), self.rng.choice((120, 600, 1200))
        token = self.scene.stack.new_token()
        if answer := self.send("extend", duration=f"{seconds}s", token=token):
            self.promise("extension", max(sent + seconds, moment(answer["expires_at"])), answer)
            self.promise("sign of use", sent, answer)

    def hold(self):
        sent, seconds = self.clock.now(), self.rng.choice((math.inf, 300, 1200))
        self.has_held = True
        duration = f"{seconds}s" if seconds < math.inf else None
        if answer := self.send("hold", duration=duration, reason="a long run"):
            self.promise("hold", sent + seconds, answer)

    def release(self):
        self.machine.cut(self.clock.now(), "hold")
        self.send("release")

    def send(self, action, **body):
        intent_id = self.intent_id()
        return intent_id and self.http.post(f"/intents/{intent_id}/{action}", **body)

    def promise(self, source, until, answer):
        made = Promise(source, until, self.clock.now(), answer["id"], answer.get("notes", ()))
        self.machine.promises.append(made)

    # Deeds in EC2, which leaksweep is not told of

    def restart(self):
        """Start what is stopped, or else stop and start one node between two of anyone's reads."""
        nodes = self._nodes_in("stopped")
        for node in nodes if self.rng.random() < 0.5 else self._one(nodes):
            self._start(node, "restarts of a stopped instance")
        for node in () if nodes else self._one(self._nodes_in("running", "stopping")):
            self.scene.region.stop(node)
            self._start(node, "restarts of a running instance")
            if self.rng.random() < 0.2:
                self.scene.region.stop(node)

    def _start(self, node, what):
        self.journal.note(what, f"starts {node.id}")
        self.scene.region.start(node)
        self.machine.starts.append((self.clock.now(), node))
        if self.rng.random() < 0.15:
            self.clock.spawn("owner", self._stop, node, after=self.rng.uniform(1, 60))

    def stop_by_hand(self):
        for node in self._one(self._nodes_in("running")):
            self._stop(node)

    def _stop(self, node):
        if self.scene.region.state(node.id) == "running":
            self.journal.note("stops by hand", f"stops {node.id}")
            self.scene.region.stop(node)

    def get_to_work(self):
        now = self.clock.now()
        for node in self._one(self._nodes_in("running")):
            self.scene.workload.be_busy(self.scene.region, node, now, now + 200)

    def _nodes_in(self, *states):
        nodes = (node for node in self.machine.nodes() if node.state in states)
        return [
            n for n in nodes if not (has_owner(n) or (n.parent and n.parent.type == "one-time"))
        ]

    def _one(self, nodes):
        return self.rng.sample(nodes, min(1, len(nodes)))


def moment(text):
    return datetime.fromisoformat(text).timestamp() if text else 0
