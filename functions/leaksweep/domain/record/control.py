"""The stack's switches, and how long it has been able to hear from launchers (P6)."""

from dataclasses import dataclass, field
from typing import NamedTuple

from leaksweep.domain.basics.codec import Storable
from leaksweep.domain.record.alert import Incident
from leaksweep.domain.record.subscribers import Audience

# The schedule is only precise to a minute, so two good probes can be two periods apart.
MAX_GAP_PERIODS = 2.5


class TableIdentity(NamedTuple):
    id: str  # DynamoDB's, which a restored copy does not share.
    stamp: str  # The stack's.


@dataclass(slots=True, kw_only=True)
class Control(Storable):
    table_id: str = ""
    table_stamp: str = ""  # The stack makes a new one each time it is pointed at another table.
    restored_at: float = 0  # When an operator last accepted a table that was not the stack's.
    mode: str = ""
    paused_by: str | None = None
    # Goes up whenever deleting is switched on or off. Ending an intent is conditional on it.
    epoch: int = 0
    switched_at: float = 0
    good_since: float | None = None
    last_good: float = 0
    failing_since: float | None = None
    last_failure: float = 0
    probe_error: str = ""
    incidents: dict[str, Incident] = field(default_factory=dict)
    members: str = ""  # A fingerprint of `Accounts`, to notice that it has changed.
    late_accounts: dict[str, float] = field(default_factory=dict)  # With when that was noticed.
    audience: Audience = field(default_factory=Audience)
    first_sweep: float = 0  # Zero if a release without the journal made it.
    journal_from: float | None = None  # The journal has every catch since then.
    journal_at: float = 0  # The last probe by a release that writes the journal.
    digest_at: float = 0
    index_from: float = 0  # Since then, every change of members has been noted for their index.
    index_at: float = 0  # The last probe by a release that notes them.
    index_asked_at: float = 0

    @property
    def last_sweep(self) -> float:
        return max(self.last_good, self.last_failure)

    def heard_for(self, since: float) -> float:
        """Return how much of the time from `since` on lies in the current run of good probes."""
        if self.good_since is None:
            return 0
        return max(0, self.last_good - max(since, self.good_since, self.switched_at))
