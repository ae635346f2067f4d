"""A resource that bills and is no instance, with what a scan has to say about it."""

from collections.abc import Mapping
from dataclasses import dataclass

from leaksweep.domain.observe.resources import Resource


@dataclass(eq=False, slots=True)
class Billable:
    resource: Resource  # Its `units` give its price. None means that the price is unknown.
    kind: str
    what: str  # Its size in a few words, such as "100 GiB gp3".
    holders: tuple[str, ...] = ()  # What it is attached to, or the instances that run on it.
    leak: str = ""  # The reason to think that it leaked.
    notes: tuple[str, ...] = ()
    no_price: str = ""  # Why it has no units.

    @property
    def name(self) -> str:
        return self.resource.tags.get("Name") or self.resource.name


def machines(counts: Mapping[str, float]) -> str:
    """Word counts by type or by price key, the most numerous first: "8 x p4d.24xlarge"."""
    ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    shown = [f"{n:,.0f} x {key.rpartition(':')[2] or 'unknown type'}" for key, n in ranked[:3]]
    rest = sum(n for _, n in ranked[3:])
    return ", ".join([*shown, f"{rest:,.0f} more"] if rest else shown)
