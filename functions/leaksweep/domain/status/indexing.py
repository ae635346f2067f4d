"""When the worker is asked to index the records, and when its index of members is complete."""

from dataclasses import dataclass

from leaksweep.domain.alerts.pacing import LONGEST_LIFE
from leaksweep.domain.basics.codec import Storable
from leaksweep.domain.basics.durations import MINUTE
from leaksweep.domain.record.control import Control, TableIdentity

EVERY = 10 * MINUTE


@dataclass(slots=True, kw_only=True)
class Indexing(Storable):
    era: str = ""  # What the backfill is for: see `era_of`.
    cursor: str | None = None  # Where its scan of the table goes on.
    complete: bool = False
    busy_until: float = 0  # One worker indexes at a time, so an old view never undoes a newer one.


def note_probe(control: Control, now: float) -> None:
    """Call this before the probe is recorded. An earlier release records changes for no index."""
    if not control.last_sweep:
        control.index_from = 0
    elif control.index_at != control.last_sweep:
        control.index_from, control.index_asked_at = now + LONGEST_LIFE, 0
    if now >= max(control.index_from, control.index_asked_at + EVERY):
        control.index_asked_at = now


def era_of(control: Control, table: TableIdentity, now: float) -> str | None:
    """Name the time for which only this release has written this table, if that is so now."""
    if not control.index_at or control.index_at != control.last_sweep or now < control.index_from:
        return None
    return f"{table.id} {table.stamp} {control.index_from}"
