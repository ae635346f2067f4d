"""When the worker is asked to index the records, and when its index of members is complete."""

from leaksweep.domain.basics.codec import Number, Storable
from leaksweep.domain.basics.durations import MINUTE
from leaksweep.domain.record.control import Control, TableIdentity

EVERY = 10 * MINUTE


class Indexing(Storable, kw_only=True):
    era: str = ""  # What the backfill is for: see `era_of`.
    cursor: str | None = None  # Where its scan of the table goes on.
    complete: bool = False
    busy_until: Number = 0  # One worker indexes at a time, so an old view never undoes a newer one.


def era_of(control: Control, table: TableIdentity, now: float) -> str | None:
    """Name the time for which every change of members has been noted, if that is so now."""
    if not control.last_sweep or now < control.index_from:
        return None
    return f"{table.id} {table.stamp} {control.index_from}"
