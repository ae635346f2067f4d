"""Somebody who enrols an instance by tagging it, and now and then changes or mistypes the tags."""

import math

from tests.simulation.forgotten import layouts
from tests.simulation.forgotten.http import Http
from tests.simulation.forgotten.machine import (
    IDLE_TAG,
    KEEP_TAG,
    TTL_TAG,
    Machine,
    Promise,
    Terms,
    has_owner,
)
from tests.simulation.forgotten.owner import IDLES, Owner
from tests.simulation.forgotten.person import Person

WEEK = 7 * 86400
_MISTAKES = (
    {TTL_TAG: "8"},
    {TTL_TAG: "soon"},
    {TTL_TAG: ""},
    {"Leaksweep-TTL": "5m"},
    {"leaksweep_ttl": "5m"},
)
_KEYS = {IDLE_TAG, *(key for tags in _MISTAKES for key in tags)}


class Tagger(Person):
    def __init__(self, scene):
        if scene.rng.random() < 0.2:
            instance = layouts.odd(scene, {})
        else:
            instance = layouts.plain(scene, {}, born=scene.clock.now() - WEEK)
        machine = Machine(instance.id, scene.region, instance=instance, up=True)
        super().__init__(scene, machine, Http(scene.stack, scene.region.account))
        self.instance = instance
        # A tag has no timestamp, so a value that comes back could not be told from one that stayed.
        self._minutes = self.rng.sample(range(5, 20), 15)
        self._adopted = False
        self._write({}, None)
        scene.enter(self)

    def run(self):
        (self.mistype if self.rng.random() < 0.15 else self.retag)()
        self.live()
        self.clock.spawn("owner", self._release_what_was_inherited)

    def _release_what_was_inherited(self):
        """A later enrolment takes over the hold of an earlier one."""
        while self.has_held:
            self.clock.sleep(1200)
            self.release()

    def intent_id(self):
        if self._adopted or not self.machine.terms[-1].lifetime:
            return None
        found = self.http.get("/lookup", cluster=self.instance.id)
        return found and found["id"]

    def requests(self):
        rare = (self.adopt, self.terminate) if self.rng.random() < 0.6 else ()
        return (*super().requests(), self.retag, self.retag, self.mistype, self.untag, *rare)

    def retag(self):
        if not self._minutes:
            return
        rng, now, minutes = self.rng, self.clock.now(), self._minutes.pop()
        idle = rng.choice(IDLES) if rng.random() < 0.3 else None
        forever = idle and rng.random() < 0.6
        value = (
            "forever" if forever else rng.choice(("{}m", "{} min", " {} Minutes")).format(minutes)
        )
        length = math.inf if forever else minutes * 60
        self.machine.cut(now + length, "tag")
        self.machine.promises.append(Promise("tag", now + length, now, self.instance.id))
        self.machine.lengths.append(length)
        tags = {TTL_TAG: value} | ({IDLE_TAG: f"{idle // 60}m"} if idle else {})
        self._write(tags, "forever" if forever else "ttl", idle)
        self.journal.tally("tags: set")

    def mistype(self):
        self.journal.tally("tags: mistyped")
        self._write(self.rng.choice(_MISTAKES), None)

    def untag(self):
        self.journal.tally("tags: removed")
        self._write({}, None)

    def _write(self, tags, lifetime, idle=None):
        now, instance = self.clock.now(), self.instance
        self.journal.say(f"tags {instance.id} with {tags}")
        others = {key: value for key, value in instance.tags.items() if key not in _KEYS}
        instance.change(self.scene.region.now(), tags=others | tags)
        if has_owner(instance) or KEEP_TAG in instance.tags:
            lifetime = None
        if lifetime is None:
            self.machine.cut(now, "tag")
        self.machine.terms.append(Terms(now, now, instance.id, lifetime, idle=idle))

    def adopt(self):
        if self._adopted or self.instance.parent or not self.instance.alive:
            return
        owner = Owner(self.scene, f"adopted-{self.instance.id}", Http(self.scene.stack))
        self._adopted = owner.adopt(self.instance)
        self.machine.maybe_half_adopted |= not self._adopted
        if self._adopted:
            self.scene.start("adopter", owner.live)

    def terminate(self):
        if not (self._adopted or self.instance.parent):
            self.journal.note("terminations by hand", f"terminates {self.instance.id}")
            self.scene.witness.terminate_by_hand(self.instance)
