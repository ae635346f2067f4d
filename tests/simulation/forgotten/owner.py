"""Somebody who launches or adopts a cluster through the API, and then mostly forgets it."""

import math
from dataclasses import replace

from tests.simulation.forgotten import layouts
from tests.simulation.forgotten.machine import Machine, Terms
from tests.simulation.forgotten.person import Person

TTLS = (300, 600, 900)  # None is shorter than the lease.
IDLES = (300, 600, 900)
_LIFETIMES = ("ttl", "ttl", "ttl", "ttl", "heartbeat", "heartbeat", "forever", "forever")
_ALL_BUT_HOLDS = ("ttl", "lease", "extension", "relaunch")


class Owner(Person):
    def __init__(self, scene, name, http):
        super().__init__(scene, Machine(name, scene.region), http)
        self.token = scene.stack.new_token()
        self.lease = scene.stack.settings.lease

    def intent_id(self):
        return self.machine.id

    def requests(self):
        if not self.machine.up:
            return (self.extend, self.hold, self.release)
        rare = (self.down,) if self.rng.random() < 0.3 else ()
        return (*super().requests(), self.change, self.change, self.renew, self.relaunch, *rare)

    def deeds(self):
        return (*super().deeds(), self.add_a_node)

    def launch(self):
        rng, machine = self.rng, self.machine
        self.busy = True
        until = self._open("/intents", rng.choice(_LIFETIMES))
        if until is None:
            return
        nodes = layouts.cluster(self.scene, machine.tags)
        self.clock.sleep(rng.uniform(0, 40))
        ids = [node.id for node in nodes] if rng.random() < 0.7 else []
        if rng.random() < 0.07:
            self.journal.note("launchers died before `up`", "dies")
        elif answer := self.send("up", token=self.token, instances=ids):
            machine.up, machine.reported = True, set(ids)
            self.promise("ttl", until, answer)
            if machine.terms[0].lifetime == "heartbeat":
                machine.beats_from = nodes[0] if machine.terms[0].idle else None
                self.clock.spawn("heartbeat", self._beat)
        if not machine.up:
            machine.lengths.append(self.lease)
        self.busy = False
        self.live()

    def adopt(self, instance):
        """Return whether the instance was adopted, and tagged."""
        machine, region = self.machine, self.scene.region
        until = self._open("/adopt", "ttl", instances=[instance.id], account=region.account)
        if until is None:
            return False
        machine.up, machine.reported = True, {instance.id}
        self.promise("ttl", until, {"id": machine.id})
        self.clock.sleep(self.rng.uniform(0, 30))
        self.journal.note("enrolled instances adopted", f"tags {instance.id} for {machine.id}")
        region.tag(instance, machine.tags)
        return True

    def _open(self, path, lifetime, **body):
        """Return when its lifetime will be over, or None if it was refused."""
        rng, machine, sent = self.rng, self.machine, self.clock.now()
        ttl = rng.choice(TTLS) if lifetime == "ttl" else None
        wanted = {
            "on_expiry": rng.choice(("stop", "stop", "stop", None)),
            "idle": rng.choice(IDLES) if lifetime == "forever" or rng.random() < 0.3 else None,
        }
        if lifetime == "heartbeat" and rng.random() < 0.5:
            wanted = {"on_expiry": None, "idle": IDLES[0]}
        terms, choices = self._choose(Terms(sent, sent, "", lifetime, "terminate"), **wanted)
        answer = self.http.post(
            path,
            name=machine.name,
            token=self.token,
            ttl=ttl and f"{ttl}s",
            forever=lifetime == "forever",
            **choices,
            **body,
        )
        if answer is None or answer["ended_at"]:
            return None
        machine.id = answer["id"]
        machine.terms.append(terms)
        machine.lengths += [] if lifetime == "forever" else [ttl or self.lease]
        self.promise("lease", sent + self.lease, answer)
        self.scene.enter(self)
        return math.inf if lifetime == "forever" else sent + (ttl or self.lease)

    def _choose(self, terms, on_expiry, idle):
        """Return the terms after these choices, and the fields that ask for them."""
        kept_for = self.rng.choice((None, 300, 600, math.inf)) if on_expiry == "stop" else None
        if on_expiry == "stop" and (kept_for or terms.on_expiry != "stop"):
            terms = replace(terms, keep_stopped=kept_for or self.scene.stack.settings.keep_stopped)
        terms = replace(
            terms,
            on_expiry=on_expiry or terms.on_expiry,
            idle=terms.idle if idle is None else idle or None,
        )
        return terms, {
            "on_expiry": on_expiry,
            "keep_stopped": "forever" if kept_for == math.inf else kept_for and f"{kept_for}s",
            "idle": "off" if idle == 0 else idle and f"{idle}s",
        }

    def change(self):
        rng, machine, sent = self.rng, self.machine, self.clock.now()
        ttl = rng.choice((None, None, *TTLS, math.inf))
        on_expiry = rng.choice(("stop", "stop", "terminate", *[None] * bool(ttl)))
        terms, choices = self._choose(machine.terms[-1], on_expiry, rng.choice((None, 0, IDLES[0])))
        lifetime = {None: terms.lifetime, math.inf: "forever"}.get(ttl, "ttl")
        terms = replace(terms, sent=sent, known_at=math.inf, via=machine.id, lifetime=lifetime)
        machine.terms.append(terms)
        if ttl and ttl < math.inf:
            machine.cut(sent + ttl, *_ALL_BUT_HOLDS)
            machine.lengths.append(ttl)
        answer = self.send(
            "lifetime",
            token=self.scene.stack.new_token(),
            ttl=f"{ttl}s" if ttl and ttl < math.inf else None,
            forever=ttl == math.inf,
            **choices,
        )
        if answer is None:
            machine.terms.remove(terms)
            return
        terms.known_at = self.clock.now()
        if ttl:
            self.promise("ttl", sent + ttl, answer)

    def renew(self):
        """Return whether the intent is still live."""
        sent = self.clock.now()
        answer = self.send("renew", token=self.token)
        if answer and answer["lifetime"] == "heartbeat":
            self.promise("lease", sent + self.lease, answer)
        return bool(answer)

    def _beat(self):
        """Heartbeats that come from a node go on for as long as the node runs, or the storm."""
        node, until = self.machine.beats_from, self.scene.until
        if node is None:
            until = self.rng.uniform(self.clock.now(), until)
        while self.clock.now() < until:
            runs = node is None or self.scene.region.state(node.id) == "running"
            if runs and not self.renew():
                return
            self.clock.sleep(self.lease * 0.6)

    def relaunch(self):
        machine, sent, token = self.machine, self.clock.now(), self.scene.stack.new_token()
        if self.scene.mail.times(machine, "ended"):
            return
        answer = self.http.post("/intents", name=machine.name, token=token, reuse=True)
        if not answer or answer["id"] != machine.id:
            return
        self.promise("relaunch", sent + self.lease, answer)
        self.rng.choice((self.restart, self.add_a_node))()
        self.clock.sleep(self.rng.uniform(0, 60))
        if action := self.rng.choice(("up", "fail", None)):
            machine.cut(self.clock.now(), "relaunch")
            self.send(action, token=token)

    def down(self):
        self.machine.given_up_at = min(self.machine.given_up_at, self.clock.now())
        self.send("down")

    def add_a_node(self):
        if any(node.alive for node in self.machine.nodes()):
            self.journal.tally("nodes added")
            node = layouts.plain(self.scene, self.machine.tags)
            self.machine.starts.append((self.clock.now(), node))
