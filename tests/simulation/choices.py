"""What somebody asks for a cluster's lifetime and its end, and the terms that this gives."""

import math
from dataclasses import dataclass

IDLES = (300, 300, 600, 900)


def some_keep_time(scene):
    return scene.rng.choice((0, scene.periods(1, 4), scene.periods(1, 4), scene.periods(4, 12)))


@dataclass
class Wish:
    """None leaves a thing as it is."""

    ttl: float | None = None  # Infinite for "forever".
    on_expiry: str | None = None
    keep_stopped: float | None = None  # Likewise.
    idle: float | None = None  # Zero for "off".
    keep_disks: float | None = None  # Likewise.

    @classmethod
    def some(cls, scene, ttl, on_expiry, idle=None):
        kept_for = (None, scene.periods(2, 3), scene.periods(2, 3), math.inf)
        kept_for = scene.rng.choice(kept_for) if on_expiry == "stop" else None
        disks = some_keep_time(scene) if scene.rng.random() < 0.25 else None
        return cls(ttl, on_expiry, kept_for, idle, disks)

    @property
    def lifetime(self):
        return {None: None, math.inf: "forever"}.get(self.ttl, "ttl")

    def body(self):
        words = {None: None, 0: "off", math.inf: "forever"}
        return {
            "ttl": f"{self.ttl}s" if self.lifetime == "ttl" else None,
            "forever": self.lifetime == "forever" or None,
            "on_expiry": self.on_expiry,
            "keep_stopped": words.get(self.keep_stopped, f"{self.keep_stopped}s"),
            "idle": words.get(self.idle, f"{self.idle}s"),
            "keep_disks": words.get(self.keep_disks, f"{self.keep_disks}s"),
        }

    def replacing(self, terms, keep_stopped):
        """Return the terms after it. `keep_stopped` is the stack's default."""
        if self.on_expiry == "stop" and (self.keep_stopped or terms.on_expiry != "stop"):
            terms = terms._replace(keep_stopped=self.keep_stopped or keep_stopped)
        return terms._replace(
            lifetime=self.lifetime or terms.lifetime,
            on_expiry=self.on_expiry or terms.on_expiry,
            idle=terms.idle if self.idle is None else self.idle or None,
            keep_disks=terms.keep_disks if self.keep_disks is None else self.keep_disks,
        )

    def adding_to(self, terms, keep_stopped):
        """Do the same for a relaunch, which gets all that protects more, and nothing else."""
        asked = self.replacing(terms, keep_stopped)
        asked = asked._replace(keep_disks=max(terms.keep_disks, asked.keep_disks))
        if terms.on_expiry == "stop":
            kept_for = max(terms.keep_stopped, asked.keep_stopped)
            asked = asked._replace(on_expiry="stop", keep_stopped=kept_for)
        return asked._replace(lifetime="forever") if terms.lifetime == "forever" else asked
